"""Threads and streams."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.loaded_kernels import LoadedKernels
from tests.families import FAMILIES
from tests.hazards.load import fill_gpu

THREADS = 8


def run_together(machine, stream_for_thread, rounds, candidates=FAMILIES):
    """Each thread has inputs of its own, and calls every family that the back end takes."""
    families = []
    for family in candidates:
        with contextlib.suppress(ca.DeclinedError), ca.accelerators(machine.backend, strict=True):
            family.explain(machine.array(family.values()))
            families.append(family)
    start = threading.Barrier(THREADS)

    def work(seed):
        cases = [(family, family.values(seed)) for family in families[seed % 2 :] + families[:1]]
        with stream_for_thread():
            held = [machine.array(values) for _, values in cases]
            start.wait(60)
            results = [
                [machine.call(family, x) for (family, _), x in zip(cases, held, strict=True)]
                for _ in range(rounds)
            ]
            for (family, values), *each in zip(cases, *results, strict=True):
                family.check(machine.get(each[0]), values)
                first, *later = (machine.get(result).tobytes() for result in each)
                assert set(later) == {first}

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))


@pytest.mark.beyond_cupy
@pytest.mark.parametrize("streams", ["null", "shared", "own", "per_thread"])
def test_threads_from_a_cold_cache_and_then_a_warm_one(on_gpu, streams, tmp_path, monkeypatch):
    from cupy.cuda import Stream

    if (on_gpu.backend, streams) == ("native", "own"):
        monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
        monkeypatch.setattr(gpu(), "_kernels", LoadedKernels())
    shared = Stream(non_blocking=True)
    fixed = {"null": Stream.null, "shared": shared, "per_thread": Stream.ptds}
    run_together(on_gpu, lambda: fixed.get(streams) or Stream(non_blocking=True), rounds=4)


def test_threads_keep_their_arguments_apart(native):
    """Arguments are packed in a few ways only, and the emulator runs one launch at a time."""
    run_together(native, contextlib.nullcontext, rounds=2, candidates=FAMILIES[1:12:3])


@pytest.mark.gpu
@pytest.mark.gpu_memory(2.5)
def test_a_scan_finishes_while_another_stream_fills_the_gpu():
    import cupy

    x = cupy.ones(2**24, "i8")
    ca.cumsum(x)
    with fill_gpu(), cupy.cuda.Stream(non_blocking=True):
        results = [ca.cumsum(x) for _ in range(10)]
        assert all(ca.all(result == cupy.arange(1, 2**24 + 1)) for result in results)


@pytest.mark.parametrize("function", ["sum", "var", "logcumsumexp"])
@pytest.mark.beyond_cupy
def test_a_call_runs_on_the_current_stream_and_does_not_wait(on_gpu, function):
    import cupy

    x, ones = cupy.zeros((64, 4096), "f4"), cupy.ones((64, 4096), "f4")
    released = threading.Event()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.cuda.Device().synchronize()
        on_gpu.call(getattr(ca, function), x, 1)
        stream.launch_host_func(released.wait, 20)
        x.data.copy_from_device_async(ones.data, x.nbytes, stream)
        result = on_gpu.call(getattr(ca, function), x, 1)
        was_pending = not stream.done
        released.set()
        np.testing.assert_allclose(result.get(), getattr(ca, function)(np.ones(x.shape), 1), 1e-6)
    assert was_pending
