"""Moving windows, each against the reduction of that window alone."""

import math

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._api.bind_windows import bind_push, bind_recurrence, bind_window
from tests.chunked import chunks_for
from tests.layouts import VIEWS
from tests.reference import assert_right, sample
from tests.unbacked import launches_of, unbacked

inf, nan = math.inf, math.nan
FUNCTIONS = ["move_sum", "move_mean", "move_min", "move_max", "move_var", "move_std"]
# The elements that the reference may read for one check.
MAX_CHECKED = 400_000


def values_for(shape, dtype, min_count):
    """With NaNs, but so few that most windows have results."""
    x = sample("sum" if min_count is None else "nansum", shape, dtype)
    if x.dtype.kind == "f" and x.size:
        x.flat[x.size // 3] = nan
    return x


def assert_windows(function, got, x, window, min_count=None, axis=-1, **options):
    """Checks every place for NaN, and all the others or a sample of them for their values."""
    x = np.moveaxis(x if x.dtype.kind == "f" else x.astype("f8"), axis, -1)
    got = np.moveaxis(got, axis, -1)
    assert (got.shape, got.dtype) == (x.shape, x.dtype)
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(window, 0)], constant_values=nan)
    counts = np.cumsum(~np.isnan(padded), -1)
    enough = counts[..., window:] - counts[..., :-window] >= (min_count or window)
    assert np.isnan(got[~enough]).all()

    places = np.random.default_rng(0).permutation(np.argwhere(enough))
    places = tuple(places[: max(MAX_CHECKED // window, 40)].T)
    each = np.lib.stride_tricks.sliding_window_view(padded[..., 1:], window, -1)
    assert_right(function.replace("move_", "nan"), got[places], each[places], 1, **options)


def check(machine, function, dtype, shape, axis, window, min_count=None, view="plain"):
    """Returns the strategy."""
    stored = values_for(shape, dtype, min_count)
    call = getattr(ca, function), VIEWS[view](machine.array(stored)), window, min_count, axis
    got = machine.get(machine.call(*call))
    assert_windows(function, got, VIEWS[view](stored), window, min_count, axis)
    return ca.explain(*call).strategy


@pytest.mark.parametrize(
    ("strategy", "case"),
    [
        ("runs of 1", ("move_var", "f4", (50, 41), 1, 1)),
        ("runs of 2", ("move_mean", "f4", (20_001,), 0, 2, None, "offset")),
        ("runs of 3", ("move_std", "f8", (900, 32), 1, 5, 2)),
        ("runs of 8", ("move_sum", "f2", (200, 600), 0, 13, 1)),
        ("by 101", ("move_sum", "f2", (401, 103), 0, 13, 1, "cropped")),
        ("gap", ("move_sum", "f2", (1500, 131), 0, 901, 1, "upside_down")),
        ("runs of 16", ("move_min", "f4", (3, 301, 67), 1, 30, None, "cropped")),
        ("runs of 15", ("move_std", "f4", (7, 3001), 1, 20, 1, "mirrored")),
        ("runs of 15", ("move_mean", "u1", (4001, 3), 0, 40)),
        ("after 7 spans", ("move_max", "f4", (5, 4001), 1, 250)),
        ("after 19 spans", ("move_var", "f4", (30, 1001), 1, 300, 1)),
        ("after 11 spans", ("move_mean", "f4", (700, 70), 0, 181, 90, "upside_down")),
        ("after 199 spans", ("move_std", "f4", (2, 20_001), 1, 3001, 5, "offset")),
        ("spans", ("move_sum", "i8", (2, 12_000), 1, 1000, None, "stepped")),
        ("by 16", ("move_mean", "f4", (1500, 64), 0, 400, 1)),
        ("gap of 1 tiles", ("move_mean", "f4", (30_000,), 0, 11_001, 1)),
        ("gap", ("move_var", "f4", (60_001,), 0, 30_011, 1)),
        ("gap", ("move_std", "f8", (2, 3001, 17), 1, 3001, 100)),
        ("gap", ("move_max", "f2", (3, 50_001), 1, 40_000, 1, "offset")),
    ],
    ids=str,
)
def test_each_path_of_the_kernel(native, strategy, case):
    assert strategy in check(native, *case)


@pytest.mark.parametrize(("shape", "window"), [((200_001,), 150_000), ((6001, 33), 4100)])
def test_a_deep_tree_of_tiles_misses_none_and_counts_none_twice(native, monkeypatch, shape, window):
    monkeypatch.setattr("cupyx_accel._kernels.window.tuning.MAX_RADIX", 2)
    x = np.random.default_rng(0).integers(1, 9, shape).astype("f4")
    sums = np.cumsum(x, 0)
    sums[window:] -= sums[:-window].copy()
    np.testing.assert_array_equal(native.run(ca.move_sum, x, window, 1, 0), sums)


@pytest.mark.parametrize("least_size", [0, 2**27])
def test_a_short_window_with_and_without_a_kernel_of_its_own(native, monkeypatch, least_size):
    monkeypatch.setattr("cupyx_accel._kernels.window.tuning.MIN_COMPILED_SIZE", least_size)
    check(native, "move_std", "f4", (7, 3001), 1, 7, None)


def test_strips_that_leave_their_last_panel_short(native, monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.window.tuning.PANEL_L2_SHARE", 0)
    monkeypatch.setattr("cupyx_accel._kernels.window.tuning.MIN_PANEL_BYTES", 256)
    # Three strips in panels of two.
    assert "by 24" in check(native, "move_mean", "f4", (700, 70), 0, 181, 90, "upside_down")


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_dtype(unemulated, function, dtype):
    check(unemulated, function, dtype, (150, 70), 0, 50, 20)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("window", [1, 2, 7, 11, 16, 31, 32, 93, 300, 3001, 20_000])
@pytest.mark.parametrize(("function", "min_count"), [("move_mean", None), ("move_std", 1)])
def test_each_length_of_window(unemulated, function, min_count, window, axis):
    shape = (20_000, 9) if axis == 0 else (4, 30_011)
    check(unemulated, function, "f4", shape, axis, window, min_count)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("axis", [0, -2, -1])
def test_each_view(unemulated, view, axis):
    check(unemulated, "move_sum", "f4", (19, 20, 50), axis, 16, 3, view)


def test_bfloat16_keeps_its_dtype(anywhere):
    dtype = pytest.importorskip("ml_dtypes").bfloat16
    got = anywhere.run(ca.move_mean, np.array([1, 3, nan, 8], dtype), 2, 1)
    assert (got.dtype, got.tolist()) == (dtype, [1, 2, 3, 8])


def test_a_result_follows_the_memory_order(anywhere):
    x = anywhere.array(np.ones((4, 6), "f4"))
    assert anywhere.call(ca.move_sum, x, 2, axis=0).flags.c_contiguous
    assert anywhere.call(ca.move_sum, x.T, 2, axis=1).flags.f_contiguous


@pytest.mark.parametrize("shape", [(0, 5), (3, 5, 0)])
def test_an_empty_array(anywhere, shape):
    assert anywhere.run(ca.move_sum, np.ones(shape, "f4"), 2, axis=1).shape == shape


@pytest.mark.cover(2)
@pytest.mark.parametrize("intruder", [1e17, inf])
@pytest.mark.parametrize("window", [20, 300, 30_011])
@pytest.mark.parametrize("function", ["move_sum", "move_var"])
def test_a_value_that_has_left_the_window_leaves_no_trace(anywhere, function, window, intruder):
    x = sample("sum", 70_001, "f4")
    before = anywhere.run(getattr(ca, function), x, window, 1)
    x[1234] = intruder
    after = anywhere.run(getattr(ca, function), x, window, 1)
    changed = np.flatnonzero(before != after)
    np.testing.assert_array_equal(changed, np.arange(1234, 1234 + window))


@pytest.mark.parametrize("window", [20, 300, 30_011])
def test_a_variance_is_exact_for_constants_and_ignores_an_offset(anywhere, window):
    x = np.full(70_001, 0.1, "f4")
    x[::7] = nan
    assert not anywhere.run(ca.move_var, x, window, 1)[1:].any()
    x += sample("sum", x.shape, "f4") + 1e6
    assert_windows("move_var", anywhere.run(ca.move_var, x, window, 1), x, window, 1)


@pytest.mark.parametrize("window", [5, 700])
def test_a_variance_whose_squares_underflow_is_not_negative(anywhere, window):
    """Each row has a scale of its own, from where no square is left to where all are."""
    x = (sample("var", (40, 2000), "f8") * np.logspace(-24, -21, 40)[:, None]).astype("f4")
    variances = anywhere.run(ca.move_var, x, window)[:, window - 1 :]
    assert not np.signbit(variances).any()
    assert (anywhere.run(ca.move_std, x, window)[:, window - 1 :] >= 0).all()


def test_a_lone_outlier_between_nans_is_no_centre_for_a_variance(anywhere):
    x = sample("sum", (200, 299), "f4")
    x[:, 25:] = nan
    x[:, 160] = 1000
    x = x.reshape(-1)
    each = np.lib.stride_tricks.sliding_window_view(x.astype("f8"), 299)[::3]
    got = anywhere.run(ca.move_var, x, 299, 1)[298::3]
    np.testing.assert_allclose(got, np.nanvar(each, 1), rtol=16 * np.finfo("f4").eps)


def test_the_mean_of_equal_whole_numbers_is_exact(anywhere):
    x = np.repeat(np.arange(1, 200, dtype="f4")[:, None], 100, 1)
    np.testing.assert_array_equal(anywhere.run(ca.move_mean, x, 41, 1), x)


@pytest.mark.parametrize(
    ("function", "x", "arguments", "expected"),
    [
        (ca.move_mean, [1, inf, -inf, 2, 4], (2,), [nan, inf, nan, -inf, 3]),
        (ca.move_max, [-inf, nan, nan, 3], (2, 1), [-inf, -inf, nan, 3]),
        (ca.move_var, [1, 3, nan, inf, 5], (2, 1), [0, 1, 0, nan, nan]),
        (ca.move_var, [1, 3, nan, 4, 8], (2, 1, 0, 1), [nan, 2, nan, nan, 8]),
        (ca.move_var, [1e30, -1e30, -1e30], (2, 1), [0, inf, 0]),
        (ca.move_mean, [2.0**-140, 3 * 2.0**-140], (2,), [nan, 2.0**-139]),
    ],
)
def test_special_values(anywhere, function, x, arguments, expected):
    np.testing.assert_array_equal(anywhere.run(function, np.array(x, "f4"), *arguments), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ca.move_sum(x, 0), ValueError, "window must be from 1 to 3"),
        (lambda x: ca.move_sum(x, 3, axis=0), ValueError, "window must be from 1 to 2"),
        (lambda x: ca.move_sum(x, 2, 0), ValueError, "min_count must be from 1 to 2"),
        (lambda x: ca.move_sum(x, 2, 3), ValueError, "min_count must be from 1 to 2"),
        (lambda x: ca.move_sum(x, 2.0), TypeError, "window must be an integer"),
        (lambda x: ca.move_sum(x, 2, True), TypeError, "min_count must be an integer"),
        (lambda x: ca.move_sum(x, 2, axis=None), TypeError, "axis must be an integer"),
        (lambda x: ca.move_sum(x, 2, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda x: ca.move_sum(x[0, 0], 1), np.exceptions.AxisError, "dimension 0"),
        (lambda x: ca.move_max(x + 1j, 2), TypeError, "only real numbers"),
        (lambda x: ca.move_var(x, 2, ddof="1"), TypeError, "ddof must be a real number"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((2, 3)))


@pytest.mark.parametrize("sizes", [7, 2, 100, ((3, 0, 1, 36), (4, 5))], ids=str)
@pytest.mark.parametrize(("window", "min_count"), [(1, None), (3, None), (17, 2), (40, 1)])
@pytest.mark.parametrize("kind", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_dask_windows_cross_short_chunks_and_those_of_nan(request, kind, window, min_count, sizes):
    chunks, x = chunks_for(request, kind), sample("sum", (40, 9), "f4")
    x[7:21] = nan
    lazy = chunks.array(x, sizes)
    result = ca.move_std(lazy, window, min_count, 0, 0.5)
    assert result.chunks == lazy.chunks
    assert_windows("move_std", chunks.get(result), x, window, min_count, 0, ddof=0.5)


def test_dask_chunks_on_the_emulator(request):
    chunks, x = chunks_for(request, "emulator"), sample("sum", (40, 9), "f4")
    result = ca.move_mean(chunks.array(x, (7, 9)), 8, 1, 0)
    assert_windows("move_mean", chunks.get(result), x, 8, 1, 0)


def test_dask_needs_the_length_of_the_axis():
    x = pytest.importorskip("dask.array").arange(9.0, chunks=3)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        ca.move_sum(x[x > 1], 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ca.move_sum(x, 2),
        ca.push,
        lambda x: ca.cumsum(x, 1),
        lambda x: ca.linear_recurrence(np.ones(4), x),
        lambda x: ca.linear_recurrence(0.5, x, initial=x[:, 0]),
    ],
)
def test_dask_says_when_it_needs_the_other_lengths_too(call):
    x = pytest.importorskip("dask.array").ones((3, 4), chunks=2)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        call(x[x[:, 0] > 0])


@pytest.mark.parametrize("columns", [1, 3, 32, 114, 1001])
@pytest.mark.parametrize(("dtype", "share"), [("f2", 0.22), ("f4", 0.07), ("f8", 0.1)])
@pytest.mark.parametrize(("function", "part"), [(ca.move_max, 0.5), (ca.move_var, 1)])
def test_one_launch_with_the_stated_scratch(
    emulator, monkeypatch, function, part, dtype, share, columns
):
    x = unbacked((2**28 // columns, columns), dtype)
    for window in (2, 230, 701, 9001, 100_003, 250_000):
        (launch,) = launches_of(monkeypatch, lambda: function(x, window, 1, 0))  # noqa: B023
        assert launch.zeroed_bytes <= (part * share * x.nbytes if window > 230 else 0)


@pytest.mark.parametrize(
    ("shape", "axis", "window"),
    [
        *(((2**26, *rest), 0, n) for rest in [(), (100,)] for n in (3, 100, 3000, 10**6, 2**25)),
        *(((2**20, n), 1, n) for n in (10, 16, 17)),
    ],
)
@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_a_gpu_with_little_shared_memory_holds_a_tile(
    emulator, monkeypatch, dtype, shape, axis, window
):
    device = emulator.facts(0)._replace(shared_bytes=64 * 1024)
    monkeypatch.setattr(emulator, "facts", lambda index: device)
    x = unbacked(shape, dtype)
    (launch,) = launches_of(monkeypatch, lambda: ca.move_var(x, window, 1, axis))
    assert launch.shared_bytes + 256 * 32 < device.shared_bytes


def test_keys_tell_calls_apart_but_hold_no_scalar():
    x = np.ones((4, 4), "f4")
    calls = [
        *(
            bind_window("move_var", x, *each)
            for each in [(2, 1, 0), (3, 1, 0), (2, 2, 0), (2, 1, 1)]
        ),
        *(bind_push("push", x, *each) for each in [(None, 0), (None, 1), (1, 0), (2**40, 0)]),
        *(
            bind_recurrence("linear_recurrence", gate, x, 0, initial, reverse)
            for gate in (0.5, 1j, x, x[0])
            for initial in (None, 1.0, x[0])
            for reverse in (False, True)
        ),
    ]
    keys = {key for key, _, _ in calls}
    assert len(keys) == len(calls)
    assert bind_window("move_var", x, 2, 1, 0, ddof=1)[0] in keys
    assert bind_push("push", x, 2, 0)[0] in keys
    assert bind_recurrence("linear_recurrence", 0.25, x, 0, 7.0, False)[0] in keys
