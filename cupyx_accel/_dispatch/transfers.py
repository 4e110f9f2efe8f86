"""The few copies between the host and a GPU: of offsets, labels and edges."""

import numpy as np

from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import gpu, is_device_array


def placed_on_gpu_of(a: Array, other: Array) -> Array:
    """Return a NumPy array on the GPU of `a`, if that has one. Any other stays where it is."""
    if not isinstance(other, np.ndarray) or not is_device_array(a):
        return other
    gpu().refuse_capture("the call copies an array from the host")
    native = other.astype(other.dtype.newbyteorder("="), copy=False)
    return on_device(a.data.device_id, gpu().to_device)(native)


def on_host(array: Array, waiter: str) -> Array:
    """Return the values of any array. `waiter` is what needs them."""
    if is_dask_array(array):
        array = array.compute()
    if not is_device_array(array):
        return np.asarray(array)
    gpu().refuse_capture(f"{waiter} waits on the host")
    return on_device(array.data.device_id, gpu().to_host)(array)
