"""Checks on the arrays and scalars of a call, and their part of its cache key."""

import functools
import sys
from typing import Any

import numpy as np

from cupyx_accel._api.dask_arrays import is_dask_array
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array, ArraySpec, Overlap
from cupyx_accel._model.dtypes import DType
from cupyx_accel._runtime.gpu import gpu, is_device_array

_ADDRESS_MASK = MAX_ALIGNMENT - 1
# Looking up a member of an enum is slow enough to show in a small call.
NO_OVERLAP = Overlap.NONE

# The types that `as_array` returns. CuPy's joins when its first array is seen.
ARRAY_TYPES: set[type] = {np.ndarray}


def as_array(value: Any, name: str) -> Array:
    """A plain CuPy array for any CuPy array, and a plain NumPy array for all else."""
    if type(value) in ARRAY_TYPES:
        return value
    if is_device_array(value):
        plain = gpu().cupy.ndarray
        ARRAY_TYPES.add(plain)
        return value if type(value) is plain else value.view(type=plain)
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored; use where=")
    if is_dask_array(value):
        raise TypeError(f"{name} is a Dask array, which this call could only compute whole")
    try:
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        family = TypeError if isinstance(error, TypeError) else ValueError
        raise family(f"{name} cannot be read as an array: {error}") from error


def as_out(value: Any) -> Array:
    if not isinstance(value, np.ndarray) and not is_device_array(value):
        raise TypeError(f"out must be a NumPy or CuPy array, not {type(value).__name__}")
    if isinstance(value, np.ndarray) and not value.flags.writeable:
        raise ValueError("out is read-only")
    return as_array(value, "out")


def as_array_or_scalar(value: Any, name: str) -> Any:
    """Host scalars stay as they are: they may join device arrays, and promote weakly."""
    if isinstance(value, int | float | complex | np.generic):
        return value
    array = as_array(value, name)
    return array[()] if type(array) is np.ndarray and array.ndim == 0 else array


def cast_scalar(value: Any, name: str, dtype: DType) -> Any:
    holder: Array = np.empty((), dtype)
    try:
        holder[()] = value
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"{name} does not fit {dtype}: {error}") from error
    return holder[()]


def as_dtype(value: Any) -> DType:
    dtype: DType = np.dtype(value)
    if not dtypes.is_numeric(dtype) or not dtype.isnative:
        raise TypeError(f"dtype must be numeric and in native byte order, not {dtype}")
    return dtype


def fingerprint(array: Array) -> tuple[Any, ...]:
    """The fields of the array's `ArraySpec`, unchecked and as a bare tuple, which is quicker."""
    if type(array) is np.ndarray:
        return array.shape, array.strides, array.dtype, 0, None
    data = array.data
    return array.shape, array.strides, array.dtype, data.ptr & _ADDRESS_MASK, data.device_id


def optional_fingerprint(value: Any) -> tuple[Any, ...]:
    """For an array, a scalar or None."""
    if type(value) in ARRAY_TYPES:
        return fingerprint(value)
    # Not the value itself: 0.0 equals -0.0, and NaN equals nothing.
    return type(value), value.tobytes() if isinstance(value, np.generic) else repr(value)


def describe(array: Array, name: str, beside: ArraySpec | None = None) -> ArraySpec:
    """The spec of an array that kernels can read, and that lies where `beside` does."""
    spec = ArraySpec(*fingerprint(array))
    if not dtypes.is_numeric(spec.dtype):
        raise TypeError(f"{name} has dtype {spec.dtype}, which is not numeric")
    if beside is not None and spec.device != beside.device:
        family = TypeError if None in (spec.device, beside.device) else ValueError
        raise family(f"{name} is on {_place(spec)}, but a is on {_place(beside)}")
    if spec.device is None:
        return spec._replace(dtype=spec.dtype.newbyteorder("=")) if _is_swapped(spec) else spec
    if _is_swapped(spec):
        raise TypeError(f"{name} has dtype {spec.dtype}, which is not in native byte order")
    used = [stride for extent, stride in zip(spec.shape, spec.strides, strict=True) if extent > 1]
    if spec.size and any(offset % spec.dtype.itemsize for offset in (spec.address_bits, *used)):
        raise ValueError(f"{name} is not aligned to its {spec.dtype.itemsize}-byte elements")
    return spec


def describe_out(out: Array | None, beside: ArraySpec) -> ArraySpec | None:
    if out is None:
        return None
    spec = describe(out, "out", beside)
    if spec.may_overlap_itself:
        raise ValueError("out has elements that may share memory with each other")
    return spec


def check_out_shape(out: ArraySpec | None, shape: tuple[int, ...]) -> None:
    if out is not None and out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")


def check_broadcasts(array: ArraySpec, name: str, shape: tuple[int, ...]) -> None:
    pairs = zip(reversed(array.shape), reversed(shape), strict=False)
    if array.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise ValueError(f"{name} has shape {array.shape}, which does not broadcast to {shape}")


def overlap(out: Array, *inputs: Any) -> Overlap:
    """How a device `out` lies relative to those of the inputs that are device arrays."""
    found = Overlap.NONE
    if type(out) is np.ndarray:
        return found
    address, geometry = out.data.ptr, _geometry(out)
    low, high = _byte_bounds(*geometry)
    for array in inputs:
        if type(array) is type(out):
            shift, other = array.data.ptr - address, _geometry(array)
            other_low, other_high = _byte_bounds(*other)
            if shift + other_low < high and low < shift + other_high:
                same = shift == 0 and other == geometry
                found = max(found, Overlap.SAME if same else Overlap.PARTIAL)
    return found


def _geometry(array: Array) -> tuple[tuple[int, ...], tuple[int, ...], DType]:
    return array.shape, array.strides, array.dtype


@functools.lru_cache(maxsize=1024)
def _byte_bounds(shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType) -> tuple[int, int]:
    return ArraySpec(shape, strides, dtype).byte_bounds


def _is_swapped(spec: ArraySpec) -> bool:
    return not spec.dtype.isnative


def _place(spec: ArraySpec) -> str:
    return "the host" if spec.device is None else f"GPU {spec.device}"
