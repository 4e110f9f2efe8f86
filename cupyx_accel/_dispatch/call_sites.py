"""The line of the user's own code that a call came from."""

import functools
import inspect
import os
import site
import sysconfig

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@functools.cache
def _is_library(path: str) -> bool:
    homes = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    return path.startswith(("<frozen ", *(home + os.sep for home in homes)))


def call_site() -> str:
    """Return `file:line`. Where only libraries called, as in Dask's threads, it is the nearest."""
    frame, found = inspect.currentframe(), ""
    while frame is not None:
        path = frame.f_code.co_filename
        if not path.startswith(_PACKAGE):
            is_users = not _is_library(path)
            if is_users or not (found or path.endswith("contextlib.py")):
                found = f"{os.path.basename(path)}:{frame.f_lineno}"
            if is_users:
                break
        frame = frame.f_back
    return found
