"""`fuse`, which runs a function on stand-ins for its arrays, and the functions built on it."""
