"""The override itself: it gives each call to the dispatcher or to the original."""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable
from typing import Any

from cupyx_accel._api.call import Binder, Call, request_of_call, run
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import count_left_to_original
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.signatures import NUMPY_ONLY_KEYWORDS
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy, stock_cupy_is_wanted

_logger = logging.getLogger("cupyx_accel")

# While this is clear, an override that somebody has kept a reference to is only the original.
switched_on = threading.Event()


def _refuses(bind: Binder, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Tells arguments that we do not take from a failure later on, which must not be hidden."""
    current_priority()  # a bad list is no fault of the arguments
    try:
        request_of_call(bind(*args, **kwargs))
    except (TypeError, ValueError):
        return True
    return False


def make_override(
    function: str,
    bind: Binder,
    original: Callable[..., Any],
    in_stock: bool = True,
    is_composed: bool = False,
    run: Callable[[Call], Any] = run,
) -> Callable[..., Any]:
    """`function` is our name for it. Without `in_stock`, the original only ever raises.

    With `is_composed`, the original calls other overrides, which then still act. No back end stands
    for such an original, so it also gets the calls that all of them decline.
    """
    ndarray, is_on = gpu().cupy.ndarray, switched_on.is_set

    @functools.wraps(original)
    def override(*args: Any, **kwargs: Any) -> Any:
        a: Any = args[0] if args else kwargs.get("a", kwargs.get("x") if is_composed else None)
        if not isinstance(a, ndarray) or stock_cupy_is_wanted() or not is_on():
            return original(*args, **kwargs)
        if type(a) is not ndarray:
            reason = f"{type(a).__name__} is a subclass of cupy.ndarray"
        else:
            try:
                return run(bind(*args, **kwargs))
            except QuirkError as quirk:
                reason = str(quirk)
            except DeclinedError:
                if not is_composed:
                    raise
                reason = "no accelerator takes it whole"
            except (TypeError, ValueError) as error:
                stock_may_take_it = in_stock and NUMPY_ONLY_KEYWORDS.isdisjoint(kwargs)
                if not (stock_may_take_it and _refuses(bind, args, kwargs)):
                    raise
                reason = str(error)
        _logger.debug("%s left to stock CuPy: %s", function, reason)
        count_left_to_original(function, reason)
        with contextlib.nullcontext() if is_composed else stock_cupy():
            return original(*args, **kwargs)

    return override
