"""Every scan against NumPy: by dtype, by shape, by layout and by direction."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime.gpu import gpu
from tests.layouts import VIEWS
from tests.reference import SCANS, assert_right, sample


def check(machine, function, stored, axis, view=VIEWS["plain"]):
    held = machine.array(stored)
    got = machine.get(machine.call(getattr(ca, function), view(held), axis))
    assert_right(function, got, view(stored), axis)
    assert machine.get(held).tobytes() == stored.tobytes()


@pytest.mark.cover(1)
@pytest.mark.parametrize(("shape", "axis"), [((70, 301), None), ((301, 70), 0), ((7, 900), 0)])
@pytest.mark.parametrize("function", SCANS)
def test_every_function(machine, function, shape, axis):
    check(machine, function, sample(function, shape, "f4"), axis)


@pytest.mark.cover(1, small=0)
@pytest.mark.beyond_cupy
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        *(("cumsum", dtype) for dtype in ("?", "i1", "u2", "i4", "u8", "f2", "f8", "c8", "c16")),
        *(("cumprod", dtype) for dtype in ("i2", "i8", "c8")),
        *(("cummax", dtype) for dtype in ("?", "i1", "u8", "f2", "c16")),
        *(("logcumsumexp", dtype) for dtype in ("i4", "f2", "f8", "c8", "c16")),
    ],
)
@pytest.mark.parametrize("axis", [None, 0])
def test_dtypes(machine, function, dtype, axis):
    check(machine, function, sample(function, (3001, 24), dtype), axis)


@pytest.mark.cover(2, small=1)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 16, 33, 34, 65, 127, 260, 4096, 8448, 20_001])
@pytest.mark.parametrize(("function", "dtype"), [("cumsum", "i8"), ("logcumsumexp", "f4")])
def test_widths(machine, function, dtype, width, axis):
    check(machine, function, sample(function, (60_003 // width + 1, width), dtype), axis)


@pytest.mark.cover(1)
@pytest.mark.parametrize("width", [96, 2051])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_the_narrowest_and_widest_strips(native, dtype, width):
    check(native, "cummax", sample("cummax", (600, width), dtype), 0)


@pytest.mark.cover(1)
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("view", VIEWS)
def test_views(machine, view, axis):
    check(machine, "cumsum", sample("cumsum", (14, 160, 20), "i8"), axis, VIEWS[view])


@pytest.mark.parametrize("shape", [(400_003,), (5, 90_001), (9001, 70), (3, 7001, 12)])
@pytest.mark.parametrize("radix", [2, 4])
def test_a_deep_tree_of_tiles(native, shape, radix, monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MAX_RADIX", radix)
    check(native, "cumsum", sample("cumsum", shape, "i8"), int(np.argmax(shape)))


@pytest.mark.cover(2)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("level", [0, -1e4, -np.inf, np.inf])
def test_a_sudden_change_well_into_a_log_scan(native, each_walk, level, exclusive, dtype):
    changes = [-np.inf, -200, 3, 7, 8, 80, 90, 800, 1e30, np.inf, np.nan]
    x = np.full((len(changes), 3000), level, dtype)
    x[:, 2000] = np.add(changes, level if np.isfinite(level) else 0)
    got = native.run(ca.logcumsumexp, x, 1, exclusive=exclusive)
    with np.errstate(invalid="ignore"):
        expected = np.logaddexp.accumulate(x.astype(np.longdouble), 1).astype(dtype)
    if exclusive:
        got, expected = got[:, 1:], expected[:, :-1]
    np.testing.assert_allclose(got, expected, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(900, 67, 1), (300, 67, 3), (9, 211, 32)])
def test_a_log_scan_restarts_at_every_place_in_a_run(native, each_walk, shape):
    check(native, "logcumsumexp", sample("logcumsumexp", shape, "f4"), 1)


@pytest.mark.cover(2)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(("shape", "axis"), [((9, 2000), 1), ((2000, 9), 0), ((5, 900), 0)])
def test_reverse_and_exclusive(machine, shape, axis, exclusive, reverse):
    x = sample("cumsum", shape, "i8")
    forwards = np.flip(x, axis) if reverse else x
    expected = np.cumsum(forwards, axis) - forwards * exclusive
    got = machine.run(ca.cumsum, x, axis, reverse=reverse, exclusive=exclusive)
    np.testing.assert_array_equal(got, np.flip(expected, axis) if reverse else expected)


@pytest.mark.parametrize("length", [8191, 8192, 8193])
def test_a_gap_between_rows_at_the_end_of_a_tile(native, length):
    values = sample("cummax", (2, length + 3), "i4")
    got = native.call(ca.cumsum, native.array(values)[:, :length], dtype="i4")
    np.testing.assert_array_equal(native.get(got), values[:, :length].cumsum(dtype="i4"))


def test_reverse_of_a_flattened_view(ours):
    x = sample("cumsum", (30, 40), "i8")
    got = ours.get(ours.call(ca.cumsum, ours.array(x).T, reverse=True))
    np.testing.assert_array_equal(got, np.cumsum(x.T.ravel()[::-1])[::-1])


@pytest.mark.cover(0, small=1)
@pytest.mark.parametrize(
    ("function", "dtype", "identity"),
    [
        ("cumsum", "f4", 0),
        ("cumprod", "f4", 1),
        ("cummin", "f2", np.inf),
        ("cummax", "f4", -np.inf),
        ("cummin", "u1", 255),
        ("cummax", "i2", -32768),
        ("cummin", "i8", 2**63 - 1),
        ("cummin", "?", True),
        ("logcumsumexp", "f4", -np.inf),
        ("logcumsumexp", "c8", -np.inf),
    ],
)
def test_an_exclusive_scan_starts_from_the_identity(ours, function, dtype, identity):
    got = ours.run(getattr(ca, function), np.zeros(2, dtype), exclusive=True)
    assert got.tolist() == [identity, 0]


@pytest.mark.cover(small=0)
@pytest.mark.parametrize(
    ("shape", "axis"), [((5000,), None), ((7, 900), 0), ((7, 900), 1), ((3, 0), 1)]
)
@pytest.mark.parametrize(("function", "initial"), [("sum", 0), ("prod", 1)])
def test_include_initial(machine, function, initial, shape, axis):
    x = sample(function, shape, "i8")
    got = machine.run(getattr(ca, f"cumulative_{function}"), x, axis=axis, include_initial=True)
    expected = np.insert(getattr(np, f"cum{function}")(x, axis), 0, initial, axis)
    np.testing.assert_array_equal(got, expected, strict=True)


def test_cumulative_sum_needs_an_axis_for_several_dimensions(ours):
    with pytest.raises(ValueError, match="axis is required"):
        ours.run(ca.cumulative_sum, np.ones((2, 2)))


@pytest.mark.parametrize(
    ("shape", "axis"), [((), None), ((), 0), ((0,), 0), ((0, 3), 0), ((0, 3), 1)]
)
def test_scalars_and_empty_arrays(ours, shape, axis):
    check(ours, "cumsum", np.full(shape, 2, "f4"), axis)


def test_zero_strides(ours):
    x = ours.broadcast_to(ours.array([[1, 2, 3]], "i8"), (4000, 3))
    expected = np.arange(1, 4001)[:, None] * [1, 2, 3]
    np.testing.assert_array_equal(ours.get(ours.call(ca.cumsum, x, 0)), expected)


@pytest.mark.parametrize("total", [0, -1])
def test_no_total_can_pass_for_not_ready(machine, total):
    x = np.zeros(60_000, "i8")
    x[0] = total
    assert (machine.run(ca.cumsum, x) == total).all()


@pytest.mark.cover(small=0)
@pytest.mark.beyond_cupy
@pytest.mark.parametrize(("shape", "axis"), [((30_000,), 0), ((3000, 9), 0), ((5, 900), 0)])
@pytest.mark.parametrize("reverse", [False, True])
def test_in_place(machine, shape, axis, reverse):
    x = sample("cumsum", shape, "i8")
    held = machine.array(x)
    assert machine.call(ca.cumsum, held, axis, out=held, reverse=reverse) is held
    np.testing.assert_array_equal(machine.get(held), ca.cumsum(x, axis, reverse=reverse))


@pytest.mark.parametrize("shape", [(17, 129), (32, 255), (100, 201), (132, 131)])
@pytest.mark.parametrize("dtype", ["u1", "f2"])
def test_small_arrays_of_narrow_elements_on_a_large_gpu(native, dtype, shape, monkeypatch):
    monkeypatch.setattr(gpu(), "multiprocessors", 132, raising=False)
    check(native, "cummax", sample("cummax", shape, dtype), 0)


@pytest.mark.cover(1, small=1)
@pytest.mark.parametrize(
    ("shape", "axis"), [((40_003,), 0), ((300, 109), 1), ((2500, 12), 0), ((15, 900), 0)]
)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("function", ["cumsum", "nancumsum"])
def test_a_sum_is_negative_zero_until_another_term_comes(ours, function, dtype, shape, axis):
    x = -np.zeros(shape, dtype)
    slices = np.moveaxis(x, axis, -1).reshape(-1, shape[axis])
    places = np.random.default_rng(0).integers(0, shape[axis], len(slices))
    slices[np.arange(len(slices)), places] = np.nan if function == "nancumsum" else 0
    got, expected = ours.run(getattr(ca, function), x, axis), getattr(np, function)(x, axis)
    assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("option", ["exclusive", "include_initial"])
def test_a_sum_of_nothing_is_positive_zero(ours, option):
    scan = ca.cumsum if option == "exclusive" else ca.cumulative_sum
    assert not np.signbit(ours.run(scan, -np.zeros(3), **{option: True})[0])


def weights(shape, dtype):
    """Non-negative values of many sizes, with zeros singly and in stretches of any length."""
    generator = np.random.default_rng(0)
    x = generator.random(shape) ** 8 * (generator.random(shape) < 0.7)
    for axis, extent in enumerate(shape):
        for start in generator.integers(0, extent, 4):
            np.moveaxis(x, axis, 0)[start : start + int((extent / 4) ** generator.random())] = 0
    return (x / 4).astype(dtype)


def assert_is_a_distribution(sums, x, axis):
    steps = np.diff(sums.astype("f8"), axis=axis, prepend=0)
    assert steps.min() >= 0
    assert not steps[x == 0].any()


@pytest.mark.cover(small=1)
@pytest.mark.beyond_cupy
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((200_003,), 0),
        ((5, 20_011), 1),
        ((700, 109), 1),
        ((20_000, 3), 0),
        ((3, 3001, 12), 1),
        ((2500, 70), 0),
        ((15, 900), 0),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_sum_of_weights_never_falls_and_rests_at_zeros(machine, dtype, shape, axis):
    x = weights(shape, dtype)
    got = machine.run(ca.cumsum, x, axis)
    assert_is_a_distribution(got, x, axis)
    assert_right("cumsum", got, x, axis)


@pytest.mark.parametrize("shape", [(150_001,), (3000, 33)])
def test_nor_does_it_fall_in_a_deep_tree(native, shape, monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MAX_NESTED_RADIX", 2)
    x = weights(shape, "f4")
    assert_is_a_distribution(native.run(ca.cumsum, x, 0), x, 0)


@pytest.mark.cover(small=0)
@pytest.mark.parametrize("dtype", ["f2", "f4", "bfloat16"])
def test_nor_backwards_and_exclusive_among_nans(ours, dtype):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    x = weights((60_000,), dtype)
    with_nans = x.copy()
    with_nans[np.flatnonzero(x == 0)[::2]] = np.nan
    got = ours.run(ca.nancumsum, with_nans, reverse=True, exclusive=True)
    assert got[-1] == 0
    assert_is_a_distribution(got[-2::-1], x[:0:-1], 0)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(2**26 + 5, 1), (2**21, 17), (9001, 4099)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.gpu_memory(2.5)
def test_nor_in_a_large_array(dtype, shape):
    import cupy

    generator = cupy.random.RandomState(0)
    x = generator.random_sample(shape, dtype) * (generator.random_sample(shape, dtype) < 0.5)
    got = ca.cumsum(x, 0)
    assert (got[1:] >= got[:-1]).all()
    assert ((got[1:] == got[:-1]) | (x[1:] > 0)).all()
    np.testing.assert_allclose(got[-1].get(), ca.sum(x, 0).get(), 2e-6 if dtype == "f4" else 1e-13)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("offset", [0, -28])
def test_a_log_scan_falls_only_on_the_device_and_by_rounding(ours, offset, dtype):
    x = (20 * np.sin(np.arange(10**5)) + offset).astype(dtype)
    got = ours.run(ca.logcumsumexp, x)
    scale = 1 + abs(got) + abs(np.maximum.accumulate(x))
    allowed = 0 if ours.is_host else 4 * np.finfo(dtype).eps * scale
    assert (np.maximum.accumulate(got) - got <= allowed).all()


@pytest.mark.parametrize("shape", [(30_000,), (3000, 7)])
@pytest.mark.parametrize("chunks", [701, 4096])
def test_nor_do_they_fall_across_chunks(shape, chunks):
    da = pytest.importorskip("dask.array")
    x = weights(shape, "f8")
    assert_is_a_distribution(ca.cumsum(da.from_array(x, chunks), 0).compute(), x, 0)
    x = 20 * np.sin(np.arange(x.size)).reshape(shape)
    assert np.diff(ca.logcumsumexp(da.from_array(x, chunks), 0).compute(), axis=0).min() >= 0


def test_small_scans_of_any_shape(native_small):
    values = sample("cumsum", (2100, 9), "i8")
    x = native_small.array(values)
    for n in (1, 2, 8, 9, 64, 65, 1000, 2048, 2049):
        for crop in (np.s_[:n], np.s_[n::-1, 2:3], np.s_[:n:2, ::-2]):
            assert_right("cumsum", native_small.get(ca.cumsum(x[crop], 0)), values[crop], 0)
    got = ca.cumsum(x.T, 0)
    assert got.flags.f_contiguous
    assert_right("cumsum", native_small.get(got), values.T, 0)
