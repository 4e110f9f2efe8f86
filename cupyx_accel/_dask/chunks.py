"""What all graphs share: running a request on one chunk, and facts about chunks."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from cupyx_accel._backends.kernel_plans import copier
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.plans import runners
from cupyx_accel._dispatch.priority import Priority, current_priority, lenient
from cupyx_accel._model.arrays import Array, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._ops.precision import rounded
from cupyx_accel._runtime.gpu import gpu, is_device_array

# At most this many partial results are merged by one task of a tree.
FAN_IN = 8

_SHARED_FIELDS = {field.name for field in dataclasses.fields(FormulaRequest)}


def chunk_priority() -> Priority:
    """Return the current priority list, made non-strict.

    Library back ends give no partial states, so even a strict list must let our own back ends in.
    """
    return lenient(current_priority())


def run_on_chunks(
    kind: type[FormulaRequest],
    function: str,
    formula: Formula,
    axes: tuple[int, ...],
    values: Sequence[Any],
    **flags: Any,
) -> Any:
    """Return the formula's results. `values` holds chunks of one shape, and then the scalars."""
    count = len(formula.inputs)
    arrays = [operands.as_array(chunk, "a") for chunk in values[:count]]
    keys = tuple(map(operands.fingerprint, arrays))
    form = chunk_priority(), _request, function, kind, formula, axes, tuple(flags.items())
    return runners.get((keys, form))(None, *arrays, *values[count:])


def for_chunks(request: FormulaRequest, **changes: Any) -> Callable[[Sequence[Any]], Any]:
    """Return `run_on_chunks` for the same request. `changes` replace its formula or own fields."""
    formula = changes.pop("formula", request.formula)
    names = [each.name for each in dataclasses.fields(request) if each.name not in _SHARED_FIELDS]
    flags = {name: getattr(request, name) for name in names} | changes
    return partial(run_on_chunks, type(request), request.function, formula, request.axes, **flags)


def task(request: FormulaRequest, scalars: Sequence[Any]) -> Callable[..., Any]:
    """Return a function that runs the unchanged request on one chunk of each input."""
    return partial(_run_task, request, scalars)


def _run_task(request: FormulaRequest, scalars: Sequence[Any], *arrays: Array) -> Any:
    return for_chunks(request)((*arrays, *scalars))


def _request(
    function: str,
    keys: tuple[operands.Fingerprint, ...],
    kind: type[FormulaRequest],
    formula: Formula,
    axes: tuple[int, ...],
    flags: tuple[tuple[str, Any], ...],
) -> FormulaRequest:
    first = operands.describe(keys[0], "a")
    inputs = first, *(operands.describe(key, "a chunk beside it", first) for key in keys[1:])
    return kind(function, formula, inputs, first.shape, axes, **dict(flags))


def cast(values: Array, dtype: DType) -> Array:
    """Return the values in `dtype`. CuPy's own cast would flush subnormals."""
    if not is_device_array(values) or values.dtype == dtype:
        with np.errstate(over="ignore"):
            return rounded(values, dtype)
    source = operands.describe(operands.fingerprint(operands.as_array(values, "a")), "a")
    target = packed(source.shape, dtype, source.device)

    def copy() -> Array:
        result = gpu().allocator(target)()
        copier(source, target)(values, result)
        return result

    assert source.device is not None
    return on_device(source.device, copy)()


def starts(a: Array) -> list[tuple[int, ...]]:
    """Return where each chunk begins along each axis, and then where the last one ends."""
    return [(0, *itertools.accumulate(sizes)) for sizes in a.chunks]


def origin(starts: Sequence[tuple[int, ...]], block: tuple[int, ...]) -> list[int]:
    """Return the index of a chunk's first element."""
    return [own[i] for own, i in zip(starts, block, strict=True)]


def unchanged(part: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """Serve as the first step of a `da.reduction` whose blocks are partial results already."""
    return part


def result_meta(a: Array, ndim: int, dtype: DType) -> Array:
    """Return the array by which Dask knows the type of a result's chunks."""
    module = gpu().cupy if is_device_array(meta_from_array(a)) else np
    return module.empty((0,) * ndim, dtype)


def unzipped(blocks: Array, metas: Sequence[Array]) -> Any:
    """Return one Dask array for each result. With several results, each block is a tuple."""
    if len(metas) == 1:
        return blocks
    return tuple(blocks.map_blocks(_pick, index, meta=meta) for index, meta in enumerate(metas))


def _pick(results: tuple[Array, ...], index: int) -> Array:
    return results[index]


def broadcast(arrays: Sequence[Array], shape: tuple[int, ...]) -> list[Array]:
    """Return the arrays in that shape, with chunks that line up.

    Dask cannot line up empty arrays, and would give them NumPy's chunks whatever theirs were.
    """
    if 0 not in shape:
        return [da.broadcast_to(array, shape) for array in da.broadcast_arrays(*arrays)]
    empties = (result_meta(arrays[0], 1, array.dtype).reshape(shape) for array in arrays)
    return [da.from_array(empty, -1, asarray=False, name=False) for empty in empties]
