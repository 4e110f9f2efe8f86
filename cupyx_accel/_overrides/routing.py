"""The override itself: it gives each call to the dispatcher or to the original."""

import functools
import logging
import threading
from typing import Any

from cupyx_accel._dispatch.planning import request_of
from cupyx_accel._dispatch.tally import count_left_to_original
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.signatures import NUMPY_ONLY_KEYWORDS, Call
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy, stock_cupy_is_wanted

_logger = logging.getLogger("cupyx_accel")

# While this is clear, an override that somebody has kept a reference to is only the original.
switched_on = threading.Event()


def _refuses(ours: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Tells arguments that we do not take from a failure later on, which must not be hidden."""
    try:
        request_of(ours, *args, **kwargs)
    except (TypeError, ValueError):
        return True
    return False


def make_override(function: str, ours: Call, original: Call, in_stock: bool = True) -> Call:
    """`function` is our name for it. Without `in_stock`, the original only ever raises."""
    ndarray, is_on = gpu().cupy.ndarray, switched_on.is_set

    @functools.wraps(original)
    def override(*args: Any, **kwargs: Any) -> Any:
        a: Any = args[0] if args else kwargs.get("a")
        if not isinstance(a, ndarray) or stock_cupy_is_wanted() or not is_on():
            return original(*args, **kwargs)
        if type(a) is not ndarray:
            reason = f"{type(a).__name__} is a subclass of cupy.ndarray"
        else:
            try:
                result = ours(*args, **kwargs)
            except QuirkError as quirk:
                reason = str(quirk)
            except (TypeError, ValueError) as error:
                stock_may_take_it = in_stock and NUMPY_ONLY_KEYWORDS.isdisjoint(kwargs)
                if not (stock_may_take_it and _refuses(ours, args, kwargs)):
                    raise
                reason = str(error)
            else:
                if type(result) is ndarray and (result.ndim < 2 or result.flags.c_contiguous):
                    return result
                return _in_c_order(result, (*args, *kwargs.values()))
        _logger.debug("%s left to stock CuPy: %s", function, reason)
        count_left_to_original(function, reason)
        with stock_cupy():
            return original(*args, **kwargs)

    return override


def _in_c_order(result: Any, arguments: tuple[Any, ...]) -> Any:
    """Ours follow the input's order, but callers of CuPy hand results to kernels as C arrays."""
    if isinstance(result, tuple):
        return tuple(_in_c_order(each, arguments) for each in result)
    is_out = any(result is argument for argument in arguments)
    return result if is_out or result.flags.c_contiguous else result.copy()
