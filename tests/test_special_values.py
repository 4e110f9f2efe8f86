"""NaN, infinities, subnormals, and inputs on which a careless accumulation drifts."""

import math

import numpy as np
import pytest
from numpy import inf, nan, pi
from numpy.testing import assert_allclose, assert_array_equal

import cupyx_accel as ca
from tests.chunked import chunks_for
from tests.reference import assert_right, sample

pytestmark = [pytest.mark.beyond_cupy, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

LN2 = math.log(2)


@pytest.mark.cover(1, small=2)
@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        ("sum", [1, inf, 2], inf),
        ("sum", [inf, -inf], nan),
        ("mean", [1, nan], nan),
        ("prod", [0, inf], nan),
        ("min", [inf, inf], inf),
        ("max", [-inf, -inf], -inf),
        ("max", [1, nan, inf], nan),
        ("min", [nan, -inf], nan),
        ("argmax", [-inf, -inf], 0),
        ("argmin", [1, nan, -inf, nan], 1),
        ("argmax", [-0.0, 0.0], 0),
        ("nanargmax", [nan, -inf], 1),
        ("nanmin", [nan, nan], nan),
        ("nanmax", [nan, -inf], -inf),
        ("nansum", [nan, nan], 0),
        ("nanmean", [nan, nan], nan),
        ("nanvar", [nan, 1, nan, 3], 1),
        ("var", [1, inf], nan),
        ("var", [0.1] * 7, 0),
        ("any", [0, nan], True),
        ("count_nonzero", [-0.0, nan, 1e-44], 2),
        ("logsumexp", [-inf, -inf], -inf),
        ("logsumexp", [inf, 1, inf], inf),
        ("logsumexp", [inf, nan], nan),
        ("logsumexp", [nan], nan),
        ("logsumexp", [], -inf),
        ("logsumexp", [0, -40], math.exp(-40)),
        ("logsumexp", [1e30, 1e30], 1e30),
        ("cummax", [1, nan, 2], [1, nan, nan]),
        ("logcumsumexp", [-200, -200, 0, 0], [-200, LN2 - 200, 2 * math.exp(-200), LN2]),
        ("logcumsumexp", [0, -20], [0, math.log1p(math.exp(-20))]),
        ("logcumsumexp", [-inf, -inf, 2, -inf], [-inf, -inf, 2, 2]),
        ("logcumsumexp", [1, inf, inf, -inf, nan, inf], [1, inf, inf, inf, nan, nan]),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_table(machine, function, values, dtype, expected):
    got = machine.run(getattr(ca, function), np.array(values, dtype))
    assert_allclose(got, np.array(expected, dtype), rtol=3 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, complex(nan, 0), 1], [1, complex(nan, nan), complex(nan, nan)]),
        ([1, complex(0, nan), inf], [1, complex(nan, nan), complex(nan, nan)]),
        ([complex(-inf, nan), 1], [complex(nan, nan), complex(nan, nan)]),
        ([complex(1, inf), 1], [complex(nan, nan), complex(nan, nan)]),
        ([complex(-inf, 2), complex(-inf, inf), 1 + 1j], [-inf, -inf, 1 + 1j]),
        ([1, complex(inf, 2), 5j], [1, complex(inf, 2), complex(inf, 2)]),
        ([complex(inf, 1), complex(inf, 2)], [complex(inf, 1), complex(inf, 1.5)]),
        ([1 + 7j, 1 + 7j], [complex(1, 7 - 2 * pi), complex(1 + LN2, 7 - 2 * pi)]),
        ([0, -20], [0, math.log1p(math.exp(-20))]),
        ([-200 + 1j, 1j], [-200 + 1j, 1j]),
    ],
)
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_logcumsumexp(ours, values, dtype, expected):
    got, expected = ours.run(ca.logcumsumexp, np.array(values, dtype)), np.array(expected, complex)
    eps = np.finfo(dtype).eps
    assert_allclose(got.real, expected.real, 4 * eps, atol=2 * eps * bool(expected.imag.any()))
    assert_allclose(got.imag, expected.imag, 4 * eps)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_phases_that_cancel_leave_only_rounding(ours, dtype):
    got = ours.run(ca.logcumsumexp, np.array([0, pi * 1j, 1j], dtype))
    eps = np.finfo(dtype).eps
    assert got[1].real < math.log(2 * eps)
    assert abs(got[2] - 1j) < 4 * eps


def test_an_infinite_part_stays_out_of_the_other(machine):
    x = np.array([complex(inf, 1), 1 + 2j], "c8")
    assert machine.run(ca.sum, x) == complex(inf, 3)
    assert machine.run(ca.mean, x) == complex(inf, 1.5)


@pytest.mark.cover(small=0)
@pytest.mark.parametrize(
    ("a", "b", "level", "sign"),
    [
        ([1000, 1, 1], [0, 1, 1], 1 + LN2, 1),
        ([nan, 1], [0, 1], 1, 1),
        ([0, 0], [1, -1], -inf, 0),
        ([0, 0, -40], [1, -1, -1], -40, -1),
        ([inf, 1], [-1, 1], inf, -1),
        ([-inf, -inf], [1, 1], -inf, 0),
        ([0, -40], [1, 1], math.exp(-40), 1),
        ([0, 0], [1e-200, 1e-200], math.log(2e-200), 1),
        ([1, -inf], [1, nan], nan, nan),
        ([1, -inf], [1, inf], nan, nan),
        ([1000, 0], [1, nan], nan, nan),
        ([1000, 0], [1, inf], inf, 1),
        ([1000, 0], [1, -inf], inf, -1),
        ([0, 1, 2], [inf, inf, -inf], nan, nan),
        ([inf, inf, 1], [1, -1, 1], nan, nan),
    ],
)
def test_weights(ours, a, b, level, sign):
    got = ours.run(ca.logsumexp, np.array(a, "f8"), b=np.array(b, "f8"), return_sign=True)
    assert_allclose(got, (level, sign), 1e-15)
    unsigned = ours.run(ca.logsumexp, np.array(a, "f8"), b=np.array(b, "f8"))
    assert_allclose(unsigned, nan if sign < 0 else level, 1e-15)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("special", [-inf, inf, nan])
def test_runs_of_special_values_across_tiles(ours, special, axis):
    x = sample("logcumsumexp", (30_000, 2), "f4")
    x[:9000, 0], x[5000:19_000, 1] = -inf, special
    x = x if axis == 0 else x.T.copy()
    assert_right("logcumsumexp", ours.run(ca.logcumsumexp, x, axis), x, axis)


@pytest.mark.parametrize("function", ["max", "argmax", "argmin"])
def test_the_first_of_several_nans_wins_across_blocks(machine, function):
    x = sample(function, (200_000,), "f4")
    x[[70_001, 70_002, 150_000]] = nan
    assert_array_equal(machine.run(getattr(ca, function), x), getattr(np, function)(x))


@pytest.mark.parametrize("function", ["sum", "mean", "max", "cumsum"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_subnormals_are_not_flushed(machine, function, axis):
    x = np.full((4, 16), 2.0**-140, "f4")
    assert_array_equal(machine.run(getattr(ca, function), x, axis), getattr(np, function)(x, axis))


def test_half_types_accumulate_in_float32(machine):
    assert machine.run(ca.mean, np.full(100_000, 60_000, "f2")) == 60_000
    assert machine.run(ca.sum, np.ones((5000, 2), "f2"), 0).tolist() == [5000, 5000]
    assert machine.run(ca.cumsum, np.ones(5000, "f2"))[-1] == 5000


@pytest.mark.cover(small=0)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1_000_003, 2), 0),
        ((2, 1_000_003), 1),
        ((2, 2**20), 1),
        ((3, 601 * 701), 1),
        ((5000, 300), 0),
    ],
)
def test_long_sums_of_a_constant_do_not_drift(machine, shape, axis, dtype):
    tenth = np.array(0.1, dtype)
    got = machine.run(ca.mean, np.full(shape, tenth), axis)
    assert_allclose(got, tenth, 32 * np.finfo("f4").eps if dtype == "f4" else 1e-12)


def test_small_terms_add_up_beside_a_large_prefix(ours):
    x = np.ones(20_000, "f4")
    x[0] = 2**24
    got, exact = ours.run(ca.cumsum, x), np.cumsum(x, dtype="f8")
    # Only the one thread that holds the large term may lose its own few small ones.
    assert_allclose(got, exact, rtol=0, atol=33)
    assert_allclose(got[100:] - got[100], exact[100:] - exact[100], rtol=0, atol=4)


def test_and_so_they_do_where_a_thread_walks_a_whole_column(native):
    x = np.ones((24, 40_000), "f4")
    x[0] = 2**24
    assert "whole scans" in ca.explain(ca.cumsum, native.array(x), 0).strategy
    # Only the first batch, of 8 rows, may lose its small terms.
    assert_allclose(native.run(ca.cumsum, x, 0), np.cumsum(x, 0, "f8"), rtol=0, atol=8)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_variance_survives_a_large_offset(machine, axis):
    x = (1e6 + sample("var", (400, 500), "f8")).astype("f4")
    assert_right("var", machine.run(ca.var, x, axis), x, axis)


def test_variance_survives_an_outlier_in_front(machine):
    x = sample("var", (100_000,), "f4")
    x[0] = 1e6
    assert_right("var", machine.run(ca.var, x), x)


def test_the_logarithm_keeps_its_digits_at_every_size_of_term(ours):
    x = np.stack([np.zeros(3000), np.linspace(-80, 0, 3000)], axis=1).astype("f4")
    expected = np.log1p(np.exp(x[:, 1].astype("f8")))
    assert_allclose(ours.run(ca.logcumsumexp, x, 1)[:, 1], expected, 4 * np.finfo("f4").eps)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_tiny_terms_keep_their_digits_far_into_a_log_scan(native, each_walk, dtype, axis):
    row = np.full(3000, -30, dtype)
    row[0] = 0
    got = native.run(ca.logcumsumexp, np.stack([row] * 5, 1 - axis), axis)
    expected = np.log1p(np.arange(row.size) * math.exp(-30))
    assert_allclose(got, np.stack([expected] * 5, 1 - axis), 32 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_logcumsumexp_agrees_with_pytorch(ours, dtype):
    torch = pytest.importorskip("torch")
    x = sample("logcumsumexp", (20, 500), dtype)
    theirs = torch.logcumsumexp(torch.from_numpy(x), 1).numpy()
    assert_allclose(np.exp(ours.run(ca.logcumsumexp, x, 1) - theirs), 1, 1e-11)


@pytest.mark.parametrize(
    ("function", "values", "message"),
    [("mean", [], "empty slice"), ("nanmax", [nan], "All-NaN"), ("nanvar", [nan], "freedom")],
)
@pytest.mark.filterwarnings("error")
def test_only_the_host_warns_about_data(ours, function, values, message):
    if ours.is_host:
        with pytest.warns(RuntimeWarning, match=message):
            got = ours.run(getattr(ca, function), np.array(values, "f4"))
    else:
        got = ours.run(getattr(ca, function), np.array(values, "f4"))
    assert np.isnan(got)


def test_tiny_weights_keep_their_small_terms(ours):
    got = ours.run(ca.logsumexp, np.array([0, -1], "f4"), b=np.array([4e-23, 4e-24], "f4"))
    assert_allclose(got, math.log(4e-23 + 4e-24 / math.e), 2e-7)


def test_a_zero_outweighs_products_that_overflow(machine):
    for x in (np.arange(46, dtype="f4"), np.arange(9000, dtype="f8")):
        assert not machine.run(ca.cumprod, x).any()
        assert machine.run(ca.prod, x[::-1]) == 0


def far_and_back(dtype, length):
    """Return factors whose products leave the range on both sides, and those products."""
    limits, generator = np.finfo(dtype), np.random.default_rng(0)
    powers = generator.integers(0, limits.maxexp - 1, (length // 4, 3), endpoint=True)
    powers = np.concatenate([powers, -powers[::-1], -powers, powers[::-1]])
    units = generator.choice([1, -1, 1j, -1j] if np.dtype(dtype).kind == "c" else [1, -1], (3,))
    signs = np.cumprod(np.broadcast_to(units, powers.shape), 0)
    products = np.empty(powers.shape, dtype)
    products.real = np.ldexp(signs.real.astype("f8"), powers.cumsum(0))
    if products.dtype.kind == "c":
        products.imag = np.ldexp(signs.imag, powers.cumsum(0))
    return (np.ldexp(1.0, powers) * units).astype(dtype), products


@pytest.mark.cover(1, small=0)
@pytest.mark.parametrize("length", [12, 12_000])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_a_product_comes_back_from_beyond_the_range(machine, dtype, length):
    x, products = far_and_back(dtype, length)
    assert_array_equal(machine.run(ca.prod, x, 0), products[-1], strict=True)
    assert_array_equal(machine.run(ca.cumprod, x, 0), products, strict=True)


def with_tiny_parts(length):
    """Return columns whose imaginary parts are too small to share a scale with the real ones."""
    x = np.ones((length, 3), complex)
    x[0, 0], x[:, 1], x[length // 2, 2] = 1e200 + 1e-200j, 1 + 1e-200j, 1e100 + 1e-300j
    x[-1, 2] = 1e150
    return x


def assert_each_part_close(got, expected):
    assert_allclose([got.real, got.imag], [expected.real, expected.imag], 1e-12)


@pytest.mark.cover(small=0)
@pytest.mark.parametrize("length", [12, 12_000])
def test_a_complex_product_keeps_a_tiny_part(machine, length):
    x = with_tiny_parts(length)
    assert_each_part_close(machine.run(ca.prod, x, 0), np.prod(x, 0))
    assert_each_part_close(machine.run(ca.cumprod, x, 0), np.cumprod(x, 0))


@pytest.mark.parametrize("kind", ["numpy", "emulator", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_a_complex_product_keeps_a_tiny_part_across_chunks(request, kind):
    chunks, x = chunks_for(request, kind), with_tiny_parts(400)
    for function, expected in ((ca.prod, np.prod(x, 0)), (ca.cumprod, np.cumprod(x, 0))):
        assert_each_part_close(chunks.get(function(chunks.array(x, (70, 2)), 0)), expected)


@pytest.mark.cover(1, small=0)
@pytest.mark.parametrize("length", [12, 12_000])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_complex_cumprod_starts_with_its_first_element(ours, dtype, length):
    x = np.full((length, 3), 2, dtype)
    x[0] = inf, complex(1, -inf), complex(nan, 3)
    with np.errstate(invalid="ignore"):
        expected = np.cumprod(x[:2], 0)
    got = ours.run(ca.cumprod, x, 0)[:2]
    assert_array_equal([got.real, got.imag], [expected.real, expected.imag])


@pytest.mark.cover(1)
@pytest.mark.parametrize("kind", ["numpy", "emulator", pytest.param("cupy", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_a_product_comes_back_across_chunks(request, kind, dtype):
    chunks, (x, products) = chunks_for(request, kind), far_and_back(dtype, 400)
    for function, expected in ((ca.prod, products[-1]), (ca.cumprod, products)):
        assert_array_equal(chunks.get(function(chunks.array(x, (70, 2)), 0)), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1e-200, 1e-200, inf], [1e-200, 0, inf]),
        ([1e200, 1e200, -0.0], [1e200, inf, -0.0]),
        ([5e-324, 2.0**-20, 2.0**1000], [5e-324, 0, 2.0**-94]),
        ([1e200, 1e200, nan], [1e200, inf, nan]),
        ([1e200, 1e200, 0, inf], [1e200, inf, 0, nan]),
    ],
)
def test_special_factors_beyond_the_range(ours, values, expected):
    assert_array_equal(ours.run(ca.cumprod, np.array(values)), expected)
    assert_array_equal(ours.run(ca.prod, np.array(values)), expected[-1])


def test_a_mask_and_an_initial_factor_beyond_the_range(ours):
    x = np.array([2.0**900, 0, 2.0**900])
    assert ours.run(ca.prod, x, initial=2.0**-1000, where=x > 0) == 2.0**800


def test_products_of_factors_near_one_do_not_drift(machine):
    x = (1 + 1e-4 * np.random.default_rng(0).normal(size=200_000)).astype("f4")
    exact, eps = np.cumprod(x, dtype="f8"), np.finfo("f4").eps
    assert_allclose(machine.run(ca.prod, x), exact[-1], eps)
    assert_allclose(machine.run(ca.cumprod, x), exact, eps)
