"""`top_k` gives the beginning of a stable sort."""

import math

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._kernels.common import parameters
from tests.kernels.order import TOP_K_CASES, best_indices, values_of
from tests.layouts import VIEWS
from tests.order_statistics.test_quantiles import REALS, assert_same

inf, nan = math.inf, math.nan
MODES = "largest", "smallest"


def assert_best(got, x, k, axis=-1, mode="largest"):
    values, indices = got
    assert_same(indices, best_indices(x, k, axis, mode))
    expected = np.take_along_axis(x, indices, axis)
    assert (values.dtype, values.tobytes()) == (x.dtype, expected.tobytes())


@pytest.mark.parametrize("kind", ["normal", "sorted", "two-valued", "mostly NaN", "infinite"])
@pytest.mark.parametrize("case", TOP_K_CASES, ids=str)
def test_every_kernel_on_every_kind_of_data(anywhere, case, kind):
    x = values_of(kind, case.shape, case.dtype)
    held = anywhere.array(x)
    assert anywhere.is_host or case.strategy in case.explain(held).strategy
    for mode in MODES:
        got = anywhere.get(anywhere.call(case.bound(held, mode=mode)))
        assert_best(got, VIEWS[case.view](x), case.k, case.axis, mode)


@pytest.mark.parametrize("mode", MODES)
def test_zeros_tie_and_nans_come_last_with_their_own_bits(anywhere, mode):
    x = np.array([-nan, 0.0, -inf, -0.0, nan, inf, 0.0], "f4")
    assert_best(anywhere.run(ca.top_k, x, 7, mode=mode), x, 7, mode=mode)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_signalling_nan_hides_none_of_its_group(anywhere, dtype):
    x = values_of("normal", (1, 20_003), dtype)
    bits = x.view(f"u{x.itemsize}")
    bits[:, ::2] = np.array(inf, dtype).view(bits.dtype) + 1
    with np.errstate(invalid="ignore"):
        assert_best(anywhere.run(ca.top_k, x, 5), x, 5)


def test_the_best_may_lie_after_the_last_whole_group(anywhere):
    x = np.arange(20_003, dtype="f4").reshape(1, -1)
    assert_best(anywhere.run(ca.top_k, x, 5), x, 5)


def test_unsorted_results_are_the_same_elements(anywhere):
    x = values_of("half zero", 20_001, "f4")
    values, indices = anywhere.run(ca.top_k, x, 15_000, sorted=False)
    assert_same(np.sort(indices), np.sort(best_indices(x, 15_000)))
    assert_same(values, x[indices])


@pytest.mark.parametrize(("k", "merges"), [(4096, 0), (4097, 1), (16_385, 3)])
def test_any_number_of_merges_ends_in_the_result(native, k, merges):
    x = values_of("half zero", 20_001, "f4")
    held = native.array(x)
    assert ("merging" in ca.explain(ca.top_k, held, k).strategy) == (merges > 0)
    assert_best(native.get(native.call(ca.top_k, held, k)), x, k)


def test_64_bit_indices(native, monkeypatch):
    monkeypatch.setattr(parameters, "_MAX_FOR_32_BITS", 0)
    x = values_of("half zero", 9001, "f4")
    assert_best(native.run(ca.top_k, x, 5000), x, 5000)


@pytest.mark.parametrize("dtype", REALS, ids=lambda dtype: np.dtype(dtype).name)
def test_every_dtype(unemulated, dtype):
    x = values_of("normal", (3, 12_001), dtype)
    for k, mode in ((3, "largest"), (3, "smallest"), (5000, "largest"), (5000, "smallest")):
        assert_best(unemulated.run(ca.top_k, x, k, mode=mode), x, k, mode=mode)


@pytest.mark.parametrize("view", VIEWS)
def test_views_and_axes(unemulated, view):
    x = values_of("half zero", (7, 900, 41), "f4")
    held, x = VIEWS[view](unemulated.array(x)), VIEWS[view](x)
    for axis, length in enumerate(x.shape):
        for k in (1, length // 8, length):
            assert_best(unemulated.get(unemulated.call(ca.top_k, held, k, axis=axis)), x, k, axis)


@pytest.mark.parametrize(("shape", "k"), [((2, 3), 0), ((2, 0), 0), ((0, 3), 2), ((2, 1), 1)])
def test_empty_results_and_single_elements(anywhere, shape, k):
    x = np.ones(shape, "f4")
    assert_best(anywhere.run(ca.top_k, x, k), x, k)


@pytest.mark.parametrize(
    ("shape", "k", "options", "error", "message"),
    [
        (3, 4, {}, ValueError, "between 0 and the length of the axis, 3"),
        (3, -1, {}, ValueError, "between 0"),
        (3, 1.0, {}, TypeError, "k must be an integer"),
        (3, True, {}, TypeError, "k must be an integer"),
        (3, 1, {"mode": "max"}, ValueError, "mode must be"),
        (3, 1, {"axis": None}, TypeError, "axis must be an integer"),
        ((), 1, {}, np.exceptions.AxisError, "out of bounds"),
    ],
)
def test_bad_arguments_raise_before_anything_runs(emulator, shape, k, options, error, message):
    with pytest.raises(error, match=message):
        ca.top_k(emulator.to_device(np.ones(shape)), k, **options)
    assert emulator.launches == 0
