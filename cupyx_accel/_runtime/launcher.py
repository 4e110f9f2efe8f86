"""Turns a `Launch` into a function of its operands, as cheap to call as can be."""

import ctypes
import functools
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.small import MAX_RANK
from cupyx_accel._runtime import streams
from cupyx_accel._runtime.gpu import gpu

# Takes the addresses of the inputs and of the outputs, and then the scalars.
Launcher: TypeAlias = Callable[..., None]

# CUDA's table of two pointers to the kernel's arguments, followed by the first of them.
_TABLE_BYTES = 16
_BUFFER_BYTES = 4096  # the most that CUDA passes to a kernel
_GEOMETRY_BYTES = 3 * 8 * MAX_RANK
_SCALAR_FORMATS = {"b": "?7x", "i": "q", "u": "Q", "f": "d", "c": "2d"}

# Each call takes a buffer for itself: a launch releases the GIL, and a signal handler may re-enter.
_buffers: list[tuple[Any, int]] = []


def _new_buffer() -> tuple[Any, int]:
    buffer = ctypes.create_string_buffer(_BUFFER_BYTES)
    return buffer, ctypes.addressof(buffer)


@functools.lru_cache(maxsize=256)
def _packer(arrays: int, scalars: tuple[DType, ...], takes_geometry: bool) -> Callable[..., None]:
    """Return what writes the table and `Arguments` into a buffer."""
    kinds = [dtypes.kind(dtype) for dtype in scalars]
    formats = "".join(map(_SCALAR_FORMATS.__getitem__, kinds)) or "8x"
    pack = struct.Struct(f"={4 + arrays}Q{formats}" + f"{_GEOMETRY_BYTES}s" * takes_geometry)
    if "c" not in kinds:
        return pack.pack_into
    # After the buffer, the offset, the table, scratch and zeros, and the arrays; from the last.
    complex_places = [6 + arrays + i for i, kind in enumerate(kinds) if kind == "c"][::-1]

    def pack_parts(*arguments: Any) -> None:
        words = list(arguments)
        for place in complex_places:
            words[place : place + 1] = words[place].real, words[place].imag
        pack.pack_into(*words)

    return pack_parts


def _launch_nothing(*operands: Any) -> None:
    """CUDA refuses an empty grid."""


def _allocate(launch: Launch, stream: int) -> tuple[Any, int, int]:
    """Return memory for this call alone, and the addresses of its scratch and its zeros."""
    scratch_bytes = -(-launch.scratch_bytes // 256) * 256
    memory = gpu().scratch(scratch_bytes + launch.zeroed_bytes, stream)
    if launch.zeroed_bytes:
        gpu().memset(memory.ptr + scratch_bytes, 0, launch.zeroed_bytes, stream)
    return memory, memory.ptr, memory.ptr + scratch_bytes


def launcher(launch: Launch, device: int, takes_geometry: bool = False) -> Launcher:
    """Compile or load the kernel. `device` must be current, now and at every call.

    With `takes_geometry`, the bytes of `Geometry` follow the scalars.
    """
    _, program, blocks, threads, parameters, shared_bytes, scratch_bytes, zeroed_bytes, _ = launch
    if blocks == 0:
        return _launch_nothing

    cuda, device_streams = gpu(), streams.streams(device)
    kernel = cuda.kernel(program, device, shared_bytes)
    parameters_address = parameters.buffer_info()[0]
    start, current_stream, thread = cuda.launch, cuda.current_stream, device_streams.thread
    fill = _packer(program.inputs + program.outputs, program.scalars, takes_geometry)
    needs_memory = scratch_bytes + zeroed_bytes > 0
    shares_zeros = launch.restores_zeros and zeroed_bytes <= streams.RESIDENT_ZERO_BYTES

    def run(*operands: Any) -> None:
        lease = thread.lease
        if lease is None or lease.stream is not current_stream():
            lease = device_streams.lease()
        stream, scratch, zeros = lease.handle, 0, 0
        if stream and program.may_unload and cuda.is_capturing(stream):
            cuda.pin(kernel)
        if needs_memory:
            # A graph may be replayed on any stream, so it gets memory of its own.
            if not shares_zeros or lease.is_borrowed or (stream and cuda.is_capturing(stream)):
                _memory, scratch, zeros = _allocate(launch, stream)
            else:
                zeros = lease.zeros or lease.reserve()
                scratch = zeros + streams.RESIDENT_ZERO_BYTES
                if scratch_bytes > streams.RESIDENT_SCRATCH_BYTES:
                    _memory = cuda.scratch(scratch_bytes, stream)
                    scratch = _memory.ptr
        try:
            buffer, table = taken = _buffers.pop()
        except IndexError:
            buffer, table = taken = _new_buffer()
        fill(buffer, 0, table + _TABLE_BYTES, parameters_address, scratch, zeros, *operands)
        start(kernel.ptr, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, table, 0)
        _buffers.append(taken)

    return run
