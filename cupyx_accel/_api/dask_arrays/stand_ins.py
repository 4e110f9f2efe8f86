"""What can be said about a call on a Dask array before any of its chunks exists."""

import dataclasses
import math
from typing import Any

import numpy as np
from dask.array.utils import meta_from_array

from cupyx_accel._api.dask_arrays import is_dask_array
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Array, ArraySpec, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests import Reduction, Scan
from cupyx_accel._runtime.gpu import gpu, is_device_array


def _guessed(shape: tuple[float, ...]) -> tuple[int, ...]:
    return tuple(1 if math.isnan(extent) else int(extent) for extent in shape)


def stand_in(value: Any) -> Any:
    """A host array that takes no memory, on which the usual checks of the arguments can run."""
    if not is_dask_array(value) and not is_device_array(value):
        return value
    return np.broadcast_to(np.zeros((), value.dtype), _guessed(value.shape))


def refuse_out(out: Any) -> None:
    if out is not None:
        raise TypeError("out cannot be filled lazily; use dask.array.store on the result")


def require_known_sizes(a: Array, axes: tuple[int, ...], purpose: str) -> None:
    if any(math.isnan(a.shape[axis]) for axis in axes):
        raise ValueError(
            f"a has chunks of unknown size, which {purpose} needs; call a.compute_chunk_sizes()"
        )


def result_meta(a: Array, ndim: int, dtype: DType) -> Array:
    """The array by which Dask knows the type of a result's chunks."""
    module = gpu().cupy if is_device_array(meta_from_array(a)) else np
    return module.empty((0,) * ndim, dtype)


def explain_chunks(request: Reduction | Scan, a: Array) -> Explanation:
    """The choice that this process would make for the same call on the largest chunk."""
    device = gpu().current_device() if is_device_array(meta_from_array(a)) else None
    shape = _guessed(a.chunksize)
    specs: dict[str, Any] = {
        name: packed(shape, spec.dtype, device)
        for name in ("a", "where", "companion")
        if isinstance(spec := getattr(request, name, None), ArraySpec)
    }
    _, explanation = choose(dataclasses.replace(request, **specs), current_priority())
    call = f"{explanation.call}, the largest of {a.npartitions} Dask chunks"
    return dataclasses.replace(explanation, call=call)
