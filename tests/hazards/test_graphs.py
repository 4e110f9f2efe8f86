"""Warm calls in a CUDA graph, replayed after the memory pool has been reused."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.families import FAMILIES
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


def test_nanargmax_says_why_it_cannot_be_captured():
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.array([1, np.nan, 2])
        stream.begin_capture()
        with pytest.raises(RuntimeError, match="waits on the host"):
            ca.nanargmax(x)
        stream.end_capture()
        assert ca.nanargmax(x) == 2
