"""Trying our way of a call, for the overrides that decide for themselves when CuPy runs."""

from collections.abc import Callable
from typing import Any

from cupyx_accel._dispatch import tally
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._overrides.routing import obstacles, reason_of_obstacle, switched_on
from cupyx_accel._runtime.stock import stock_cupy_is_wanted


def attempt(function: str, ours: Callable[..., Any], *arguments: Any) -> Any:
    """Return `ours(*arguments)`, or NotImplemented if CuPy must run the call."""
    if not (switched_on.is_set() and current_priority().takes_maps) or stock_cupy_is_wanted():
        return NotImplemented
    try:
        return ours(*arguments)
    except obstacles() as error:
        tally.count_left_to_original(function, reason_of_obstacle(error))
        return NotImplemented
