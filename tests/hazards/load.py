"""Other work for the GPU to be busy with."""

import contextlib


@contextlib.contextmanager
def fill_gpu():
    """Queues many kernels, each of which fills the GPU, on a stream of their own."""
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        busy = cupy.ones(2**27, "f4")
        cupy.sin(busy, out=busy)
        cupy.cuda.Device().synchronize()
        for _ in range(200):
            cupy.sin(busy, out=busy)
    yield
    stream.synchronize()
