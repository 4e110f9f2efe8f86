"""What a call into another library needs from us: a live stream, and memory that is safe to use."""

from collections.abc import Callable
from typing import Any

from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.streams import streams

# NVIDIA's libraries require it, and an allocator such as `malloc_system` gives only 16.
WORKSPACE_ALIGNMENT = 256


def workspace(nbytes: int, stream: int) -> tuple[Any, int]:
    """Return memory to hold until the work is queued, and an aligned address within it."""
    memory = gpu().scratch(nbytes + WORKSPACE_ALIGNMENT, stream)
    return memory, memory.ptr + -memory.ptr % WORKSPACE_ALIGNMENT


def calling_cupy(function: Callable[..., Any], device: int) -> Callable[..., Any]:
    """Return `function(out, *operands)`, made safe although CuPy allocates and launches in it.

    Its stream is leased. In a capture all that it allocates belongs to the graph, and a new result
    is copied from there into the user's memory.
    """
    cuda, lease = gpu(), streams(device).lease

    def run(out: Array, *operands: Any) -> Any:
        stream = lease().handle
        if not (stream and cuda.is_capturing(stream)):
            return function(out, *operands)
        with cuda.cupy.cuda.using_allocator(cuda.cupy.cuda.malloc_async):
            result = function(out, *operands)
        if out is not None:
            return out
        if isinstance(result, tuple):
            return tuple(each.copy("K") for each in result)
        return result.copy("K")

    return run
