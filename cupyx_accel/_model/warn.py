"""Warnings that point at the caller's line, however deep in the package they arise."""

import inspect
import warnings
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any


def _callers_frame() -> tuple[FrameType | None, int]:
    """Return the innermost frame outside the package, and how far it is from this one."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("cupyx_accel."):
        frame, level = frame.f_back, level + 1
    return frame, level


def warn_caller(message: str, category: type[Warning]) -> None:
    warnings.warn(message, category, stacklevel=_callers_frame()[1])


_CALL = (lambda function, arguments: function(*arguments)).__code__


def call_from_callers_line(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call compiled code so that its warnings name the user's line.

    Compiled code warns at the innermost line of Python, so the call is made from a frame that has
    the user's file and line.
    """
    if (frame := _callers_frame()[0]) is None:
        return function(*arguments)
    code = _CALL.replace(co_filename=frame.f_code.co_filename, co_firstlineno=frame.f_lineno)
    return FunctionType(code, frame.f_globals)(function, arguments)
