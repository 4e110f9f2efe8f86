"""The override itself: it gives each call to the dispatcher or to the original."""

import functools
import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from cupyx_accel._api.call import Binder, Call, request_of_call, run
from cupyx_accel._api.explain import MARK, explain_call, not_accelerated
from cupyx_accel._dispatch.choice import Explanation
from cupyx_accel._dispatch.operands import RecordedArray, is_dask_array, lazy_data
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import ORIGINAL, count_left_to_original, timing_original
from cupyx_accel._model.errors import CaptureError, DeclinedError, QuantileRangeError
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.signatures import NUMPY_ONLY_KEYWORDS
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy, stock_cupy_is_wanted
from cupyx_accel._statements.reductions import feed
from cupyx_accel._statements.temporaries import Temporary

_logger = logging.getLogger("cupyx_accel")
_BAD_ARGUMENTS = TypeError, ValueError, OverflowError
_REFUSALS = QuirkError, DeclinedError, *_BAD_ARGUMENTS

# While this is clear, an override that somebody has kept a reference to only calls the original.
switched_on = threading.Event()


def _refuses(bind: Binder, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Return whether we reject the arguments themselves. A later failure must not be hidden."""
    current_priority()  # a bad list is no fault of the arguments
    try:
        request_of_call(bind(*args, **kwargs))
    except _BAD_ARGUMENTS as error:
        # For a `q` that is only partly in range, CuPy would read outside the array.
        return not isinstance(error, QuantileRangeError)
    return False


def _subclass(a: Any) -> QuirkError:
    return QuirkError(f"{type(a).__name__} is a subclass of cupy.ndarray")


def left_to_original(function: str, reason: str) -> AbstractContextManager[None]:
    """Log and count a call, and return the context for the original to run in."""
    _logger.debug("%s left to stock CuPy: %s", function, reason)
    count_left_to_original(function, reason)
    return timing_original()


def obstacles() -> tuple[type[Exception], ...]:
    """Return the errors that may stop our way of doing a call, but not the original's."""
    return CaptureError, gpu().cupy.cuda.memory.OutOfMemoryError


def reason_of_obstacle(error: Exception) -> str:
    return str(error) if isinstance(error, CaptureError) else "ours does not fit in memory"


def despite(error: Exception, function: str, original: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that calls the original after an obstacle.

    If the original fails too, the obstacle's error is raised.
    """
    error.__traceback__ = None  # its frames hold the arrays that were allocated so far

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            with left_to_original(function, reason_of_obstacle(error)), stock_cupy():
                return original(*args, **kwargs)
        except Exception as failure:
            raise error from failure

    return call


def _may_hold_device_array(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_may_hold_device_array, value))
    if (lazy := value if is_dask_array(value) else lazy_data(value)) is not None:
        return _may_hold_device_array(lazy._meta)
    packages = {str(each.__module__).partition(".")[0] for each in type(value).__mro__}
    if "xarray" in packages:
        # Its `data` could load a file. A dataset, a group or a window has no one array to look at.
        held = getattr(getattr(value, "variable", value), "_data", None)
        return held is None or _may_hold_device_array(held)
    return not packages.isdisjoint(("cupy", "cupyx"))


def explain_undecided(function: str, /, *args: Any, **kwargs: Any) -> Explanation:
    """Explain a call whose way through the overrides shows only as it runs."""
    if not switched_on.is_set():
        return not_accelerated(function, "the overrides are off")
    if not _may_hold_device_array([*args, *kwargs.values()]):
        return not_accelerated(function, "the overrides take only CuPy arrays")
    strategy = (
        "an override gets its CuPy arrays, and decides as it runs: `report` shows what it did"
    )
    return Explanation(function, "undecided", strategy, {})


def mark_of(function: Any) -> Callable[..., Explanation]:
    """Return what explains a function that a seam covers: its own explanation, if it has one."""
    return vars(function).get(MARK) or functools.partial(explain_undecided, function.__name__)


def make_override(
    function: str,
    bind: Binder,
    original: Callable[..., Any],
    falls_back: bool = True,
    is_composed: bool = False,
    run: Callable[[Call], Any] = run,
) -> Callable[..., Any]:
    """Return the override of `original`. `function` is our name for the call.

    With `falls_back`, the original gets the arguments that we reject.

    With `is_composed`, the original calls other overrides, which then still act. No back end stands
    for such an original, so it also gets the calls that all of them decline.
    """
    ndarray, is_on = gpu().cupy.ndarray, switched_on.is_set

    def leave(reason: str, /, *args: Any, **kwargs: Any) -> Any:
        with left_to_original(function, reason), nullcontext() if is_composed else stock_cupy():
            return original(*args, **kwargs)

    def first_array(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return args[0] if args else kwargs.get("a", kwargs.get("x") if is_composed else None)

    def reason_for(error: Exception, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
        """Return why the original gets a call that raised this, or None if the error stands."""
        if isinstance(error, QuirkError):
            return str(error)
        if isinstance(error, DeclinedError):
            return "no accelerator takes it whole" if is_composed else None
        stock_may_take_it = falls_back and NUMPY_ONLY_KEYWORDS.isdisjoint(kwargs)
        return str(error) if stock_may_take_it and _refuses(bind, args, kwargs) else None

    def reduce_temporary(a: Temporary, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if (result := feed(bind, a, args, kwargs)) is not NotImplemented:
                return result
        except _REFUSALS + obstacles():  # the call on the real array handles the error
            pass
        return override(a.computed(), *args, **kwargs)

    @functools.wraps(original)
    def override(*args: Any, **kwargs: Any) -> Any:
        a = args[0] if args else first_array(args, kwargs)
        if not issubclass(type(a), ndarray) or stock_cupy_is_wanted() or not is_on():
            if type(a) is Temporary:
                return reduce_temporary(*args, **kwargs)
            if not falls_back and args and isinstance(a, RecordedArray):
                return override(a.computed(), *args[1:], **kwargs)
            return original(*args, **kwargs)
        try:
            if type(a) is not ndarray:
                raise _subclass(a)
            return run(bind(*args, **kwargs))
        except _REFUSALS as error:
            if (reason := reason_for(error, args, kwargs)) is None:
                raise
            otherwise: Callable[..., Any] = functools.partial(leave, reason)
        except obstacles() as error:
            otherwise = despite(error, function, original)
        return otherwise(*args, **kwargs)

    def explain(*args: Any, **kwargs: Any) -> Explanation:
        a = first_array(args, kwargs)
        if not isinstance(a, ndarray):
            return explain_undecided(function, *args, **kwargs)
        try:
            if not is_on():
                raise QuirkError("the overrides are off")
            if type(a) is not ndarray:
                raise _subclass(a)
            return explain_call(bind(*args, **kwargs))
        except _REFUSALS as error:
            if (reason := reason_for(error, args, kwargs)) is None:
                raise
        return Explanation(f"{function} of {a.dtype}{list(a.shape)}", ORIGINAL, reason, {})

    vars(override)[MARK] = explain
    return override
