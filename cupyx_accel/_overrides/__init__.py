"""The public functions behind CuPy's and NumPy's names, reversibly."""
