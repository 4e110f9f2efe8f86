"""Sorts and partitions along an axis: NumPy's stable order, to the bit, in CuPy's layouts."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._kernels.order import tuning
from cupyx_accel._runtime import background
from tests.gpu_memory import peak_bytes
from tests.kernels.order import KINDS, values_of
from tests.stock_bench import assert_same


def awkward(shape, dtype, kind="normal"):
    """Ties, the ends of the dtype, both zeros, and NaNs of both signs with several payloads."""
    x, rng = values_of(kind, shape, dtype), np.random.default_rng(1)
    if x.dtype.kind == "b":
        return rng.random(shape) < 0.5
    info = np.finfo(dtype) if x.dtype.kind == "f" else np.iinfo(dtype)
    specials = [info.min, info.max, 0, 3]
    if x.dtype.kind == "f":
        nans = np.array([np.nan, -np.nan] * 2, dtype)
        nans.view(f"u{x.itemsize}")[2:] += 1
        tiny = info.smallest_subnormal
        specials += [-0.0, np.inf, -np.inf, tiny, -tiny, *nans]
    chosen = rng.random(shape) < 0.2
    x[chosen] = rng.choice(np.array(specials, dtype), chosen.sum())
    return x


def assert_same_bits(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def check_sorts(bench, x, axis):
    order = x.argsort(axis, "stable")
    with ca.overrides():
        bench.launches, placed = 0, bench.to_device(x)
        found = bench.cupy.sort(placed, axis), placed.argsort(axis)
        assert placed.sort(axis) is None
    assert bench.launches >= 3
    assert_same_bits(bench.to_host(found[1]), order)
    for values in found[0], placed:
        assert_same_bits(bench.to_host(values), np.take_along_axis(x, order, axis))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "i4", "f4", "u8", "f8"])
def test_dtypes(bench, dtype):
    check_sorts(bench, awkward((3, 100), dtype), 1)


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *[((700, 2), 1), ((31, 1100), 0), ((5, 33, 3), 1), ((1, 8192), 1), ((1000, 19), 0)],
        *[((2, 8193), 1), ((2, 20_001), 1), ((17_000, 2), 0)],
    ],
    ids=str,
)
def test_shapes(bench, shape, axis):
    check_sorts(bench, awkward(shape, "f4"), axis)


@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_long_slices_of_other_widths(bench, dtype):
    check_sorts(bench, awkward((1, 9001), dtype), 1)


@pytest.mark.parametrize("kind", ["sorted", "reversed", "constant", "mostly NaN"])
def test_merges_of_runs_that_do_not_interleave(bench, kind):
    check_sorts(bench, values_of(kind, (1, 20_001), "f4"), 1)


@pytest.mark.parametrize("axis", [0, 1])
def test_copies_are_made_of_some_slices_at_a_time(bench, monkeypatch, axis):
    monkeypatch.setattr(tuning, "MAX_COPIED_BYTES", 70_000)
    monkeypatch.setattr(tuning, "STRIP_BYTES", 8)
    x = awkward((3, 8200) if axis else (8200, 3), "f4")
    check_sorts(bench, x, axis)
    check_partitions(bench, x, 4000, axis)


@pytest.mark.parametrize(
    "line",
    [
        *("r = cp.sort(x.T)", "r = np.argsort(x[::-1, 1:], axis=0)", "r = x.argsort(1, 'stable')"),
        *("r = cp.sort(x, None)", "r = x.argsort(None)", "r = cp.sort(x[:, :1], 1)", "x.T.sort()"),
        *(
            "r = cp.sort(x, 3)",
            "r = x[:, :1].argsort(0)",
            "r = x[:1, :, :1].argsort(1)",
            "r = cp.sort(x, 1.0)",
            "r = x.sort(axis=np.int64(-2))",
        ),
    ],
)
def test_layouts_and_errors_are_stocks(bench, line):
    bench.check(line, x=values_of("normal", (5, 7, 9), "i4"))


def check_partitions(bench, x, kth, axis):
    with ca.overrides():
        placed = bench.to_device(x)
        found = [bench.cupy.partition(placed, kth, axis), placed.argpartition(kth, axis)]
        assert placed.partition(kth, axis) is None
    assert found[1].strides[axis] == 8
    values, positions = map(bench.to_host, found)
    expected = np.sort(x, axis)
    assert_same_bits(np.sort(positions, axis), np.indices(x.shape)[axis])
    for own in values, bench.to_host(placed), np.take_along_axis(x, positions, axis):
        bits = f"u{x.itemsize}"
        assert_same_bits(np.sort(own.view(bits), axis), np.sort(x.view(bits), axis))
        for rank in np.ravel(kth) % x.shape[axis]:
            first, pivot, _ = np.split(own, [rank, rank + 1], axis)
            np.testing.assert_array_equal(pivot, expected.take([rank], axis))
            np.testing.assert_array_equal(np.sort(first, axis), expected.take(range(rank), axis))


@pytest.mark.parametrize("kind", KINDS)
def test_partitions_of_any_data(bench, kind):
    for kth in 0, 1500, -1:
        check_partitions(bench, values_of(kind, (2, 3001), "f4"), kth, 1)


@pytest.mark.parametrize(
    ("dtype", "shape", "kth", "axis"),
    [
        *[("f4", (70_001,), 9, 0), ("f4", (2500, 3), -50, 0), ("i8", (2, 2100), 7, 1)],
        *[("f4", (100,), 0, 0), ("f4", (3, 100), 50, 1), ("f4", (1, 8192), (1, -4), 1)],
    ],
    ids=str,
)
def test_partitions(bench, dtype, shape, kth, axis):
    check_partitions(bench, awkward(shape, dtype), kth, axis)


@pytest.mark.parametrize("shape", [(100,), (3, 100), (2, 3001)], ids=str)
def test_a_partition_is_the_same_before_its_kernel_is_ready(bench, monkeypatch, shape):
    x, found = bench.to_device(awkward(shape, "f4")), []
    monkeypatch.setattr(background.Job, "obstacle", lambda job, saving: "" if found else "not yet")
    with ca.overrides():
        for _ in range(2):
            both = bench.cupy.partition(x, 40), x.argpartition(40)
            found.append([bench.described(each) for each in both])
    assert_same(*found)


def test_a_short_sort_of_one_axis_is_ours_if_no_nan_can_come_first(bench):
    check_sorts(bench, awkward((500,), "i4"), 0)
    with counting_calls() as tally:
        assert bench.check("r = x.argsort()", x=awkward((500,), "f8")) is None
    assert {row.accelerator for row in tally.calls() if row.function == "argsort"} == {"stock CuPy"}


def test_explain_names_the_kernels(bench):
    x = bench.to_device(np.zeros((2, 20_000), "f4"))
    with ca.overrides():
        assert "merging runs" in ca.explain(bench.cupy.sort, x).strategy
        assert "k best" in ca.explain(bench.cupy.argpartition, x, 3).strategy
        assert "radix sort" in ca.explain(bench.cupy.sort, x[0]).strategy


@pytest.mark.gpu
@pytest.mark.parametrize(
    "line", ["cp.sort(x)", "cp.sort(x.reshape(-1, 64), 0)", "x.argsort()", "x.argpartition(5000)"]
)
def test_scratch_is_at_most_stocks(monkeypatch, line):
    import cupy

    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    space = {"cp": cupy, "x": cupy.random.RandomState(0).rand(1000, 25_600, dtype="f4")}
    in_stock = peak_bytes(lambda: eval(line, space))
    with ca.overrides():
        assert peak_bytes(lambda: eval(line, space)) <= in_stock
