"""The two rates that the floors come from, in bytes per microsecond."""

import functools
import math
from pathlib import Path

import cupy

from bench.timing.clock import microseconds

BYTES = 1 << 31
THREADS, PACK_BYTES, BATCH_BYTES = 256, 16, 64


@functools.cache
def rates():
    """Each is the best of several ways, so that the floor does not flatter."""
    source = cupy.random.RandomState(0).standard_normal(BYTES // 4, "f4")
    target = cupy.empty_like(source)
    module = cupy.RawModule(code=Path(__file__).with_name("floor.cu").read_text())

    def launch(name, bytes_for_each_thread, *arguments):
        grid = (BYTES // (THREADS * bytes_for_each_thread),)
        kernel = module.get_function(name)
        return microseconds(lambda: kernel(grid, (THREADS,), (source, *arguments)))

    reads = [launch("stream_read", BATCH_BYTES * n, cupy.int32(n), target) for n in (1, 4, 16)]
    copies = [
        launch("stream_copy", PACK_BYTES, target),
        microseconds(lambda: target.data.copy_from_device_async(source.data, BYTES)),
    ]
    return {"read": BYTES / min(reads), "copy": 2 * BYTES / min(copies)}


def of_call(operands, results, rate):
    """Return the microseconds to move a call's arrays once, at the "read" or the "copy" rate."""
    arrays = *operands, *(results if isinstance(results, tuple) else [results])
    return round(sum(array.nbytes for array in arrays) / rates()[rate], 1)


def of_workload(workload, x, result):
    return of_call([x], result, "copy" if workload.is_scan else "read")


def touched_bytes(array):
    """A step along the fastest axis leaves gaps, which count as far as they share a sector."""
    if hasattr(array, "indptr"):
        return array.data.nbytes + array.indices.nbytes + array.indptr.nbytes
    moving = [
        (abs(step), n) for step, n in zip(array.strides, array.shape, strict=True) if step and n > 1
    ]
    spacing = min((step for step, _ in moving), default=0)
    return math.prod(n for _, n in moving) * max(min(spacing, 32), array.itemsize)


def of_line(arrays, result):
    """Return the microseconds to read a line's arrays and write its results once."""
    read = sum(map(touched_bytes, arrays.values()))
    results = result if isinstance(result, tuple) else [result]
    written = sum(getattr(each, "nbytes", 0) for each in results)
    return (read + written) / rates()["read" if written < read / 10 else "copy"]
