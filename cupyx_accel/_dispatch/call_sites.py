"""The line of the user's own code that a call came from."""

import functools
import inspect
import os
import site
import sysconfig
from typing import NamedTuple

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Site(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.path)}:{self.line}" if self.path else "(no Python)"


NOWHERE = Site("", 0)


@functools.cache
def _is_library(path: str) -> bool:
    homes = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    return path.startswith(("<frozen ", *(home + os.sep for home in homes)))


def call_site() -> Site:
    """Return the innermost line of the user's own code on the stack.

    If only libraries are on the stack, as in Dask's threads, return the innermost of their lines.
    """
    frame, found = inspect.currentframe(), NOWHERE
    while frame is not None:
        path = frame.f_code.co_filename
        if not path.startswith(PACKAGE):
            if not _is_library(path):
                return Site(path, frame.f_lineno or 0)
            if found is NOWHERE and not path.endswith("contextlib.py"):
                found = Site(path, frame.f_lineno or 0)
        frame = frame.f_back
    return found
