"""Arrays, dtypes, expressions, requests, layouts and plans: plain data, with no CuPy."""
