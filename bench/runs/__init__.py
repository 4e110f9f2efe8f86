"""The benchmarks. Each times some workloads with some contenders, and saves the results."""
