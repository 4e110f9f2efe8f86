"""The kernels of quantiles, `top_k`, partitions and sorts."""
