"""Locks between the test processes."""

import contextlib
import fcntl


@contextlib.contextmanager
def locked(path, shared=False):
    """Waits for the lock on a file that exists. It ends with its process, however that ends."""
    with open(path) as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
