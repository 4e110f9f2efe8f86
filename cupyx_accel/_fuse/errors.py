"""The error for what tracing cannot follow."""

import inspect
import itertools
import linecache
import traceback
from types import FrameType

# Their frames lie between the user's line and us.
LIBRARIES = ("cupyx_accel", "numpy", "cupy", "cupyx", "scipy")
_OPENING = "fuse cannot follow"


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_override(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("cupyx_accel._overrides")


def cannot_follow(operation: str, place: tuple[str, int] | None = None) -> TypeError:
    """Return the error, which names the user's line: `place`, or else the one that is running."""
    if place is None:
        stack = traceback.walk_stack(inspect.currentframe())
        places = ((f.f_code.co_filename, line) for f, line in stack if _package(f) not in LIBRARIES)
        place = next(places, ("?", 0))
    source = linecache.getline(*place).strip()
    message = f"{_OPENING} {operation}, in {place[0]}, line {place[1]}\n    {source}"
    return TypeError(message.rstrip())


def refusal_by_cupy(error: Exception) -> TypeError | None:
    """Return the error to raise instead, if this is a function of CuPy's refusing a stand-in."""
    # An override may stand between the user's line and CuPy's function.
    frames = traceback.walk_tb(error.__traceback__)
    calls = list(itertools.pairwise(each for each in frames if not _is_override(each[0])))
    for (caller, line), (callee, _) in reversed(calls):
        if _package(caller) not in LIBRARIES:
            if _package(callee) not in ("cupy", "cupyx") or _OPENING in str(error):
                return None
            place = caller.f_code.co_filename, line
            return cannot_follow(f"CuPy's {callee.f_code.co_name}", place)
    return None
