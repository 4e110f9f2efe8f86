"""CUDA source, and the pure choice of a strategy and launch shape for each request."""
