"""flox, which has engines only for the host. xarray gives it the groups of Dask arrays."""

import functools
import sys
from types import ModuleType
from typing import Any

import numpy as np

from cupyx_accel._api import order
from cupyx_accel._api.groups import group_reduce
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries import grouped
from cupyx_accel._overrides.libraries.seams import (
    check_no_options,
    divert_function,
    on_gpu,
)
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

_ARITHMETIC = ("sum", "prod", "mean", "var", "std")
# By flox's name without "nan", the option that each may have.
_OPTIONS = {"var": "ddof", "std": "ddof", "quantile": "q"}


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
    plain = func.removeprefix("nan")
    check_no_options(options.keys() - {_OPTIONS.get(plain)})
    if func == "nanlen":
        return grouped.count_valid(array, labels, -1, size)
    if plain in ("first", "last", "median", "quantile"):
        return _in_batches(func, array, labels, size, options)
    if plain not in (*_ARITHMETIC, "min", "max", "any", "all"):
        raise QuirkError(f"there is no {func} by group")
    if plain in _ARITHMETIC and dtype is not None and dtypes.is_inexact(np.dtype(dtype)):
        array = array.astype(np.promote_types(array.dtype, dtype), copy=False)
    return group_reduce(array, labels, func, axis=-1, size=size, **options)


def _generic_aggregate(
    group_idx: Any,
    array: Any,
    *,
    engine: str,
    func: Any,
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


def _chunk_reduce(
    array: Any,
    by: Any,
    func: Any,
    expected_groups: Any,
    axis: Any = None,
    fill_value: Any = None,
    dtype: Any = None,
    reindex: Any = False,
    engine: str = "numpy",
    kwargs: Any = None,
    sort: Any = True,
    user_dtype: Any = None,
) -> Any:
    """Name the engine that has no steps of its own around `generic_aggregate`, such as a sort."""
    if not on_gpu(array) or (engine == "numpy" and not on_gpu(by)):
        return NotImplemented
    return sys.modules["flox.core"].chunk_reduce(
        array, gpu().to_host(by) if on_gpu(by) else by, func, expected_groups, axis, fill_value,
        dtype, reindex, "numpy", kwargs, sort, user_dtype,
    )  # fmt: skip


def patch(module: ModuleType) -> list[Replacement]:
    return [
        *divert_function(module, "generic_aggregate", "flox", _generic_aggregate),
        *divert_function(module, "chunk_reduce", "flox", _chunk_reduce),
    ]
