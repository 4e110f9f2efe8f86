"""`unique` and `lexsort`, against NumPy."""

import itertools

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._overrides.selection import unique
from tests.stock_bench import assert_same

WANTED = [*itertools.product([False, True], repeat=3)]


@pytest.fixture(autouse=True)
def small_arrays_count_as_large(monkeypatch):
    monkeypatch.setattr(unique, "_MIN_COUNTED_SIZE", 0)
    monkeypatch.setattr(unique, "_MIN_RADIX_LENGTH", 0)


def check(bench, function, x, *args, **kwargs):
    with ca.overrides():
        found = getattr(bench.cupy, function)(bench.to_device(x), *args, **kwargs)
    expected = getattr(np, function)(x, *args, **kwargs)
    pairs = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for own, wanted in pairs:
        assert (own.dtype, own.shape) == (wanted.dtype, wanted.shape)
        assert_same(bench.to_host(own), wanted)


def drawn(choices, dtype, shape=(30, 40)):
    return np.random.default_rng(0).choice(np.array(choices, dtype), shape)


@pytest.mark.parametrize("wanted", WANTED, ids=str)
def test_every_result(bench, wanted):
    check(bench, "unique", drawn([-7, 0, 3, 40], "i4"), *wanted)


@pytest.mark.parametrize(
    ("dtype", "choices", "is_counted"),
    [
        ("?", [False, True], True),
        ("i1", [-128, -1, 127], True),
        ("i4", [1, 5, 200], True),
        ("i4", [-(2**31), 2**31 - 1], False),
        ("i8", [-(2**63), 9 - 2**63], True),
        ("u8", [2**64 - 1, 2**64 - 99], True),
        ("f4", [-np.inf, 0, 1.5, np.nan], False),
    ],
)
def test_narrow_ranges_of_integers_are_counted(bench, monkeypatch, dtype, choices, is_counted):
    if is_counted:
        monkeypatch.delattr(unique, "_by_sorting")
    check(bench, "unique", drawn(choices, dtype).T, return_inverse=True, return_counts=True)


def test_the_array_api_keeps_nans_apart(bench):
    check(bench, "unique_all", drawn([0, 1.5, np.nan], "f4"))
    assert bench.launches


@pytest.mark.parametrize("axis", [0, -1])
def test_slices_whose_differences_overflow(bench, axis):
    x = drawn([-100, 0, 100], "i1", (500, 2, 2))
    check(bench, "unique", np.moveaxis(x, 0, axis), True, True, True, axis)


def test_slices_with_nan(bench):
    check(bench, "unique", drawn([-1, 2, np.nan], "f4", (60, 2)), return_counts=True, axis=0)


@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_lexsort(bench, dtype):
    choices = [-3, 0, 7] + [-0.0, np.nan, -np.nan] * (dtype == "f4")
    check(bench, "lexsort", drawn(choices, dtype, (3, 400)))
