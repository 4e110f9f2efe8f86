"""An overridden call raises only where stock CuPy does."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._runtime import streams
from tests.reports import table_of
from tests.test_overrides_against_stock import assert_same, compare, inputs, scipy

cupy = pytest.importorskip("cupy")


@pytest.mark.parametrize("axis", [range(1, 3), [1, 2], np.array([1, 2])], ids=repr)
def test_any_sequence_of_axes_for_a_median(native, axis):
    x = np.random.default_rng(0).normal(size=(3, 4, 5))
    with ca.overrides():
        got = native.get(cupy.median(native.array(x), axis=axis))
    np.testing.assert_array_equal(got, np.median(x, (1, 2)))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("median", ((0, 0),)),
        ("quantile", (0.5, {0})),
        ("percentile", (50, 7)),
        ("sum", (range(1),)),
    ],
)
def test_stock_gets_the_arguments_that_we_reject(emulator, monkeypatch, name, args):
    monkeypatch.setattr(cupy, name, lambda *args: "stock")
    with ca.overrides():
        assert getattr(cupy, name)(emulator.to_device(np.ones(3)), *args) == "stock"


WAITING = {
    "histogram": (10, (0, 1)),
    "bincount": (),
    "quantile": (np.linspace(0, 1, 9),),
}


@pytest.mark.parametrize("name", WAITING)
def test_stock_gets_what_we_cannot_capture(emulator, monkeypatch, name):
    x = emulator.to_device(np.arange(9))
    monkeypatch.setattr(cupy, name, lambda *args: "stock")
    emulator.stream.ptr, emulator.is_capturing = 7, lambda stream: True
    with ca.overrides(), counting_calls() as tally:
        assert getattr(cupy, name)(x, *WAITING[name]) == "stock"
    assert "cannot be captured" in table_of(tally)


CAPTURED = {
    "histogram": lambda a: cupy.histogram(a.x, 10, (0, 1))[0],
    "weighted histogram": lambda a: cupy.histogram(a.x, 10, (0, 1), weights=a.x)[0],
    "ndimage": lambda a: scipy("ndimage").mean(a.x, a.i, a.i[0, 0, :1]),
    "median": lambda a: cupy.median(a.v),
    "sums": lambda a: a.x.sum(0) + a.x.cumsum(0)[0] + cupy.nanvar(a.n, 0),
}


def replayed(call, pool):
    stream, expected = cupy.cuda.Stream(non_blocking=True), call()
    cupy.cuda.runtime.deviceSynchronize()
    with stream, cupy.cuda.using_allocator(pool.malloc):
        stream.begin_capture()
        result = call()
        stream.end_capture().launch()
        stream.synchronize()
    assert_same(result, expected)
    return result


@pytest.mark.gpu
@pytest.mark.parametrize("call", CAPTURED.values(), ids=CAPTURED)
def test_captures(call, own_pool):
    arrays = inputs()
    expected = call(arrays)
    with ca.overrides():
        assert_same(replayed(lambda: call(arrays), own_pool), expected)


ODD_ARGUMENTS = {
    "range of axes": lambda a: (a.x.sum(range(2)), cupy.nanmedian(a.n, range(1, 3))),
    "quantile over a range": lambda a: cupy.quantile(a.x, 0.5, range(1, 3)),
    "float32 q": lambda a: cupy.quantile(
        cupy.arange(101.0), np.linspace(0, 1, 11, dtype="f4"), method="higher"
    ),
    "float minlength": lambda a: cupy.bincount(a.i.ravel(), minlength=30.0),
    "falling indices": lambda a: cupy.add.reduceat(a.v, [3, 1]),
}


@pytest.mark.gpu
@pytest.mark.parametrize("call", ODD_ARGUMENTS.values(), ids=ODD_ARGUMENTS)
def test_odd_arguments(call):
    compare(lambda: call(inputs()))


@pytest.mark.gpu
def test_an_axis_given_twice():
    def outcome():
        try:
            return cupy.quantile(inputs().x, 0.5, (0, 0))
        except ValueError as error:  # from CuPy 14.3
            return str(error)

    compare(outcome)


class ForeignStream:
    def __init__(self, handle):
        self.handle = handle

    def __cuda_stream__(self):
        return 0, self.handle


def test_a_foreign_streams_handle_is_not_kept(emulator):
    own, emulator.stream = emulator.stream, cupy.cuda.Stream.from_external(ForeignStream(7))
    x = emulator.to_device(np.ones(100_000))
    assert emulator.to_host(ca.sum(x)) == 100_000
    assert streams.streams(0).lease().is_borrowed
    # Were it kept, this call would ask the driver whether its work is done.
    for emulator.stream in own, type(own)(8):
        assert emulator.to_host(ca.sum(x)) == 100_000


@pytest.mark.gpu
def test_a_foreign_stream_that_its_owner_destroys():
    runtime, x = cupy.cuda.runtime, cupy.ones(2**22)
    for _ in range(20):
        handle = runtime.streamCreate()
        with cupy.cuda.Stream.from_external(ForeignStream(handle)):
            assert streams.streams(0).lease().is_borrowed
            assert ca.sum(x).item() == 2**22
        runtime.streamDestroy(handle)
        with cupy.cuda.Stream():
            assert not streams.streams(0).lease().is_borrowed
            assert ca.sum(x).item() == 2**22
