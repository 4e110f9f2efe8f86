"""Turns a `Launch` into a function of the operands' addresses, as cheap to call as can be."""

import ctypes
import struct
import threading
from collections.abc import Callable
from typing import Any

from cupyx_accel._model.program import Launch
from cupyx_accel._runtime.gpu import gpu

# Takes the addresses of the input, the two outputs, the mask and the companion; 0 if absent.
Launcher = Callable[[int, int, int, int, int], None]

# CUDA's table of two pointers to the arguments, followed by the first of them: `Memory`.
_ARGUMENTS = struct.Struct("2Q7Q")
_TABLE_BYTES = 16

_SHARED_ZERO_BYTES = 1 << 16
_MOST_STREAMS = 16


class _ThreadState:
    """A launch releases the GIL, so no two threads may share an argument buffer."""

    __slots__ = ("address", "buffer", "zeros")

    def __init__(self, device: int) -> None:
        # The driver needs a context in this thread, which this call binds.
        gpu().set_device(device)
        self.buffer = ctypes.create_string_buffer(_ARGUMENTS.size)
        self.address = ctypes.addressof(self.buffer)
        self.zeros: dict[tuple[int, int], Any] = {}

    def shared_zeros(self, device: int, stream: int) -> Any:
        """Kernels on one stream run in turn, so those that restore their zeros can share them."""
        zeros = self.zeros.get((device, stream))
        if zeros is None:
            if len(self.zeros) >= _MOST_STREAMS:
                self.zeros.clear()
            zeros = self.zeros[device, stream] = _new_zeros(_SHARED_ZERO_BYTES, stream)
        return zeros


_thread = threading.local()


def _new_zeros(nbytes: int, stream: int) -> Any:
    memory = gpu().scratch(nbytes, stream)
    gpu().memset(memory.ptr, 0, nbytes, stream)
    return memory


def _launch_nothing(source: int, target: int, second: int, mask: int, companion: int) -> None:
    """CUDA refuses an empty grid."""


def launcher(launch: Launch, device: int) -> Launcher:
    """Compiles or loads the kernel. `device` must be current, now and at every call."""
    if launch.blocks == 0:
        return _launch_nothing

    cuda = gpu()
    kernel = cuda.kernel(launch.program, device)
    start, current_stream, is_capturing = cuda.launch, cuda.current_stream, cuda.is_capturing
    blocks, threads = launch.blocks, launch.threads
    scratch_bytes, zeroed_bytes = launch.scratch_bytes, launch.zeroed_bytes
    shares_zeros = launch.restores_zeros and zeroed_bytes <= _SHARED_ZERO_BYTES
    parameters = ctypes.create_string_buffer(launch.parameters)
    fill, addressof = _ARGUMENTS.pack_into, ctypes.addressof

    def run(source: int, target: int, second: int, mask: int, companion: int) -> None:
        try:
            state = _thread.state
        except AttributeError:
            state = _thread.state = _ThreadState(device)
        stream = current_stream().ptr
        scratch_address = zeros_address = 0
        if scratch_bytes:
            scratch = cuda.scratch(scratch_bytes, stream)
            scratch_address = scratch.ptr
        if zeroed_bytes:
            # A graph may be replayed on any stream, so it gets zeros of its own.
            if shares_zeros and not (stream and is_capturing(stream)):
                zeros = state.shared_zeros(device, stream)
            else:
                zeros = _new_zeros(zeroed_bytes, stream)
            zeros_address = zeros.ptr
        table = state.address
        fill(
            state.buffer, 0, table + _TABLE_BYTES, addressof(parameters),
            source, target, second, mask, companion, scratch_address, zeros_address,
        )  # fmt: skip
        start(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, table, 0)

    return run
