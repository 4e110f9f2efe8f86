"""`explain`: the dispatcher's own decision for a call, without the call."""

import dataclasses
from collections.abc import Callable
from typing import Any

from cupyx_accel._dispatch.choice import Explanation
from cupyx_accel._dispatch.priority import current_priority, using


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Say which accelerator would run `function(*args, **kwargs)`, without running it.

    None of our kernels is compiled, but `cudnn` builds its graph and `onednn` its primitive to find
    out whether they can take the call.
    """
    module = getattr(function, "__module__", None) or ""
    if not module.startswith(f"{__package__}.") or function is explain:
        raise TypeError(f"function must be an array function of cupyx_accel, not {function!r}")
    with using(dataclasses.replace(current_priority(), rehearsal=True)):
        explanation = function(*args, **kwargs)
    assert isinstance(explanation, Explanation)
    return explanation
