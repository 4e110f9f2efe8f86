"""Past 2^31 and 2^32: checked by formula, since no reference fits."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.families import FAMILIES

pytestmark = pytest.mark.beyond_cupy

HUGE = 2**32 + 2**12


@pytest.mark.gpu_memory
def test_one_long_row(on_gpu):
    import cupy

    x = cupy.ones(HUGE + 1, "u1")
    x[-2] = 3
    assert on_gpu.call(ca.sum, x).item() == HUGE + 3
    assert on_gpu.call(ca.argmax, x).item() == HUGE - 1
    assert on_gpu.call(ca.argmax, x[::-1]).item() == 1
    assert on_gpu.call(ca.var, x).item() == pytest.approx(4 * HUGE / (HUGE + 1) ** 2, rel=1e-12)


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.gpu_memory
def test_floats_past_2_to_the_31(on_gpu, axis):
    import cupy

    x = cupy.ones((2**19 + 8, 2**12), "f4")
    x[-8:] = 2**16 + 2
    expected = [2 * (2**19 + 8) * 2**12, 2 * (2**19 + 8), (2**16 + 2) * 2**12][
        [None, 0, 1].index(axis)
    ]
    assert on_gpu.call(ca.sum, x, axis).reshape(-1)[-1].item() == pytest.approx(expected, rel=1e-6)


@pytest.mark.gpu_memory
def test_many_rows(on_gpu):
    import cupy

    x = cupy.ones((2**31 + 5, 3), "u1")
    x[-1, 1] = 2
    assert on_gpu.call(ca.sum, x, 0).tolist() == [2**31 + 5, 2**31 + 6, 2**31 + 5]
    assert on_gpu.call(ca.argmax, x, 0).tolist() == [0, 2**31 + 4, 0]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.gpu_memory
def test_many_outputs(on_gpu, axis):
    import cupy

    x = cupy.ones((2, HUGE) if axis == 0 else (HUGE, 2), "u1")
    x[-1, -1] = 9
    result = on_gpu.call(ca.max, x, axis)
    assert (result[-1].item(), ca.count_nonzero(result).item(), ca.sum(result).item()) == (
        9,
        HUGE,
        HUGE + 8,
    )


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((HUGE,), 0),
        ((HUGE // 4, 4), 0),
        ((HUGE // 256, 256), 1),
        ((256, HUGE // 256), 0),
        ((4, HUGE // 4), 0),
    ],
)
@pytest.mark.gpu_memory
def test_scans(on_gpu, shape, axis):
    import cupy

    result = on_gpu.call(ca.cumsum, cupy.ones(shape, "u1"), axis, "u1")
    period = min(shape[axis], 256)
    cycles = result.reshape(-1, period, result.strides[axis])
    expected = (np.arange(period) + 1) % 256
    assert [end.tolist() for end in ca.minmax(cycles, (0, 2))] == [expected.tolist()] * 2


@pytest.mark.gpu
@pytest.mark.gpu_memory
def test_a_product_with_many_outputs():
    import cupy

    a, b = cupy.ones((2**16 + 8, 8), "f2"), cupy.ones((8, 2**16), "f2")
    a[-1] = 2
    result = ca.matmul(a, b, bias=b[0], activation="relu")
    assert [end.item() for end in ca.minmax(result[:-1]) + ca.minmax(result[-1])] == [9, 9, 17, 17]


@pytest.mark.gpu_memory
def test_a_small_view_that_spans_more_than_4_gib(native):
    import cupy

    view = cupy.ndarray((3, 2**31 + 64), "u1")[:, -40:]
    values = np.arange(120, dtype="u1").reshape(3, 40)
    native.call(ca.max, native.array(values), (), out=view)
    for function, axis in [
        (ca.sum, None),
        (ca.sum, 0),
        (ca.argmax, 1),
        (ca.cumsum, 0),
        (ca.cumsum, 1),
    ]:
        np.testing.assert_array_equal(
            native.get(native.call(function, view[::-1], axis)), function(values[::-1], axis)
        )


@pytest.mark.gpu_memory
def test_an_initial_row_more_than_2_gib_before_the_scan(native):
    import cupy

    out = cupy.ndarray((2, 2**31 + 64), "u1")[:, :40]
    values = np.arange(1, 41, dtype="u1").reshape(1, 40)
    native.call(
        ca.cumulative_sum, native.array(values), axis=0, dtype="u1", out=out, include_initial=True
    )
    assert native.get(native.call(ca.max, out, ())).tolist() == [[0] * 40, *values.tolist()]


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_every_family_with_64_bit_indices(native, family, monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.common.parameters._MAX_FOR_32_BITS", 0)
    values = family.values()
    family.check(native.run(family, values), values)


@pytest.mark.parametrize("function", ["sum", "cumsum"])
def test_32_dimensions(machine, function):
    values = np.arange(2.0**12).reshape((2, 1, 2, 1, 2, 1, 1, 1) * 4)
    order = np.random.default_rng(0).permutation(32).tolist()
    axis = tuple(range(0, 32, 3)) if function == "sum" else None
    got = machine.call(getattr(ca, function), machine.array(values).transpose(order), axis)
    np.testing.assert_array_equal(
        machine.get(got), getattr(np, function)(values.transpose(order), axis), strict=True
    )
