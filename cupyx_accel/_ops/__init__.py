"""The operators: each record in a .py file, beside its CUDA in the .cuh of the same name."""
