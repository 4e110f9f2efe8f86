"""Extremes and sums by label whose bins a whole block shares."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.plans import forget_runners
from cupyx_accel._kernels.groups import tuning
from tests.grouped import labels_of

LENGTH, GROUPS = 9001, 3000


@pytest.fixture(autouse=True)
def on_small_arrays_too(monkeypatch):
    monkeypatch.setattr(tuning, "BIN_BYTES", 8)
    monkeypatch.setattr(tuning, "COSTLY_BIN_BYTES", 8)
    monkeypatch.setattr(tuning, "MIN_ATOMIC_ELEMENTS", 0)
    monkeypatch.setattr(tuning, "VALUES_TO_TABLE", 0)
    monkeypatch.setattr(tuning, "VALUES_TO_TABLE_FOR_SORT", 0)
    forget_runners()
    yield
    forget_runners()


def assert_as_on_the_host(bench, x, labels, func, view=lambda x: x, **options):
    arguments = view(bench.to_device(x)), bench.to_device(labels), func
    assert "windows of" in ca.explain(ca.group_reduce, *arguments, **options).strategy
    found = bench.to_host(ca.group_reduce(*arguments, **options))
    expected = ca.group_reduce(view(x), labels, func, **options)
    np.testing.assert_array_equal(found, expected, strict=True)


def hard_values(dtype):
    if np.dtype(dtype).kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        return np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny, 3, -3], dtype)
    info = np.iinfo(dtype)
    return np.array([info.min, info.max, 0, 1, info.max // 3], dtype)


@pytest.mark.cover(1)
@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "u4"])
@pytest.mark.parametrize("func", ["min", "nanmax", "argmax", "nanargmin"])
def test_extremes_of_hard_values_in_groups_that_may_be_empty(bench, func, dtype):
    x = np.random.default_rng(0).choice(hard_values(dtype), LENGTH)
    assert_as_on_the_host(bench, x, labels_of("random", LENGTH, GROUPS), func, size=GROUPS)


@pytest.mark.parametrize(
    ("func", "dtype"),
    [("max", "f8"), ("min", "i8"), ("sum", "i8"), ("mean", "i4"), ("count_nonzero", "f4")],
)
def test_wide_values_and_sums_of_integers(bench, func, dtype):
    x = np.random.default_rng(0).choice(hard_values(dtype), LENGTH)
    assert_as_on_the_host(bench, x, labels_of("runs", LENGTH, GROUPS), func, size=GROUPS)


@pytest.mark.parametrize("kind", ["runs", "same"])
@pytest.mark.parametrize("step", [1, -1, 0])
def test_positions_in_rising_falling_and_level_runs(bench, step, kind):
    x = np.arange(LENGTH, dtype="f4") * step
    assert_as_on_the_host(bench, x, labels_of(kind, LENGTH, 9), "argmax", size=9)


@pytest.mark.parametrize("groups", [2, 300, 9000])
@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x[:, ::-1, 1:], lambda x: x[..., 0], lambda x: x.transpose(2, 1, 0)],
    ids=["side by side", "reversed", "spaced rows", "transposed"],
)
def test_several_lines(bench, view, groups):
    x = np.random.default_rng(0).integers(-99, 99, (2, LENGTH, 3))
    x = x.astype("f4" if groups > 2 else "i2")
    labels = labels_of("random", LENGTH, groups)
    assert_as_on_the_host(bench, x, labels, "nansum", view, axis=1, size=groups)


def test_a_fill_value_marks_only_the_empty_groups(bench):
    x, labels = np.full(LENGTH, np.nan, "f4"), labels_of("random", LENGTH, GROUPS)
    assert_as_on_the_host(bench, x, labels, "nanmax", size=GROUPS, fill_value=7)
