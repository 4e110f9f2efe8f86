"""A GPU made of the CPU: real CuPy arrays over host memory, and the real kernels built by g++.

It replaces only `Gpu`, so a test passes through the package's own checks, cache, plans and argument
buffers. It finds faults of index, tail, alignment and identity, but no races. CuPy's own kernels do
not run on it: use `to_device` and `to_host`, and views, to make and read arrays.
"""

import contextlib
import ctypes
import mmap
import os
import sys
import threading
import types
import weakref

import numpy as np

from cupyx_accel._dispatch.plans import forget_runners
from cupyx_accel._model.plan import Device
from cupyx_accel._runtime import gpu as gate
from tests.emulator import build

GUARD_BYTES = 256
POISON = 0xA5
# Larger allocations stay untouched, and so take no memory.
MAX_POISONED_BYTES = 1 << 25
UNRESERVED = mmap.MAP_PRIVATE | (0x4000 if sys.platform == "linux" else 0)  # MAP_NORESERVE


class EmulatorFaultError(AssertionError):
    pass


class Allocation:
    def __init__(self, nbytes):
        self.bytes = np.frombuffer(mmap.mmap(-1, nbytes + 2 * GUARD_BYTES, UNRESERVED), np.uint8)
        self.begin = self.bytes.ctypes.data + GUARD_BYTES
        self.end = self.begin + nbytes
        self.bytes[:GUARD_BYTES] = self.bytes[-GUARD_BYTES:] = POISON
        if nbytes <= MAX_POISONED_BYTES:
            self.bytes[:] = POISON

    def guards_are_intact(self):
        guards = self.bytes[:GUARD_BYTES], self.bytes[-GUARD_BYTES:]
        return all((guard == POISON).all() for guard in guards)


class EmulatedStream:
    def __init__(self, ptr):
        self.ptr, self.done = ptr, True


class EmulatedGpu(gate.Gpu):
    """Two multiprocessors, so that small arrays reach the paths that split work over blocks."""

    # There is one scheduler, and a thread of Dask's can outlive the test that started it.
    _lock = threading.RLock()

    def __init__(self, multiprocessors=2):
        super().__init__()
        self.multiprocessors = multiprocessors
        self.device = 0
        self.stream = EmulatedStream(0)
        self.launches = 0
        self.device_count = lambda: 2
        self.current_device = lambda: self.device
        self.set_device = lambda device: setattr(self, "device", device)
        self.current_stream = lambda: self.stream
        self.is_capturing = lambda stream: False
        self.memset = lambda address, value, nbytes, stream: ctypes.memset(address, value, nbytes)
        self.launch = self._launch
        self._allocations = weakref.WeakValueDictionary()
        self._programs = {}
        self._set_attribute = lambda kernel, attribute, value: None
        self._scheduler = ctypes.CDLL(build.scheduler_library(), ctypes.RTLD_GLOBAL)
        self._scheduler.emulator_launch.restype = ctypes.c_char_p

    @property
    def live_allocations(self):
        return len(self._allocations)

    @property
    def waits(self):
        """How often a block has waited for another, in this process."""
        return ctypes.c_uint.in_dll(self._scheduler, "emulator_waits").value

    def in_either_order(self, call):
        """Return the result's bytes twice. Each launch runs once in order, and once against it."""
        results = []
        for self.launches in 0, 1:
            results.append(self.to_host(call()).tobytes())
        return results

    def facts(self, device):
        return Device(self.multiprocessors, 90, self.multiprocessors * 400_000, 228 * 1024)

    def build(self, program, compute_capability):
        return os.fsencode(build.kernel_library(program))

    def cached(self, program, compute_capability):
        return None

    def _load(self, device, program, binary):
        assert device == self.device, "a kernel was loaded for a device that is not current"
        entry = ctypes.CDLL(os.fsdecode(binary)).entry
        address = ctypes.cast(entry, ctypes.c_void_p).value
        self._programs[address] = program
        return types.SimpleNamespace(ptr=address)

    def persistent(self, nbytes):
        return self.allocate(nbytes)

    def allocate(self, nbytes):
        allocation = Allocation(nbytes)
        with self._lock:
            self._allocations[allocation.begin] = allocation
        cuda = self.cupy.cuda
        memory = cuda.UnownedMemory(allocation.begin, nbytes, allocation, self.device)
        return cuda.MemoryPointer(memory, 0)

    def host_view(self, array):
        """A NumPy array over the same memory."""
        if array.size == 0:
            return np.empty(array.shape, array.dtype)
        allocation = self._find(array.data.ptr)
        offset = array.data.ptr - allocation.bytes.ctypes.data
        return np.ndarray(array.shape, array.dtype, allocation.bytes, offset, array.strides)

    def to_device(self, values):
        values = np.asarray(values)
        array = self.cupy.ndarray(values.shape, values.dtype)
        self.host_view(array)[...] = values
        return array

    def to_host(self, array):
        return self.host_view(array).copy()

    def emulate_matmul(self, monkeypatch):
        """Puts NumPy behind the few kernels of CuPy's that a plain product uses."""
        view = self.host_view

        def astype(array, dtype, copy):
            return array if array.dtype == dtype else self.to_device(view(array).astype(dtype))

        def matmul(a, b, out):
            np.matmul(view(a), view(b), out=view(out))

        monkeypatch.setattr(self.cupy, "matmul", matmul)
        monkeypatch.setattr(self.cupy.ndarray, "astype", astype)
        monkeypatch.setattr(self.cupy.ndarray, "fill", lambda array, value: view(array).fill(value))

    def _find(self, address):
        with self._lock:
            candidates = list(self._allocations.values())
        return next((each for each in candidates if each.begin <= address < each.end), None)

    def _launch(self, kernel, blocks, _y, _z, threads, _by, _bz, shared, stream, table, _extra):
        program, arguments = self._programs[kernel], ctypes.c_uint64.from_address(table).value
        # Of the addresses in `Arguments`: scratch, zeros, inputs and outputs.
        writable = [True] * 2 + [False] * program.inputs + [True] * program.outputs
        used = map(self._find, (ctypes.c_uint64 * len(writable)).from_address(arguments))
        allowed = [pair for pair in zip(used, writable, strict=True) if pair[0]]
        allowed.insert(0, (Allocation(shared), True))
        regions = np.array([(each.begin, each.end, write) for each, write in allowed], np.uint64)
        with self._lock:
            self.launches += 1
            # Every other launch runs its blocks against their order, which must not change a bit.
            fault = self._scheduler.emulator_launch(
                ctypes.c_void_p(kernel), ctypes.c_void_p(table), blocks, threads, self.launches % 2,
                ctypes.c_void_p(regions.ctypes.data), len(regions),
            )  # fmt: skip
        if fault:
            raise EmulatorFaultError(fault.decode())
        if not all(each.guards_are_intact() for each, _ in allowed):
            raise EmulatorFaultError("a write into a guard zone")


@contextlib.contextmanager
def emulated_gpu(**options):
    """Within this, CuPy arrays live in host memory and the package's kernels run on the CPU."""
    emulator = EmulatedGpu(**options)
    cuda = emulator.cupy.cuda
    before = gate._instance, cuda.get_allocator()
    gate._instance = emulator
    cuda.set_allocator(emulator.allocate)
    forget_runners()
    try:
        yield emulator
    finally:
        gate._instance, allocator = before
        cuda.set_allocator(allocator)
        forget_runners()
