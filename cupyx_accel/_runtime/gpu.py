"""The gate to CuPy, and the few CUDA calls that the package makes through it."""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from cupyx_accel._model.arrays import Array, ArraySpec
from cupyx_accel._model.errors import CaptureError, UnavailableError
from cupyx_accel._model.plan import Device, Program
from cupyx_accel._runtime import compiler
from cupyx_accel._runtime.loaded_kernels import LoadedKernel, LoadedKernels

_OLDEST_CUPY = 14
_INSTALL = "install cupy-cuda12x[ctk] or cupy-cuda13x[ctk], whichever fits the driver"

# These are values of cudaDeviceAttr, which CuPy does not export.
_MULTIPROCESSOR_COUNT, _L2_BYTES, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 16, 38, 75, 76
_SHARED_BYTES_PER_MULTIPROCESSOR = 81
# This is a value of CUfunction_attribute.
_MAX_DYNAMIC_SHARED_BYTES = 8

_attribute_lock = threading.RLock()


class Gpu:
    """Our access to CuPy. Making one starts no CUDA context. Tests swap in a CPU emulator."""

    def __init__(self) -> None:
        try:
            import cupy
            from cupy_backends.cuda.api import driver
        except ImportError as error:
            raise UnavailableError(f"CuPy cannot be imported; {_INSTALL}") from error
        if int(cupy.__version__.split(".")[0]) < _OLDEST_CUPY:
            raise UnavailableError(
                f"CuPy {cupy.__version__} is older than {_OLDEST_CUPY}; {_INSTALL}"
            )
        if cupy.cuda.runtime.is_hip:
            raise UnavailableError(f"this CuPy is built for ROCm, not CUDA; {_INSTALL}")

        self.cupy = cupy
        # These functions are bound directly, since a Python method around each would slow every
        # small call.
        self.device_count: Callable[[], int] = cupy.cuda.runtime.getDeviceCount
        self.current_device: Callable[[], int] = cupy.cuda.runtime.getDevice
        self.set_device: Callable[[int], None] = cupy.cuda.runtime.setDevice
        self.current_stream: Callable[[], Any] = cupy.cuda.get_current_stream
        self.launch: Callable[..., None] = driver.launchKernel
        self.memset: Callable[[int, int, int, int], None] = cupy.cuda.runtime.memsetAsync
        self.is_capturing: Callable[[int], bool] = cupy.cuda.runtime.streamIsCapturing
        self.may_share_bounds: Callable[..., bool] = cupy._core._memory_range.may_share_bounds
        self.pooled_memory: type = cupy.cuda.memory.PooledMemory
        self.streams: dict[int, Any] = {}  # by device
        self._item = cupy.ndarray.__base__.__getitem__
        self._set_attribute = driver.funcSetAttribute
        self._kernels = LoadedKernels()
        self._own_pool = cupy.cuda.MemoryPool()

    @property
    def cuda_version(self) -> int:
        """The version of CuPy's CUDA runtime, as 1000 * major + 10 * minor."""
        return int(self.cupy.cuda.runtime.runtimeGetVersion())

    def facts(self, device: int | None) -> Device:
        return _facts(self.cupy.cuda.runtime, device)

    def loaded_kernel(self, program: Program, device: int) -> LoadedKernel | None:
        return self._kernels.find(device, program)

    def kernel(self, program: Program, device: int, binary: bytes | None = None) -> LoadedKernel:
        """Return the program's kernel on `device`, the current one, from `binary` if given."""
        if (kernel := self.loaded_kernel(program, device)) is not None:
            return kernel
        binary = binary or self.build(program, self.facts(device).compute_capability)
        return self._kernels.add(device, program, self._load(device, program, binary))

    build = staticmethod(compiler.build)
    cached = staticmethod(compiler.cached)

    def allow_shared_memory(self, kernel: LoadedKernel, shared_bytes: int) -> None:
        with _attribute_lock:
            if shared_bytes > kernel.shared_bytes:
                self._set_attribute(kernel.ptr, _MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
                kernel.shared_bytes = shared_bytes

    def _load(self, device: int, program: Program, binary: bytes) -> Any:
        module = self.cupy.cuda.Module()
        module.load(binary)
        return module.get_function(program.name)

    def pin(self, kernel: LoadedKernel) -> None:
        self._kernels.pin(kernel)

    def persistent(self, nbytes: int) -> Any:
        """Return memory that we keep. From the user's pool, it would pin the block around it."""
        try:
            return self._own_pool.malloc(nbytes)
        except self.cupy.cuda.memory.OutOfMemoryError:
            self.cupy.get_default_memory_pool().free_all_blocks()
            return self._own_pool.malloc(nbytes)

    def scratch(self, nbytes: int, stream: int) -> Any:
        """Return memory for work on the current stream; hold it until that work is queued.

        A graph keeps raw addresses that CuPy's pool would hand out again, so during capture the
        memory belongs to the graph.
        """
        if stream and self.is_capturing(stream):
            return self.cupy.cuda.malloc_async(nbytes)
        return self.cupy.cuda.alloc(nbytes)

    def temporary(self, spec: ArraySpec) -> Array:
        """Return an array in scratch memory, for a `spec` without gaps."""
        memory = self.scratch(max(spec.byte_bounds[1], 1), self.current_stream().ptr)
        return self.cupy.ndarray(spec.shape, spec.dtype, memory, spec.strides)

    def allocator_like(self, spec: ArraySpec) -> Callable[[tuple[int, ...]], Array]:
        """Return a function from a `stored_shape` to an array with `spec`'s dtype and order."""
        # These two steps are all that the constructor does. Its own overhead shows in a small call.
        ndarray, dtype, order = self.cupy.ndarray, spec.dtype, spec.stored_order
        new, initialise = ndarray.__base__.__new__, ndarray._init

        def allocate(shape: tuple[int, ...]) -> Array:
            initialise(array := new(ndarray), shape, dtype)
            return array

        if order is None:
            return allocate
        restore = tuple(order.index(axis) for axis in range(spec.ndim))
        return lambda shape: allocate(shape).transpose(restore)

    def allocator(self, spec: ArraySpec) -> Callable[[], Array]:
        """Return a function that makes new arrays, for a `spec` without gaps."""
        return functools.partial(self.allocator_like(spec), spec.stored_shape)

    def to_host(self, array: Array) -> Array:
        """Return a copy on the host, after waiting for the current stream."""
        return array.get()

    def first_integer(self, array: Array) -> int:
        """Return the first element of an array of int64, after waiting for the current stream."""
        return int(self.to_host(self._item(array, 0)))

    def to_device(self, values: Array) -> Array:
        """Return a copy on the current device, without a wait."""
        return self.cupy.asarray(values, order="C")

    def refuse_capture(self, reason: str) -> None:
        """Raise if the current stream is being captured. `reason` says what a graph cannot hold."""
        stream = self.current_stream().ptr
        if stream and self.is_capturing(stream):
            raise CaptureError(f"{reason}, so it cannot be captured in a CUDA graph")


@functools.cache
def _facts(runtime: Any, device: int) -> Device:
    def read(attribute: int) -> int:
        return int(runtime.deviceGetAttribute(attribute, device))

    capability = 10 * read(_CAPABILITY_MAJOR) + read(_CAPABILITY_MINOR)
    shared_bytes = read(_SHARED_BYTES_PER_MULTIPROCESSOR)
    return Device(read(_MULTIPROCESSOR_COUNT), capability, read(_L2_BYTES), shared_bytes)


_instance: Gpu | None = None


def gpu() -> Gpu:
    """Return the one `Gpu`, or raise UnavailableError if there is no usable CuPy."""
    global _instance
    if _instance is None:
        _instance = Gpu()
    return _instance


def is_device_array(value: object) -> bool:
    """Return whether the value is a CuPy array, without importing CuPy.

    If nobody has imported CuPy, none of its arrays exist.
    """
    return issubclass(type(value), getattr(sys.modules.get("cupy"), "ndarray", ()))
