"""Turns a `Launch` into a function of its operands, as cheap to call as can be."""

import ctypes
import functools
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.plan import Launch
from cupyx_accel._runtime import streams
from cupyx_accel._runtime.gpu import gpu

# A launcher takes a launch's `grid`, the addresses of the inputs and of the outputs, and then the
# scalars.
Launcher: TypeAlias = Callable[..., None]

# A buffer starts with CUDA's table of pointers to the kernel's two arguments, which follow it.
_TABLE_BYTES = 16
_BUFFER_BYTES = _TABLE_BYTES + 4096  # the most that CUDA passes to a kernel
_WIDEST_FORMATS = {"b": "?7x", "i": "q", "u": "Q", "f": "d"}

# Each call takes a buffer for itself: a launch releases the GIL, and a signal handler may re-enter.
_buffers: list[tuple[Any, int]] = []


def _new_buffer() -> tuple[Any, int]:
    buffer = ctypes.create_string_buffer(_BUFFER_BYTES)
    return buffer, ctypes.addressof(buffer)


def _format(dtype: DType, is_exact: bool) -> str:
    """Return how a scalar is packed. Each of its parts fills one word."""
    if dtype.kind == "c":
        return 2 * _format(dtypes.real_part(dtype), is_exact)
    if not is_exact:
        return _WIDEST_FORMATS[dtypes.kind(dtype)]
    if dtypes.is_bfloat16(dtype):
        return "2s6x"
    return (
        f"{dtype.char}{8 - dtype.itemsize}x" if dtype.itemsize < 8 else _WIDEST_FORMATS[dtype.kind]
    )


@functools.lru_cache(maxsize=1024)
def _packer(
    arrays: int, scalars: tuple[DType, ...], parameter_bytes: int, is_exact: bool
) -> Callable[..., None]:
    """Return what writes the table, the `Parameters` and the `Arguments` into a buffer."""
    formats = "".join(_format(dtype, is_exact) for dtype in scalars) or "8x"
    pack = struct.Struct(f"=2Q{parameter_bytes}s{2 + arrays}Q{formats}")
    # These are the positions of the scalars that `struct` has no format for. The last comes first,
    # so that splitting one moves no other.
    special = [
        (7 + arrays + i, dtype)
        for i, dtype in reversed(list(enumerate(scalars)))
        if dtype.kind == "c" or (is_exact and dtypes.is_bfloat16(dtype))
    ]

    def pack_parts(*arguments: Any) -> None:
        words = list(arguments)
        for place, dtype in special:
            value = words[place]
            is_complex = dtype.kind == "c"
            words[place : place + 1] = (
                [value.real, value.imag] if is_complex else [np.asarray(value, dtype).tobytes()]
            )
        pack.pack_into(*words)

    return pack_parts if special else pack.pack_into


def _launch_nothing(*operands: Any) -> None:
    """Stand in for the launch of an empty grid, which CUDA refuses."""


def _allocate(scratch_bytes: int, zeroed_bytes: int, stream: int) -> tuple[Any, int, int]:
    """Return memory for this call alone, and the addresses of its scratch and its zeros."""
    scratch_bytes = -(-scratch_bytes // 256) * 256
    memory = gpu().scratch(scratch_bytes + zeroed_bytes, stream)
    if zeroed_bytes:
        gpu().memset(memory.ptr + scratch_bytes, 0, zeroed_bytes, stream)
    return memory, memory.ptr, memory.ptr + scratch_bytes


def launcher(launch: Launch, device: int) -> Launcher:
    """Compile or load the kernel. `device` must be current, now and at every call."""
    if launch.blocks == 0:
        return _launch_nothing

    program, threads, parameter_bytes = launch.program, launch.threads, len(launch.parameters)
    cuda, device_streams = gpu(), streams.streams(device)
    kernel = cuda.kernel(program, device)
    start, current_stream, thread = cuda.launch, cuda.current_stream, device_streams.thread
    fill = _packer(
        program.inputs + program.outputs, program.scalars, parameter_bytes, program.follows_cupy
    )
    arguments_offset = _TABLE_BYTES + parameter_bytes
    most_shared_zeros = streams.RESIDENT_ZERO_BYTES if launch.restores_zeros else -1

    def run(grid: tuple[Any, ...], *operands: Any) -> None:
        blocks, shared_bytes, scratch_bytes, zeroed_bytes, parameters = grid
        if shared_bytes > kernel.shared_bytes:
            cuda.allow_shared_memory(kernel, shared_bytes)
        lease = thread.lease
        if lease is None or lease.stream is not current_stream():
            lease = device_streams.lease()
        stream, scratch, zeros = lease.handle, 0, 0
        if stream and program.may_unload and cuda.is_capturing(stream):
            cuda.pin(kernel)
        if scratch_bytes or zeroed_bytes:
            shares_zeros = zeroed_bytes <= most_shared_zeros
            # A graph may be replayed on any stream, so it gets memory of its own.
            if not shares_zeros or lease.is_borrowed or (stream and cuda.is_capturing(stream)):
                _memory, scratch, zeros = _allocate(scratch_bytes, zeroed_bytes, stream)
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
        fill(
            buffer, 0, table + arguments_offset, table + _TABLE_BYTES, parameters, scratch, zeros,
            *operands,
        )  # fmt: skip
        start(kernel.ptr, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, table, 0)
        _buffers.append(taken)

    return run
