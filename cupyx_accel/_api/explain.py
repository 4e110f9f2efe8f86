"""`explain`: the dispatcher's own decision for a call, without the call."""

import dataclasses
from collections.abc import Callable
from typing import Any

from cupyx_accel._dispatch.choice import Explanation
from cupyx_accel._dispatch.priority import current_priority, using


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Say which accelerator would run `function(*args, **kwargs)`. Nothing is run or compiled."""
    module = getattr(function, "__module__", None) or ""
    if not module.startswith(f"{__package__}.") or function is explain:
        raise TypeError(f"function must be an array function of cupyx_accel, not {function!r}")
    with using(dataclasses.replace(current_priority(), rehearsal=True)):
        explanation = function(*args, **kwargs)
    assert isinstance(explanation, Explanation)
    return explanation
