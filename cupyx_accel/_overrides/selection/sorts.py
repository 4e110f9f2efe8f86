"""`sort`, `argsort`, `partition` and `argpartition`, as functions and as methods."""

import functools
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._api.call import Call
from cupyx_accel._api.explain import MARK
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.plans import find_runner, make_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import count_left_to_original, timing_original
from cupyx_accel._kernels.order import tuning
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, packed, replaced
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.order import PartitionRequest, SortRequest
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.routing import make_override
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy
from cupyx_accel._statements.launching import runner_after_miss

_Function = Callable[..., Any]
_RADIX_SORT = "for one axis, CuPy has a radix sort"


def _last(items: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return *replaced(items, axis), items[axis]


def _request(function: str, shapes: Shapes, axis: int, in_place: bool) -> SortRequest:
    """Return the request. For a partition, the last of the shapes is the rank.

    As in CuPy, positions are made with the sorted axis last.
    """
    a, gives_positions = operands.describe(shapes[0], "a"), function.startswith("arg")
    device = a.device
    assert device is not None
    if gives_positions:
        a = a._replace(shape=_last(a.shape, axis), strides=_last(a.strides, axis))
        axis, result = a.ndim - 1, packed(a.shape, dtypes.INTP, device)
    else:
        result = a if in_place else packed(a.shape, a.dtype, device)
    fields = function, (a,), device, (), axis, result, gives_positions, in_place
    return PartitionRequest(*fields, shapes[1]) if shapes[1:] else SortRequest(*fields)


def _checked(a: Array, axis: Any, in_place: bool) -> tuple[Array, int]:
    """Return the array, flattened if there is no axis, and the axis."""
    if not current_priority().takes_maps:
        raise QuirkError("it comes before native in the priority list")
    if a.data.device_id != gpu().current_device():
        raise QuirkError("the array is not on the current GPU")
    if a.dtype.kind not in "biuf":
        raise QuirkError("it is for NumPy's real numbers only")
    if in_place and (axis is None or not a._c_contiguous):
        raise QuirkError("in place, CuPy needs an axis and an array in C order")
    if axis is None:
        a, axis = a.ravel(), 0
    if not (_is_integer(axis) and -a.ndim <= axis < a.ndim and a.size and a.shape[axis] > 1):
        raise QuirkError("it has no such axis, or nothing to order")
    return a, int(axis) % a.ndim


def _is_integer(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _call(function: str, a: Array, axis: int, in_place: bool, *rank: int) -> Call:
    key = (operands.fingerprint(a), *rank), (current_priority(), _request, function, axis, in_place)
    out = a if in_place else None
    return key, out, (out, a)


def _suits_radix_sort(flat: Array) -> bool:
    """Return whether CuPy's radix sort is quicker, or has its own order, with -NaN first."""
    kind = flat.dtype.char
    return kind in "fd" or (kind != "e" and flat.size > tuning.MAX_SORTED_VALUES)


@functools.cache
def _can_descend() -> bool:
    """Return whether `cupy.sort` has the option `descending`, as it does from CuPy 14.3 on."""
    return "descending" in inspect.signature(gpu().cupy.sort).parameters


def _bind_sort(
    function: str, in_place: bool, a: Array, axis: Any = -1, kind: Any = None, **others: Any
) -> Call:
    if others and not (others == {"descending": False} and _can_descend()):
        raise QuirkError(f"it takes no {' or '.join(others)}")
    if kind is not None and not (type(kind) is str and kind == "stable"):
        raise QuirkError("CuPy has no such kind of sort")
    if (a.ndim == 1 or axis is None) and _suits_radix_sort(a):
        raise QuirkError(_RADIX_SORT)
    return _call(function, *_checked(a, axis, in_place), in_place)


def _bind_partition(function: str, in_place: bool, a: Array, kth: Any, axis: Any = -1) -> Call:
    """Bind a partition. A slice is fully sorted if it is short or has several ranks."""
    a, axis = _checked(a, axis, in_place)
    length, ranks = a.shape[axis], [kth] if type(kth) is int else kth
    is_listed = type(ranks) in (list, tuple) and all(map(_is_integer, ranks))
    if not (is_listed and ranks and all(-length <= rank < length for rank in ranks)):
        raise QuirkError("kth is not an int or a list of ints within the axis")
    if ranks[1:] and a.ndim == 1:
        raise QuirkError("for several ranks of one axis, CuPy has a radix sort")
    longest = (
        tuning.MAX_SORTED_POSITIONS if function.startswith("arg") else tuning.MAX_SORTED_VALUES
    )
    is_short = length <= longest or (
        length <= tuning.MAX_SORTED_VALUES and a.size < tuning.MIN_SELECTED_SIZE
    )
    if ranks[1:] or is_short:
        return _call(function, a, axis, in_place)
    return _call(function, a, axis, in_place, int(ranks[0]) % length)


def _sort_in_stock(function: str, axis: int, out: Array, a: Array) -> Array:
    """Sort in stock CuPy, to match what our kernels give once ready. A sort is a partition too."""
    is_flat = a.ndim == 1
    if is_flat:  # the radix sort would put a NaN with its sign set first
        a, axis = a[None], 1
    with timing_original(), stock_cupy():
        if function.startswith("arg"):
            result = a.argsort(axis)
        else:
            (result := a.copy() if out is None else a).sort(axis)
    return result[0] if is_flat else result


def _run(call: Call) -> Any:
    key, out, arrays = call
    shapes, (_, _, function, axis, _) = key
    if shapes[1:]:
        result = (find_runner(key) or make_runner(key))(*arrays)
    elif (result := (find_runner(key) or runner_after_miss(key))(*arrays)) is NotImplemented:
        result = _sort_in_stock(function, axis, *arrays)
        return result if out is None else None
    if function.startswith("arg") and axis < (last := result.ndim - 1):
        return result.transpose(*range(axis), last, *range(axis, last))
    return result if out is None else None


def _override(name: str, is_method: bool, cupy: Any, original: _Function) -> _Function:
    in_place = is_method and not name.startswith("arg")
    if name.endswith("partition"):
        return make_override(name, partial(_bind_partition, name, in_place), original, run=_run)
    override = make_override(name, partial(_bind_sort, name, in_place), original, run=_run)

    def sort(*args: Any, **kwargs: Any) -> Any:
        """Send a flat radix sort straight to CuPy, so that this usual call pays for no refusal."""
        a: Any = args[0] if args else None
        if not (type(a) is cupy.ndarray and a.ndim == 1 and _suits_radix_sort(a)):
            return override(*args, **kwargs)
        if not is_method:  # CuPy's function calls the method, which counts the call
            return original(*args, **kwargs)
        count_left_to_original(name, _RADIX_SORT)
        with timing_original():
            return original(*args, **kwargs)

    vars(sort)[MARK] = vars(override)[MARK]
    return sort


_NAMES = "sort", "argsort", "partition", "argpartition"
SEAMS = {name: seams.function(name, partial(_override, name, False)) for name in _NAMES} | {
    f"ndarray.{name}": seams.method(name, partial(_override, name, True)) for name in _NAMES
}
