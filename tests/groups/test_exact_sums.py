"""Sums of floats into thousands of groups, which are exact until they are rounded at the end."""

import math

import numpy as np
import pytest

import cupyx_accel as ca

LENGTH, GROUPS = 50_001, 20_000

KINDS = {
    "normal": lambda x, info: x,
    "cancelling": lambda x, info: np.where(abs(x) > 1, np.sign(x) * 2.0 ** (info.maxexp - 2), x),
    "every magnitude": lambda x, info: x * 2.0 ** np.rint((x * 991 % 1 - 0.55) * 1.7 * info.maxexp),
    "subnormal": lambda x, info: np.rint(x * 99) * float(info.smallest_subnormal),
}


def exact(x, labels):
    """Fractions would be slow. Scaling keeps `fsum` from overflowing on the way."""
    scale = 2.0**-16 if float(abs(x).max()) > 1e300 else 1
    terms = [[] for _ in range(GROUPS)]
    for value, label in zip(x.tolist(), labels.tolist(), strict=True):
        if 0 <= label < GROUPS:
            terms[label].append(value * scale)
    with np.errstate(over="ignore"):
        return (np.array(list(map(math.fsum, terms))) / scale).astype(x.dtype)


def summed(bench, x, labels, function="sum"):
    arguments = bench.to_device(x), bench.to_device(labels), function
    assert "exact sums" in ca.explain(ca.group_reduce, *arguments, size=GROUPS).strategy
    return bench.to_host(ca.group_reduce(*arguments, size=GROUPS))


@pytest.mark.cover(1)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_sum_is_exact_in_any_order(bench, dtype, kind):
    rng = np.random.default_rng(0)
    x = KINDS[kind](rng.normal(size=LENGTH), np.finfo(dtype)).astype(dtype)
    labels = rng.integers(-5, GROUPS + 5, LENGTH)
    labels[:5000] = 7
    found, order = summed(bench, x, labels), rng.permutation(LENGTH)
    np.testing.assert_allclose(found, exact(x, labels), 3e-16)
    assert found.tobytes() == summed(bench, x[order], labels[order]).tobytes()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_infinities_nan_and_the_largest_number(bench, dtype):
    top = np.finfo(dtype).max
    terms = [[np.inf, 1], [-np.inf, 1], [np.inf, -np.inf], [np.nan, 1], [top, 1], [-top, -top]]
    found = summed(bench, np.array(terms, dtype).ravel(), np.arange(12) // 2)
    np.testing.assert_array_equal(found[:7], [np.inf, -np.inf, np.nan, np.nan, top, -np.inf, 0])


@pytest.mark.cover(1)
@pytest.mark.parametrize("function", ["mean", "nanmean", "nansum"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_means_count_zeros_and_nan_is_skipped_on_request(bench, dtype, function):
    rng = np.random.default_rng(0)
    x = rng.choice([0, 0, 0, 0.25, -3, 7, 100, np.nan, np.inf], LENGTH).astype(dtype)
    labels = rng.integers(-5, GROUPS + 5, LENGTH)
    labels[:5000], x[:5000] = 7, np.arange(5000) % 3
    expected = ca.group_reduce(x.astype("f8"), labels, function, size=GROUPS).astype(dtype)
    np.testing.assert_array_equal(summed(bench, x, labels, function), expected, strict=True)


def test_bincount_with_weights_is_exact_too(bench):
    labels = np.repeat(np.arange(GROUPS), 3)
    weights = np.tile([1e30, 1, -1e30], GROUPS).astype("f4")
    found = ca.bincount(bench.to_device(labels), bench.to_device(weights))
    np.testing.assert_array_equal(bench.to_host(found), np.ones(GROUPS), strict=True)
