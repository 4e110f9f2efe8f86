"""CuPy, NVRTC, device facts and the search for optional libraries."""
