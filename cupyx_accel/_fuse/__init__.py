"""`fuse`, which traces a function into stages of formulas, and the functions built on it."""
