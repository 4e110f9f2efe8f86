"""Dropped streams, threads that end, memory that is handed back, and calls within calls."""

import contextlib
import signal
import threading
import weakref

import numpy as np
import pytest

import cupyx_accel as ca
from tests.emulator import EmulatedStream

SIZES = (2**27, 2**22, 2**24, 2**18)


@pytest.fixture(params=["MemoryPool", "MemoryAsyncPool"])
def ones(request, own_pool):
    """An array of each size, and an allocator of that kind for all else."""
    import cupy

    arrays = [cupy.ones(size, "i4") for size in SIZES]
    for x in arrays:
        ca.sum(x), ca.cumsum(x, dtype="i4")
    cupy.cuda.Device().synchronize()
    before = cupy.cuda.get_allocator()
    pool = own_pool if request.param == "MemoryPool" else cupy.cuda.MemoryAsyncPool()
    cupy.cuda.set_allocator(pool.malloc)
    yield arrays
    cupy.cuda.Device().synchronize()
    cupy.cuda.set_allocator(before)


def in_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


@pytest.mark.gpu
@pytest.mark.gpu_memory
@pytest.mark.parametrize("way", ["dropped streams", "and threads", "per-thread streams"])
def test_work_outlives_its_stream(ones, way):
    import cupy

    sums, scans = [], [cupy.zeros_like(x) for x in ones]
    cupy.cuda.Device().synchronize()
    for turn in range(60):
        x, out = ones[turn % len(ones)], scans[turn % len(ones)]

        def work(x=x, out=out):
            with cupy.cuda.Stream.ptds if way == "per-thread streams" else cupy.cuda.Stream():
                sums.append(ca.sum(x))
                ca.cumsum(x, out=out)

        work() if way == "dropped streams" else in_a_thread(work)
    cupy.cuda.Device().synchronize()
    assert [total.item() for total in sums] == [*SIZES] * 15
    assert all((out == cupy.arange(1, out.size + 1, dtype="i4")).all() for out in scans)


def test_a_stream_is_held_until_it_is_idle_and_then_let_go(emulator):
    x = emulator.to_device(np.ones(70_000, "f4"))

    def use(stream):
        emulator.stream = stream
        assert emulator.to_host(ca.sum(x)) == 70_000
        return weakref.ref(stream)

    busy = use(EmulatedStream(10))
    busy().done = False
    for handle in range(11, 15):
        use(EmulatedStream(handle))
    assert busy() is not None
    busy().done = True
    use(EmulatedStream(15))
    assert busy() is None


@pytest.mark.gpu
def test_nothing_of_ours_pins_a_block_of_the_users_pool():
    import cupy

    pool, x = cupy.cuda.MemoryPool(), cupy.ones(2**22, "f4")

    def work():
        with cupy.cuda.using_allocator(pool.malloc), cupy.cuda.Stream() as stream:
            cupy.empty(2**28, "u1")  # its block goes back to the pool, to be split
            totals.append(ca.sum(x).item())
            stream.synchronize()
            pool.free_all_blocks()
            totals.append(pool.total_bytes())

    totals = []
    in_a_thread(work)
    assert totals == [2**22, 0]


@pytest.mark.gpu
@pytest.mark.parametrize("function", ["sum", "cumsum"])
def test_an_overridden_call_leaves_no_temporary_in_a_graph(function, each_route):
    import cupy

    values = np.arange(24_000.0).reshape(20, 30, 40)
    with cupy.cuda.Stream(non_blocking=True) as stream, ca.overrides():
        call = getattr(cupy.array(values).transpose(2, 1, 0), function)
        call(axis=1)
        stream.begin_capture()
        result = call(axis=1)
        graph = stream.end_capture()
        bystanders = [cupy.full(result.shape, 7.0) for _ in range(4)]
        graph.launch()
        assert all((each.get() == 7).all() for each in bystanders)
        np.testing.assert_array_equal(result.get(), getattr(values.T, function)(axis=1))


def test_a_call_between_filling_the_arguments_and_the_launch(emulator):
    x, y = (emulator.to_device(np.full(70_000, value, "f4")) for value in (1, 2))
    inner, launch = [], emulator.launch

    def interrupted(*arguments):
        if not inner:
            inner.append(None)
            inner[0] = ca.sum(y)
        launch(*arguments)

    emulator.launch = interrupted
    outer = ca.sum(x)
    assert [emulator.to_host(total) for total in (outer, *inner)] == [70_000, 140_000]


@contextlib.contextmanager
def interrupting(handler):
    """The timer is set anew after each call, so that a slow handler cannot starve the program."""

    def handle(*_):
        handler()
        if running:
            signal.setitimer(signal.ITIMER_REAL, 2e-4)

    running, before = True, signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 2e-4)
    try:
        yield
    finally:
        running = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.gpu
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_a_signal_handler_that_reduces(each_route):
    import cupy

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals go to the main thread")
    x, y = cupy.ones(50_000, "i8"), cupy.full(50_000, 2, "i8")
    outer, inner = cupy.zeros(5000, "i8"), []
    outer[0], outer[1] = ca.sum(x), ca.sum(y)  # compiles
    with interrupting(lambda: inner.append(ca.sum(y))):
        for place in range(outer.size):
            outer[place] = ca.sum(x)
    assert (outer == 50_000).all()
    assert set(cupy.stack(inner).tolist()) == {100_000}
