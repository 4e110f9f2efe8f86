"""The error for what can be neither recorded nor left to the real arrays."""

import inspect
import linecache
import traceback
from collections.abc import Iterable
from types import FrameType

# Their frames lie between the user's line and us.
_LIBRARIES = ("cupyx_accel", "numpy", "cupy", "cupyx", "scipy")
_OPENING = "fuse cannot follow"


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _error(operation: str, innermost_first: Iterable[tuple[FrameType, int]]) -> TypeError:
    file, line = _users_line(innermost_first)
    source = linecache.getline(file, line).strip()
    return TypeError(f"{_OPENING} {operation}, in {file}, line {line}\n    {source}".rstrip())


def _users_line(innermost_first: Iterable[tuple[FrameType, int]]) -> tuple[str, int]:
    own = (
        (f.f_code.co_filename, line) for f, line in innermost_first if _package(f) not in _LIBRARIES
    )
    return next(own, ("?", 0))


def running_line() -> tuple[str, int]:
    """Return the file and the number of the user's line that is running."""
    return _users_line(traceback.walk_stack(inspect.currentframe()))


def cannot_follow(operation: str) -> TypeError:
    return _error(operation, traceback.walk_stack(inspect.currentframe()))


def refusal_of_stand_in(error: Exception) -> TypeError | None:
    """Return the error to raise instead, if this one is from code that takes no stand-in."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if _OPENING in str(error):
        return None
    is_given_one = any(
        type(each).__name__ == "StandIn"
        for frame, _ in frames
        if _package(frame) in ("cupy", "cupyx")
        for each in frame.f_locals.values()
    )
    if is_given_one or "StandIn" in str(error):
        return _error(f"a use of an array that needs the real one ({error})", reversed(frames))
    return None
