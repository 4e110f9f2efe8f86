"""The kernels of quantiles and of `top_k`."""
