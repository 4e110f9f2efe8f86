"""The few copies between the host and a GPU: of offsets, labels, edges and `q`."""

import numpy as np

from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.operands import as_lazy, is_dask_array
from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import gpu, is_device_array


def placed_on_gpu_of(a: Array, other: Array) -> Array:
    """Copy `other` to the GPU of `a` if it is a NumPy array and `a` is on a GPU."""
    if not isinstance(other, np.ndarray) or not is_device_array(a):
        return other
    gpu().refuse_capture("the call copies an array from the host")
    native = other.astype(other.dtype.newbyteorder("="), copy=False)
    return on_device(a.data.device_id, gpu().to_device)(native)


def placed_beside(a: Array, other: Array, name: str) -> Array:
    """Return `other` as a Dask array if `a` is one, and otherwise as `placed_on_gpu_of` does."""
    if is_dask_array(a):
        return as_lazy(other, name)
    if is_dask_array(other):
        raise TypeError(f"{name} is a Dask array, so the array beside it must be one too")
    return placed_on_gpu_of(a, other)


def on_host(array: Array, waiter: str) -> Array:
    """Return any array as a NumPy array. `waiter` names the caller in a capture error."""
    if is_dask_array(array):
        array = array.compute()
    if not is_device_array(array):
        return np.asarray(array)
    gpu().refuse_capture(f"{waiter} waits on the host")
    return on_device(array.data.device_id, gpu().to_host)(array)
