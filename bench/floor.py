"""The two rates that the floors come from, in bytes per microsecond."""

import functools
from pathlib import Path

import cupy

from bench.timing import microseconds

BYTES = 1 << 31
THREADS, BATCH_BYTES = 256, 64


@functools.cache
def rates():
    """The best of several launch shapes, so that the floor does not flatter."""
    source = cupy.random.RandomState(0).standard_normal(BYTES // 4, "f4")
    target = cupy.empty_like(source)
    kernel = cupy.RawKernel(Path(__file__).with_name("floor.cu").read_text(), "stream_read")

    def read(rounds):
        blocks = BYTES // (THREADS * BATCH_BYTES * rounds)
        return microseconds(
            lambda: kernel((blocks,), (THREADS,), (source, cupy.int32(rounds), target))
        )

    copy = microseconds(lambda: target.data.copy_from_device_async(source.data, BYTES))
    return {"read": BYTES / min(map(read, (1, 4, 16))), "copy": 2 * BYTES / copy}


def floor_microseconds(workload, x, result):
    return (x.nbytes + result.nbytes) / rates()["copy" if workload.is_scan else "read"]
