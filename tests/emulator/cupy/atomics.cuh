// No elementwise loop uses what CuPy has here.
