"""Checks on the arrays and scalars of a call, and their part of its cache key."""

import functools
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import (
    LAZY,
    MAX_ALIGNMENT,
    Array,
    ArraySpec,
    Overlap,
    ScalarSpec,
    broadcasts_to,
    check_aligned,
    packed,
)
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.symbols import gcd
from cupyx_accel._model.warn import warn_caller
from cupyx_accel._runtime.gpu import gpu, is_device_array

# A fingerprint holds the fields of an `ArraySpec`, unchecked, in a tuple that is quicker to make.
Fingerprint: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], DType, int, int | None]

_ADDRESS_MASK = MAX_ALIGNMENT - 1
_APART, _SAME = Overlap.NONE, Overlap.SAME  # enum look-ups would slow a small call
_NO_OUT = None, None, Overlap.NONE
_DLPACK_GPUS = (2, 13)  # kDLCUDA and kDLCUDAManaged


class RecordedArray:
    """A stand-in for an array, which records reductions.

    It also passes `isinstance` checks for the class of the real array.
    """

    __slots__ = ()

    def is_recording(self) -> bool:
        raise NotImplementedError

    def record(self, key: Any, out: Any, *operands: Any) -> Any:
        """Return what stands for the results of a reduction."""
        raise NotImplementedError

    def beside(self, value: Any) -> Any:
        """Return an array as a stand-in like this one, and any other value unchanged."""
        raise NotImplementedError

    def computed(self) -> Array:
        """Return the real array, to be read and not kept."""
        raise NotImplementedError

    def escaped(self) -> Array:
        """Return the real array, for any use."""
        raise NotImplementedError


_SCALAR_TYPES = (np.generic, bool, int, float, complex)

# These are the types that `as_array` returns. CuPy's is added when its first array is seen.
ARRAY_TYPES: set[type] = {np.ndarray}


def is_dask_array(value: object) -> bool:
    """Check without importing Dask: if nobody has imported it, none of its arrays exist."""
    return issubclass(type(value), getattr(sys.modules.get("dask.array"), "Array", ()))


def lazy_data(value: Any) -> Array | None:
    """Return the Dask array that a wrapper such as xarray's `DataArray` holds, if any."""
    if is_dask_array(value) or not hasattr(type(value), "__dask_graph__"):
        return None
    data = getattr(value, "data", None) if value.__dask_graph__() is not None else None
    return data if is_dask_array(data) else None


def is_scalar(value: object) -> bool:
    return issubclass(type(value), _SCALAR_TYPES)


def scalar_type(value: object) -> type:
    """Return the type of a NumPy scalar, or the built-in type of a Python number."""
    if isinstance(value, np.generic):
        return type(value)
    return next(base for base in _SCALAR_TYPES if isinstance(value, base))


def as_array(value: Any, name: str) -> Array:
    """Return a plain CuPy array for any CuPy array, and a plain NumPy array for all else."""
    if type(value) in ARRAY_TYPES:
        return value
    if isinstance(value, RecordedArray):
        return as_array(value.computed(), name)
    if is_device_array(value):
        plain = gpu().cupy.ndarray
        ARRAY_TYPES.add(plain)
        return value if type(value) is plain else value.view(type=plain)
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(
            f"{name} is a masked array, whose mask would be ignored; use where=, or NaN"
        )
    if is_dask_array(value):
        raise TypeError(f"{name} is a Dask array, which this call could only compute whole")
    return _as_host_array(value, name)


def _as_host_array(value: Any, name: str) -> Array:
    """Convert the value with NumPy.

    Data on a GPU gets our own message, since other libraries would advise copying it to the host.
    """
    if _wraps_device_array(value):
        kind = type(value).__name__
        raise TypeError(f"{name} is a {kind} with CuPy's memory inside; pass {name}.data")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        if _is_on_gpu(value):
            raise TypeError(_advice_to_use_dlpack(value, name)) from None
        family = TypeError if isinstance(error, TypeError) else ValueError
        raise family(f"{name} cannot be read as an array: {error}") from error
    if _is_on_gpu(value):
        advice = _advice_to_use_dlpack(value, name)
        warn_caller(f"{advice}, or else it is copied to the host, which is slow", UserWarning)
    return array


def _wraps_device_array(value: Any) -> bool:
    if (lazy := lazy_data(value)) is not None:
        return is_device_array(lazy._meta)
    return hasattr(type(value), "dims") and is_device_array(getattr(value, "data", None))


def _is_on_gpu(value: Any) -> bool:
    if not hasattr(type(value), "__dlpack_device__"):
        return False
    try:
        return value.__dlpack_device__()[0] in _DLPACK_GPUS
    except (BufferError, TypeError, ValueError):  # it lies on no one device that DLPack knows
        return False


def _advice_to_use_dlpack(value: Any, name: str) -> str:
    return f"{name} is a {type(value).__name__} on a GPU; pass cupy.from_dlpack({name})"


def as_array_or_lazy(value: Any, name: str) -> Array:
    """Convert the input of a reduction. A stand-in that is recording is returned as it is."""
    if isinstance(value, RecordedArray) and value.is_recording():
        return value
    return as_array_or_dask(value, name)


def as_array_or_dask(value: Any, name: str) -> Array:
    if type(value) in ARRAY_TYPES:
        return value
    if isinstance(value, RecordedArray):
        value = value.computed()
    return value if is_dask_array(value) else as_array(value, name)


def as_operand_beside(a: Array, value: Any, name: str) -> Any:
    """Return the value as a host scalar or an array, which is a Dask array if `a` is one."""
    if type(a) in ARRAY_TYPES:
        return as_array_or_scalar(value, name)
    if isinstance(a, RecordedArray):
        is_lazy = isinstance(value, RecordedArray) or is_dask_array(value)
        return a.beside(value if is_lazy else as_array_or_scalar(value, name))
    operand = (
        value
        if is_dask_array(value) or lazy_data(value) is not None
        else as_array_or_scalar(value, name)
    )
    return operand if is_scalar(operand) else as_lazy(operand, name)


def as_lazy(operand: Array, name: str) -> Array:
    """Return a Dask array for any array."""
    if is_dask_array(operand):
        return operand
    if (lazy := lazy_data(operand)) is not None:
        return lazy
    check_numeric(operand.dtype, name)
    # Dask names an array by its hash, for which a device array would have to be copied.
    options = {"asarray": False, "name": False} if is_device_array(operand) else {}
    return sys.modules["dask.array"].from_array(operand, chunks=-1, **options)


def bind_out(out: Any, *inputs: Any) -> tuple[Array | None, Fingerprint | None, Overlap]:
    """Return `out` as a plain array, its fingerprint, and how it lies among the inputs."""
    if out is None:
        return _NO_OUT
    if isinstance(inputs[0], RecordedArray):
        target = inputs[0].beside(out if isinstance(out, RecordedArray) else _as_out(out))
        return target, packed(target.shape, target.dtype, LAZY), Overlap.NONE
    if type(inputs[0]) not in ARRAY_TYPES:
        raise TypeError("out cannot be filled lazily; use dask.array.store on the result")
    target = _as_out(out)
    return (
        target,
        fingerprint(target),
        Overlap.NONE if type(target) is np.ndarray else overlap(target, inputs),
    )


def _as_out(value: Any) -> Array:
    if isinstance(value, RecordedArray):
        value = value.escaped()
    if not isinstance(value, np.ndarray) and not is_device_array(value):
        raise TypeError(f"out must be a NumPy or CuPy array, not {type(value).__name__}")
    if isinstance(value, np.ndarray) and not value.flags.writeable:
        raise ValueError("out is read-only")
    return as_array(value, "out")


def as_array_or_scalar(value: Any, name: str) -> Any:
    """Return an array or a host scalar.

    Host scalars are not made into arrays, since they may join device arrays and promote weakly.
    """
    if is_scalar(value):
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


def cast_scalars(values: Sequence[Any], specs: Sequence[ScalarSpec]) -> list[Any]:
    return [cast_scalar(value, *spec[:2]) for value, spec in zip(values, specs, strict=True)]


def as_dtype(value: Any) -> DType:
    dtype: DType = np.dtype(value)
    if not dtypes.is_numeric(dtype) or not dtype.isnative:
        raise TypeError(f"dtype must be numeric and in native byte order, not {dtype}")
    return dtype


def known_shape(shape: Sequence[float]) -> tuple[int, ...]:
    """Return a Dask array's shape, with 1 for each extent that it does not know."""
    return tuple(1 if math.isnan(extent) else int(extent) for extent in shape)


def check_known_sizes(array: Array, needer: str, axes: Sequence[int] | None = None) -> None:
    """Raise if a Dask array does not know its extent along one of the axes; by default, any."""
    if math.isnan(array.size if axes is None else sum(array.shape[axis] for axis in axes)):
        raise ValueError(
            f"a Dask array has chunks of unknown size, which {needer} needs; "
            "call its compute_chunk_sizes()"
        )


def fingerprint(array: Array) -> Fingerprint:
    if type(array) is np.ndarray:
        return array.shape, array.strides, array.dtype, 0, None
    if type(array) not in ARRAY_TYPES:
        return known_shape(array.shape), (0,) * array.ndim, array.dtype, 0, LAZY
    data = array.data
    return array.shape, array.strides, array.dtype, data.ptr & _ADDRESS_MASK, data.device_id


def check_numeric(dtype: DType, name: str) -> None:
    if not dtypes.is_numeric(dtype):
        raise TypeError(f"{name} has dtype {dtype}, which is not numeric")


def describe(key: Fingerprint, name: str, beside: ArraySpec | None = None) -> ArraySpec:
    """Return the spec of an array that kernels can read, and that lies where `beside` does."""
    _, strides, dtype, address_bits, device = spec = ArraySpec._make(key)
    check_numeric(dtype, name)
    spec = spec._replace(dtype=dtypes.canonical(dtype))
    if beside is not None and device != beside.device:
        family = TypeError if None in (device, beside.device) else ValueError
        raise family(f"{name} is on {_place(spec)}, but a is on {_place(beside)}")
    if device in (None, LAZY):
        return spec if dtype.isnative else spec._replace(dtype=dtype.newbyteorder("="))
    if not dtype.isnative:
        raise TypeError(f"{name} has dtype {dtype}, which is not in native byte order")
    if gcd(dtype.itemsize, address_bits, *strides) != dtype.itemsize:
        check_aligned(spec, name)
    return spec


def describe_all(arrays: Sequence[Fingerprint]) -> list[ArraySpec]:
    """Return the specs of arrays that kernels can read and that lie on one device.

    For any other arrays, raise TypeError or ValueError.
    """
    first = describe(arrays[0], "an array")
    return [first, *(describe(each, "an array", first) for each in arrays[1:])]


def describe_out(key: Fingerprint | None, beside: ArraySpec) -> ArraySpec | None:
    if key is None:
        return None
    spec = describe(key, "out", beside)
    if spec.may_overlap_itself:
        raise ValueError("out has elements that may share memory with each other")
    return spec


def check_out_shape(out: ArraySpec | None, shape: tuple[int, ...]) -> None:
    if out is not None and out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")


def check_broadcasts(array: ArraySpec, name: str, shape: tuple[int, ...]) -> None:
    if not broadcasts_to(array.shape, shape):
        raise ValueError(f"{name} has shape {array.shape}, which does not broadcast to {shape}")


def overlap(out: Array, inputs: Iterable[Any]) -> Overlap:
    """Return how `out` overlaps those inputs that are of the same array type."""
    kind, found = type(out), _APART
    if kind is np.ndarray or kind not in ARRAY_TYPES:
        return max(overlaps(out, inputs), default=found)
    cuda, memory = gpu(), out.data.mem
    for each in inputs:
        if each is out:
            found = _SAME
        elif type(each) is not kind:
            pass
        elif (other := each.data.mem) is memory:
            if cuda.may_share_bounds(each, out):
                if each.data.ptr != out.data.ptr or _geometry(each) != _geometry(out):
                    return Overlap.PARTIAL
                found = _SAME
        # Two blocks of CuPy's pool never overlap, but other memory may be an alias of anything.
        elif not type(other) is type(memory) is cuda.pooled_memory:
            found = max(found, *overlaps(out, [each]))
            if found is Overlap.PARTIAL:
                break
    return found


def overlaps(out: Array, inputs: Iterable[Any]) -> list[Overlap]:
    """Return how `out` overlaps each of the inputs."""
    if type(out) not in ARRAY_TYPES:
        return [Overlap.PARTIAL if each is out else Overlap.NONE for each in inputs]
    address, geometry, found = _address(out), _geometry(out), []
    low, high = _byte_bounds(*geometry)
    for array in inputs:
        how = Overlap.NONE
        if type(array) is type(out):
            shift, other = _address(array) - address, _geometry(array)
            other_low, other_high = (low, high) if other == geometry else _byte_bounds(*other)
            if shift + other_low < high and low < shift + other_high:
                how = Overlap.SAME if shift == 0 and other == geometry else Overlap.PARTIAL
        found.append(how)
    return found


def _address(array: Array) -> int:
    return int(array.ctypes.data if type(array) is np.ndarray else array.data.ptr)


def _geometry(array: Array) -> tuple[tuple[int, ...], tuple[int, ...], DType]:
    return array.shape, array.strides, array.dtype


@functools.lru_cache(maxsize=1024)
def _byte_bounds(shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType) -> tuple[int, int]:
    return ArraySpec(shape, strides, dtype).byte_bounds


def _place(spec: ArraySpec) -> str:
    return "the host" if spec.device is None else f"GPU {spec.device}"
