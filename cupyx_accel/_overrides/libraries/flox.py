"""flox, which has engines only for the host. xarray gives it the groups of Dask arrays."""

import functools
import sys
from types import ModuleType
from typing import Any

import numpy as np

from cupyx_accel._api import order
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries import grouped
from cupyx_accel._overrides.libraries.seams import (
    Function,
    check_no_options,
    diverted,
    on_gpu,
)
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

_ARITHMETIC = ("sum", "prod", "mean", "var", "std")
_BY_KERNEL = (*_ARITHMETIC, "min", "max", "any", "all")
_IN_BATCHES = ("first", "last", "median", "quantile")
# This maps flox's name for a function, without "nan", to the one option that it may have.
_OPTIONS = {"var": "ddof", "std": "ddof", "quantile": "q"}


def _check_known(func: str) -> None:
    is_known = func.removeprefix("nan") in (*_BY_KERNEL, *_IN_BATCHES, "sum_of_squares")
    if not (is_known or func in ("nanlen", "identity")):
        raise QuirkError(f"there is no {func} by group")


def _in_batches(func: str, array: Array, labels: Array, size: int, options: Any) -> Array:
    if func.endswith(("first", "last")):
        is_last, skips_nan = func.endswith("last"), func.startswith("nan")
        reduce: Any = functools.partial(grouped.end_of_slices, is_last=is_last, skips_nan=skips_nan)
    else:
        reduce = functools.partial(getattr(order, func), **options)
    last = array.ndim - 1
    found = grouped.reduce_in_batches(lambda a: reduce(a, axis=last + 1), array, labels, last, -1)
    # An empty group gets a neighbour's result, until it is filled.
    places = np.maximum(np.cumsum(np.bincount(labels, minlength=size) > 0) - 1, 0)
    return found if found.shape[-1] == size else found.take(gpu().cupy.asarray(places), -1)


def _aggregate(
    func: str, array: Array, labels: Array, size: int, dtype: Any, options: Any
) -> Array:
    _check_known(func)
    plain = func.removeprefix("nan")
    check_no_options(options.keys() - {_OPTIONS.get(plain)})
    if func == "nanlen":
        return grouped.count_valid(array, labels, -1, size)
    if plain in _IN_BATCHES:
        return _in_batches(func, array, labels, size, options)
    wide = None
    if plain in (*_ARITHMETIC, "sum_of_squares") and dtypes.is_inexact(np.dtype(dtype or bool)):
        wide = np.promote_types(array.dtype, dtype)
    if plain == "sum_of_squares":  # the variances of flox 0.10.4 and older are built on it
        array, func = np.square(array, dtype=wide or dtype), func.removesuffix("_of_squares")
    return grouped.reduce_groups(array, labels, func, -1, size, dtype=wide, **options)


def _generic_aggregate(
    group_idx: Any,
    array: Any,
    *,
    func: Any,
    engine: Any = None,
    axis: Any = -1,
    size: Any = None,
    fill_value: Any = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Any:
    if not on_gpu(array) or func == "identity":
        return NotImplemented
    labels = gpu().to_host(group_idx) if on_gpu(group_idx) else group_idx
    if not isinstance(func, str) or axis not in (-1, array.ndim - 1) or labels.ndim != 1:
        raise QuirkError("it is no named reduction along the last axis")
    counts = np.bincount(labels, minlength=size or 0)
    result = _aggregate(func, array, labels, counts.size, dtype, kwargs)
    result = result if dtype is None else result.astype(dtype, copy=False)
    if fill_value is not None and not counts.all():
        result[..., gpu().cupy.asarray(np.flatnonzero(counts == 0))] = fill_value
    return result


def _chunk_reduce(array: Any, by: Any, func: Any, engine: str, **others: Any) -> Any:
    """Call flox again with its "numpy" engine, and with the labels on the host.

    That engine has no steps of its own, such as a sort, around `generic_aggregate`.
    """
    if not on_gpu(array) or (engine == "numpy" and not on_gpu(by)):
        return NotImplemented
    for name in func if isinstance(func, tuple | list) else [func]:
        if isinstance(name, str):
            _check_known(name)  # that engine could not compute it on CuPy arrays
    labels = gpu().to_host(by) if on_gpu(by) else by
    return sys.modules["flox.core"].chunk_reduce(array, labels, func, engine="numpy", **others)


def _both(module: ModuleType) -> list[Replacement]:
    """Patch both functions or neither, since our `chunk_reduce` needs our `generic_aggregate`."""
    attempts: dict[str, Function] = {
        "generic_aggregate": _generic_aggregate,
        "chunk_reduce": _chunk_reduce,
    }
    return [each for patch in diverted("flox", attempts).values() for each in patch(module)]


SEAMS = {"chunk_reduce": _both}
