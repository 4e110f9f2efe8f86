"""Warm calls in a CUDA graph, replayed after the memory pool has been reused."""

import gc
import weakref

import numpy as np
import pytest

import cupyx_accel as ca
from tests.families import FAMILIES
from tests.machines import skip_unless_installed
from tests.reference import sample

pytestmark = pytest.mark.gpu


def assert_replays_right(call, x, inputs):
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        inputs = [cupy.array(values) for values in inputs]
        expected = []
        for values in inputs:
            x[...] = values
            expected.append(call().get().tobytes())
        assert expected[0] != expected[1]

        stream.begin_capture()
        result = call()
        graph = stream.end_capture()
        # Whatever the call returned to the pool now belongs to these.
        bystanders = [cupy.full(1 << size, 0x5A, "u1") for size in range(9, 23) for _ in range(2)]
        replayed = []
        for replay in range(100):
            x[...] = inputs[replay % 2]
            graph.launch()
            replayed.append(result.copy())
        assert [each.tobytes() for each in cupy.stack(replayed).get()] == expected * 50
        assert (cupy.concatenate(bystanders).get() == 0x5A).all()


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_native(family, each_route):
    import cupy

    x = cupy.empty(family.shape, family.dtype)
    assert_replays_right(lambda: family(x), x, [family.values(seed) for seed in (0, 1)])


def test_a_staged_out():
    import cupy

    x = cupy.empty((300, 300), "f4")
    inputs = [sample("sum", x.shape, "f4", seed) for seed in (0, 1)]
    assert_replays_right(lambda: ca.sum(x, 1, out=x[0]), x, inputs)


@pytest.mark.parametrize("activation", ["relu", "gelu_tanh"])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("rows", [1, 32])
def test_cublaslt(rows, dtype, activation):
    import cupy

    x, weights = cupy.empty((rows, 8192), dtype), cupy.array(sample("sum", (8192, 128), dtype) / 64)
    unaligned_bias = weights.reshape(-1)[1:129]
    cupy.cuda.Device().synchronize()
    with ca.accelerators("cublaslt", strict=True):
        assert_replays_right(
            lambda: ca.matmul(x, weights, bias=unaligned_bias, activation=activation),
            x,
            [sample("sum", x.shape, dtype, seed) for seed in (0, 1)],
        )


def test_relu_on_its_first_call(monkeypatch):
    import cupy

    monkeypatch.setattr("cupyx_accel._backends.cublaslt.algorithms.keeps_nan", {})
    with cupy.cuda.Stream(non_blocking=True) as stream, ca.accelerators("cublaslt", strict=True):
        x, weights = cupy.ones((64, 64), "f4"), cupy.ones((64, 64), "f4")
        stream.begin_capture()
        result = ca.matmul(x, weights, activation="relu")
        graph = stream.end_capture()
        x[0], x[1] = np.nan, -1
        graph.launch()
        for got in (result, ca.matmul(x, weights, activation="relu")):
            np.testing.assert_array_equal(got.get()[:3, 0], [np.nan, 0, 64])


# Each has a temporary of ours, or of CuPy's on our behalf.
LIBRARY_CALLS = {
    "cub_device-whole": lambda x, out: ca.sum(x),
    "cub_device-stages": lambda x, out: ca.mean(x.reshape(2, -1), 1),
    "cub_device-staged": lambda x, out: ca.sum(x, 1, out=out),
    "cub_device-scan": lambda x, out: ca.cumsum(x.view("i8")[:4]),
    "cub_device-staged_scan": lambda x, out: ca.cumsum(x.view("i8")[0], out=out.view("i8")),
    "cutensor-stages": lambda x, out: ca.sum(x, 1),
    "cutensor-staged": lambda x, out: ca.sum(x, 1, out=out),
    "default-whole": lambda x, out: ca.sum(x),
    "default-variance": lambda x, out: ca.var(x, 1, out=out),
    "default-cast": lambda x, out: ca.matmul(
        x.view("i2")[:16], x.view("i4").reshape(-1, 16)[:1024]
    ),
}


@pytest.mark.parametrize("name", LIBRARY_CALLS)
def test_libraries(name):
    import cupy

    backend = name.split("-")[0]
    skip_unless_installed(backend)
    x, out = cupy.empty((512, 512), "f4"), cupy.empty(512, "f4")
    inputs = [sample("sum", x.shape, "f4", seed) for seed in (0, 1)]
    with ca.accelerators(backend, strict=True):
        assert_replays_right(lambda: LIBRARY_CALLS[name](x, out), x, inputs)


@pytest.mark.parametrize("backend", ["native", "default"])
def test_an_override_that_returns_c_order(backend):
    import cupy

    x = cupy.empty((40, 50, 60), "f4")
    inputs = [sample("sum", x.shape, "f4", seed) for seed in (0, 1)]
    with ca.overrides(), ca.accelerators(backend, strict=True):
        assert_replays_right(lambda: x.transpose(2, 1, 0).sum(axis=1), x, inputs)


@pytest.mark.parametrize("backend", ["cub_device", "cutensor", "cublaslt", "cudnn", "default"])
def test_a_library_keeps_a_dropped_stream_alive(backend):
    import cupy

    skip_unless_installed(backend)
    x = cupy.ones((64, 64), "f2" if backend == "cudnn" else "f4")
    with cupy.cuda.Stream() as stream, ca.accelerators(backend, strict=True):
        ca.matmul(x, x) if backend in ("cublaslt", "cudnn") else ca.sum(x)
    reference = weakref.ref(stream)
    del stream
    gc.collect()
    assert reference() is not None


def test_nanargmax_says_why_it_cannot_be_captured():
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.array([1, np.nan, 2])
        stream.begin_capture()
        with pytest.raises(RuntimeError, match="waits on the host"):
            ca.nanargmax(x)
        stream.end_capture()
        assert ca.nanargmax(x) == 2
