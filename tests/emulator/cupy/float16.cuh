// CuPy 14.2's `fuse` includes this whatever the dtypes. No emulated kernel uses its type.
