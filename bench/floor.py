"""The two rates that the floors come from, in bytes per microsecond."""

import functools
from pathlib import Path

import cupy

from bench.timing import microseconds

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


def floor_microseconds(workload, x, result):
    return (x.nbytes + result.nbytes) / rates()["copy" if workload.is_scan else "read"]
