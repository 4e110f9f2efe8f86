"""Results that are right although a step towards them could leave a range or lose an order."""

import itertools
import warnings

import numpy as np
import pytest

import cupyx_accel as ca
from tests.chunked import chunks_for


def sizes_of(dtype):
    limits = np.finfo(dtype)
    roots = np.sqrt([limits.smallest_subnormal, limits.max]) * [0.1, 2]
    return np.array([limits.smallest_subnormal, limits.tiny, *roots, 1, limits.max], limits.dtype)


def standardized(x, axis, epsilon=0):
    wide = x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)
    deviations = wide - wide.mean(axis, keepdims=True)
    spread = np.sqrt((abs(deviations) ** 2).mean(axis, keepdims=True) + epsilon)
    return (deviations / spread).astype(x.dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_standardize_at_any_size(anywhere, dtype):
    x = (sizes_of(dtype)[:, None] * np.array([-1, 1, -1, 1], "i1")).astype(dtype)
    got = anywhere.run(ca.standardize, x)
    np.testing.assert_allclose(got, np.tile([-1, 1, -1, 1], (len(x), 1)), 4 * np.finfo(dtype).eps)


def growing(length, dtype="f4"):
    """Each row's sizes span a part of the range, so its parts meet at different scales."""
    powers = np.linspace([-140, -20, 125, 100], [-100, 20, -140, 125], length).T
    return (np.random.default_rng(0).uniform(-1, 1, powers.shape) * 2**powers).astype(dtype)


@pytest.mark.parametrize("epsilon", [0, 1e-5, 1e30])
def test_standardize_across_sizes(anywhere, epsilon):
    x = growing(3001)
    got, expected = anywhere.run(ca.standardize, x, epsilon=epsilon), standardized(x, -1, epsilon)
    allowed = 2e-6 * abs(expected).max(-1, keepdims=True) + np.finfo("f4").smallest_subnormal
    assert (abs(got - expected) <= allowed).all()


def test_a_constant_slice_of_any_size_is_zero_beside_an_epsilon(anywhere):
    x = np.repeat(sizes_of("f4")[:, None], 4, 1)
    assert not anywhere.run(ca.standardize, x, epsilon=1e-5).any()
    assert np.isnan(anywhere.run(ca.standardize, x)).all()


@pytest.fixture(params=["numpy", "emulator", pytest.param("cupy", marks=pytest.mark.gpu)])
def chunks(request):
    return chunks_for(request, request.param)


def test_standardize_across_chunks(chunks):
    x = growing(400)
    got = chunks.get(ca.standardize(chunks.array(x, (4, 100))))
    np.testing.assert_allclose(got, standardized(x, -1), atol=2e-5)


@pytest.mark.parametrize("length", [4, 5003])
def test_a_variance_is_infinite_if_differences_overflow(ours, length):
    x = np.full((4, length), 3e38, "f4")
    x[1:, -1], x[2, 1], x[3, length // 2] = -3e38, np.inf, np.nan
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(ours.run(ca.var, x, 1), [0, np.inf, np.nan, np.nan])


@pytest.mark.parametrize("chunks", [None, 1, 2])
def test_a_variance_on_the_host_of_elements_whose_sum_overflows(chunks):
    top = np.finfo("f8").max
    x = np.array([[top] * 4, [top, 3, top, 0], [top, -top, top, top], [top, top, np.inf, 0]])
    if chunks:
        x = pytest.importorskip("dask.array").from_array(x, (4, chunks))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        np.testing.assert_array_equal(ca.var(x, 1), [0, np.inf, np.inf, np.nan])


def waves(shape, dtype):
    return (20 * np.sin(np.arange(np.prod(shape)))).astype(dtype).reshape(shape)


def assert_rises_rightly(got, x, axis):
    assert (np.diff(got, axis=axis) >= 0).all()
    expected = np.logaddexp.accumulate(x.astype(np.longdouble), axis)
    tolerance = 32 * np.finfo(x.dtype).eps
    np.testing.assert_allclose(got, expected.astype("f8"), tolerance, tolerance)


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((100_000,), 0, "f4"),
        ((100_000,), 0, "f8"),
        ((7, 12_345), 1, "f4"),
        ((300, 333), 1, "f4"),
        ((3, 3001, 11), 1, "f4"),
        ((20, 3000), 0, "f4"),
        pytest.param((2**25,), 0, "f4", marks=pytest.mark.gpu),
        pytest.param((100_000,), 0, "f2", marks=pytest.mark.gpu),
    ],
)
def test_logcumsumexp_never_falls(ours, shape, axis, dtype):
    x = waves(shape, dtype)
    assert_rises_rightly(ours.run(ca.logcumsumexp, x, axis), x, axis)


def test_logcumsumexp_never_falls_where_it_is_flat(ours):
    """Each term is below the sum's last digit, so rounding alone tells neighbours apart."""
    x = np.random.default_rng(0).normal(-14, 1, (2, 300_000 // 3)).astype("f4")
    x[:, :50] += 14
    assert_rises_rightly(ours.run(ca.logcumsumexp, x, 1), x, 1)


def test_logcumsumexp_never_falls_between_chunks(chunks):
    x = waves((3000,), "f8")
    assert_rises_rightly(chunks.get(ca.logcumsumexp(chunks.array(x, 100))), x, 0)


@pytest.mark.parametrize("weights", [(2, -1), (-2, 1), (1, -1), (np.inf, -1)])
def test_infinite_terms_of_opposite_signs_have_no_sum(ours, weights):
    x, b = np.array([np.inf, np.inf, 0]), np.array([*weights, 1.0])
    assert np.isnan(ours.run(ca.logsumexp, x, b=b))
    assert np.isnan(ours.run(ca.logsumexp, x, b=b, return_sign=True)).all()
    assert ours.run(ca.logsumexp, x, b=-abs(b), return_sign=True) == (np.inf, -1)


METHODS = ["higher", "lower", "nearest", "inverted_cdf", "closest_observation", "linear", "hazen"]


@pytest.mark.parametrize(("name", "whole"), [("quantile", 1), ("nanpercentile", 100)])
def test_a_float32_q_is_placed_in_float32(anywhere, name, whole):
    q = np.linspace(0, whole, 11, dtype="f4")
    for method, length in itertools.product(METHODS, (100, 101)):
        x = np.arange(float(length))
        got = anywhere.get(getattr(ca, name)(anywhere.array(x), q, method=method))
        expected = np.quantile(x, q / np.float32(whole), method=method)
        np.testing.assert_allclose(got, expected, 1e-15, err_msg=method)


@pytest.mark.parametrize(
    ("name", "given", "out"),
    [
        ("std", "f4", "i4"),
        ("nanstd", "i4", "i8"),
        ("ptp", "f4", "i4"),
        ("ptp", "c8", "f4"),
        ("quantile", "f4", "i4"),
        ("percentile", "i4", "?"),
    ],
)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_an_out_that_numpy_refuses(anywhere, name, given, out):
    x, q = np.arange(12).reshape(3, 4).astype(given), [0.5] * name.endswith("tile")
    with pytest.raises(TypeError):
        getattr(np, name)(x, *q, axis=0, out=np.zeros(4, out))
    target = anywhere.array(np.ones(4, out))
    with pytest.raises(TypeError, match="out has dtype"):
        getattr(ca, name)(anywhere.array(x), *q, axis=0, out=target)
    assert (anywhere.get(target) == 1).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x, out: xp.sum(x.T, 2, out=out((x.shape[2], x.shape[1]))),
        lambda xp, x, out: xp.sum(
            x, 2, where=out((2, 130, 301), "?").swapaxes(1, 2), keepdims=True
        ),
    ],
    ids=["result", "mask"],
)
def test_a_detour_in_pieces(native, monkeypatch, call):
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MAX_DETOUR_BYTES", 30_000)
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MIN_DETOUR_ELEMENTS", 0)
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MAX_READ_DISTANCE", 16)
    random = np.random.default_rng(0)
    x, mask = random.integers(0, 9, (2, 301, 130)).astype("f4"), random.random(2 * 301 * 130) < 0.5

    def other(shape, dtype="f4"):
        return mask[: np.prod(shape)].reshape(shape).astype(dtype)

    placed = native.array(x), lambda *spec: native.array(other(*spec))
    explainer = type("Explainer", (), {"sum": lambda *a, **k: ca.explain(ca.sum, *a, **k)})
    assert "then" in call(explainer, *placed).strategy
    np.testing.assert_array_equal(native.get(call(ca, *placed)), call(np, x, other))
