"""Every reduction against NumPy: by dtype, by shape and by layout."""

import itertools

import numpy as np
import pytest

import cupyx_accel as ca
from tests.layouts import VIEWS
from tests.reference import REDUCTIONS, assert_right, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def check(machine, function, stored, axis, view=VIEWS["plain"], **options):
    held = machine.array(stored)
    got = machine.get(machine.call(getattr(ca, function), view(held), axis=axis, **options))
    assert_right(function, got, view(stored), axis, **options)
    assert machine.get(held).tobytes() == stored.tobytes()


@pytest.mark.cover(1)
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("function", REDUCTIONS)
def test_every_function(machine, function, axis):
    check(machine, function, sample(function, (67, 301), "f4"), axis)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("function", ["any", "all"])
def test_the_samples_of_a_truth_give_both_answers(function, axis):
    assert set(getattr(np, function)(sample(function, (67, 301), "f4"), axis)) == {False, True}


@pytest.mark.parametrize("dtype", ["?", "f4"])
@pytest.mark.parametrize("function", ["any", "all"])
def test_one_element_decides_a_truth(machine, function, dtype):
    usual = np.full(20_167, function == "all", dtype)
    check(machine, function, usual, None)
    for place in (0, 9001, -1):
        x = usual.copy()
        x[place] = function == "any"
        check(machine, function, x, None)


@pytest.mark.cover(1, small=0)
@pytest.mark.beyond_cupy
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", DTYPES)
def test_sum_of_every_dtype(machine, dtype, axis):
    check(machine, "sum", sample("sum", (150, 164), dtype), axis)


@pytest.mark.cover(2, small=1)
@pytest.mark.beyond_cupy
@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c8"])
@pytest.mark.parametrize("function", ["prod", "min", "argmax", "mean", "var", "any", "logsumexp"])
def test_operator_and_dtype(machine, function, dtype, axis):
    check(machine, function, sample(function, (9, 403), dtype), axis)


@pytest.mark.cover(small=0)
@pytest.mark.beyond_cupy
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        *(("ptp", dtype) for dtype in ("i1", "u8", "f2", "c16")),
        *(("max", dtype) for dtype in ("u1", "u4", "c16")),
        *(("std", dtype) for dtype in ("u1", "i2", "i4", "c16")),
        *((function, "c16") for function in ("nanmax", "nanargmin", "nanmean", "nanvar")),
        *(("count_nonzero", dtype) for dtype in ("?", "c8")),
        ("all", "?"),
        ("mean", "u4"),
        ("nanvar", "i2"),
        ("logsumexp", "c16"),
    ],
)
def test_operator_and_dtype_down_columns(machine, function, dtype):
    check(machine, function, sample(function, (403, 10), dtype), 0)


@pytest.mark.cover(2, small=1)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 6, 7, 8, 9, 16, 33, 63, 65, 127, 260, 1025, 9001])
@pytest.mark.parametrize("function", ["sum", "argmin", "var"])
def test_widths(machine, function, width, axis):
    check(machine, function, sample(function, (40_003 // width + 1, width), "f4"), axis)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 1), (0, 2), (2, 1), ()])
@pytest.mark.parametrize("view", VIEWS)
def test_sum_of_views(machine, view, axis):
    check(machine, "sum", sample("sum", (14, 23, 52), "f4"), axis, VIEWS[view])


@pytest.mark.parametrize("axis", [None, 0, 2])
@pytest.mark.parametrize("view", VIEWS)
def test_the_first_tie_wins_in_any_memory_order(machine, view, axis):
    stored = np.random.default_rng(1).integers(0, 3, (14, 23, 52), np.int32)
    check(machine, "argmax", stored, axis, VIEWS[view])


@pytest.mark.parametrize("axes", [c for n in (2, 3) for c in itertools.combinations(range(4), n)])
def test_interleaved_axes(machine, axes):
    check(machine, "sum", sample("sum", (6, 4, 37, 4), "f8"), axes, keepdims=True)


@pytest.mark.cover(2)
@pytest.mark.parametrize("axes", [(1, 2), (0, 2)])
@pytest.mark.parametrize("length", [3, 5, 14, 79, 81, 203])
@pytest.mark.parametrize("dtype", ["u1", "i4"])
def test_segments_with_gaps(native, dtype, length, axes):
    stored = sample("sum", (7, 30_000 // length, length + 2), dtype)
    check(native, "sum", stored, axes, VIEWS["cropped"])


@pytest.mark.parametrize("shape", [(3, 700, 3), (5, 40, 30, 3), (2, 2000, 6)])
def test_channels_of_images(machine, shape):
    pixels = sample("mean", shape, "u1")
    check(machine, "mean", pixels, tuple(range(len(shape) - 1)))
    check(machine, "mean", pixels, 1)


@pytest.mark.parametrize(("shape", "axis"), [((1_200_001,), None), ((70_001, 128), 0)])
def test_splits_merged_in_several_levels(native, shape, axis, monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MERGE_LOADS", 2)
    check(native, "sum", sample("sum", shape, "i4"), axis)


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("stored_shape", [(300, 1), (1, 70), (1, 1)])
def test_zero_strides(machine, stored_shape, axis):
    stored = sample("sum", stored_shape, "f4")
    x = machine.broadcast_to(machine.array(stored), (300, 70))
    got = machine.get(machine.call(ca.sum, x, axis))
    assert_right("sum", got, np.broadcast_to(stored, (300, 70)), axis)


@pytest.mark.cover(2, small=0)
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0)])
@pytest.mark.parametrize("function", ["sum", "prod", "mean", "var", "all"])
def test_empty_arrays(machine, function, shape, axis):
    check(machine, function, np.empty(shape, "f4"), axis)


@pytest.mark.parametrize("function", ["sum", "max", "argmax", "var"])
def test_zero_dimensions(machine, function):
    check(machine, function, np.array(2.5, "f4"), None)


@pytest.mark.parametrize("axis", [None, 0, ()])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_one_element_with_a_stride_of_100_bytes(machine, dtype, axis):
    held = machine.array([7.5, 1, 2], dtype)
    if machine.is_host:
        x = np.lib.stride_tricks.as_strided(held, (1,), (100,))
    else:
        x = type(held)((1,), dtype, held.data, (100,))
    assert machine.get(machine.call(ca.sum, x, axis)).tolist() == ([7.5] if axis == () else 7.5)


@pytest.mark.cover(1, small=0)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_pairs_are_plain_tuples(machine, axis):
    x = sample("mean", (67, 301), "f4")
    low, high = pair = machine.run(ca.minmax, x, axis)
    mean, variance = machine.run(ca.meanvar, x, axis, ddof=1, keepdims=True)
    assert type(pair) is tuple
    assert_right("min", low, x, axis)
    assert_right("max", high, x, axis)
    assert_right("mean", mean, x, axis, keepdims=True)
    assert_right("var", variance, x, axis, ddof=1, keepdims=True)


@pytest.mark.cover(small=0)
@pytest.mark.parametrize("dtype", ["u1", "i4", "c8"])
def test_pairs_of_other_dtypes(ours, dtype):
    x = sample("mean", (300, 12), dtype)
    results = ours.run(ca.minmax, x, 0) + ours.run(ca.meanvar, x, 0)
    for function, got in zip(("min", "max", "mean", "var"), results, strict=True):
        assert_right(function, got, x, 0)


@pytest.mark.cover(small=0)
@pytest.mark.parametrize("function", ["sum", "max", "argmin", "std", "logsumexp", "cumsum"])
def test_bfloat16_is_float32_rounded_once(ours, function):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = sample(function, (5, 3000), "f4").astype(bfloat16)
    got = ours.run(getattr(ca, function), x, axis=1)
    wide = getattr(ca, function)(x.astype("f8"), axis=1)
    assert got.dtype == (np.intp if function == "argmin" else bfloat16)
    np.testing.assert_allclose(
        got.astype("f8"), wide, rtol=2**-8 * (function != "argmin"), atol=1e-4
    )


def test_results_keep_the_memory_order_of_the_input(ours):
    x = ours.array(np.ones((4, 5, 6), "f4")).T
    assert ours.call(ca.sum, x, axis=1).flags.f_contiguous
    assert ours.call(ca.cumsum, x, axis=1).flags.f_contiguous


def test_a_list_gives_a_numpy_scalar():
    total = ca.sum([[1, 2], [3, 4]])
    assert (type(total), total) == (np.int64, 10)


@pytest.mark.parametrize(("function", "axis"), [("sum", None), ("argmax", 1), ("var", (1, 2))])
def test_our_side_of_the_cub_block_kernel(emulator, function, axis):
    x = sample(function, (3, 9001) if function == "argmax" else (3, 70, 301), "f4")
    with ca.accelerators("cub_block", strict=True):
        got = getattr(ca, function)(emulator.to_device(x), axis)
    assert_right(function, emulator.to_host(got), x, axis)


@pytest.mark.parametrize("function", [ca.max, ca.sum, ca.cummax])
def test_long_long_leaves_no_trace_in_later_results(ours, function):
    for code in "ql":
        assert ours.run(function, np.ones((3, 11), code), 1).dtype.type is np.int64
