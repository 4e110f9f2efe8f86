"""Operators, dtype rules, layouts, requests and errors: plain data, with no CuPy."""
