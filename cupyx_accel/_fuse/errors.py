"""The error for what tracing cannot follow."""

import inspect
import linecache

# Their frames lie between the user's line and us.
_LIBRARIES = ("cupyx_accel", "numpy", "cupy", "cupyx", "scipy")


def cannot_follow(operation: str, place: tuple[str, int] | None = None) -> TypeError:
    """Return the error, which names the user's line: `place`, or else the one that is running."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    if place is None and frame is not None:
        place = frame.f_code.co_filename, frame.f_lineno
    where = ""
    if place is not None:
        where = f", in {place[0]}, line {place[1]}\n    {linecache.getline(*place).strip()}"
    return TypeError(f"fuse cannot follow {operation}{where}".rstrip())
