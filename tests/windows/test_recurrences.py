"""`push` and `linear_recurrence`, against loops that follow their definitions."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._api.bind_windows import _push_request
from cupyx_accel._dispatch.operands import fingerprint
from cupyx_accel._model import dtypes
from tests.chunked import chunks_for
from tests.layouts import VIEWS
from tests.reference import sample

inf, nan = math.inf, math.nan
CHUNK_KINDS = ["numpy", "emulator", pytest.param("cupy", marks=pytest.mark.gpu)]


def with_gaps(shape, dtype="f4"):
    """Single NaNs, and a stretch of them that is a third of the first axis."""
    x = sample("nansum", shape, dtype)
    x[:2] = x[len(x) // 3 : 2 * len(x) // 3] = nan
    return x


def pushed(x, n, axis):
    result = x.copy()
    rows = np.moveaxis(result, axis, 0)
    ages = np.zeros(rows.shape[1:], int)
    for i in range(1, len(rows)):
        ages = np.where(np.isnan(rows[i]), ages + 1, 0)
        rows[i] = np.where((ages > 0) & (n is None or ages <= n), rows[i - 1], rows[i])
    return result


@pytest.mark.parametrize("n", [None, 3, 9000])
def test_push_along_one_long_axis(ours, n):
    x = with_gaps(30_001)
    np.testing.assert_array_equal(ours.run(ca.push, x, n), pushed(x, n, 0), strict=True)


@pytest.mark.parametrize(("shape", "n"), [((901, 70), 0), ((901, 70), 2**40), ((9, 600), 1)])
def test_push_along_columns(anywhere, shape, n):
    x = with_gaps(shape)
    np.testing.assert_array_equal(anywhere.run(ca.push, x, n, 0), pushed(x, n, 0), strict=True)


@pytest.mark.parametrize("n", [None, 2, 10**30])
@pytest.mark.parametrize("dtype", ["f2", "f8", "c8", "c16"])
def test_push_of_each_dtype(unemulated, dtype, n):
    x = with_gaps((40, 50), dtype).T
    np.testing.assert_array_equal(unemulated.run(ca.push, x, n), pushed(x, n, -1), strict=True)


def test_push_copies_integers(anywhere):
    x = anywhere.array([2**63 - 1, 0, -5])
    result = anywhere.call(ca.push, x, 1)
    assert result is not x
    np.testing.assert_array_equal(anywhere.get(result), anywhere.get(x), strict=True)


@pytest.mark.parametrize("n", [None, 12])
@pytest.mark.parametrize("kind", CHUNK_KINDS)
def test_dask_pushes_across_chunks_of_nan(request, kind, n):
    chunks, x = chunks_for(request, kind), with_gaps((60, 4))
    result = chunks.get(ca.push(chunks.array(x, ((5, 0, *[5] * 11), (4,))), n, 0))
    np.testing.assert_array_equal(result, pushed(x, n, 0), strict=True)


def test_an_age_that_dask_adds_up_cannot_wrap_round():
    (fold,) = _push_request("push", (fingerprint(np.ones(1)),), 0, np.dtype("i4")).formula.folds
    old = np.array([7.0]), np.array([2**31 - 5])
    value, age = fold.reducer.merge(old, (np.array([nan]), np.array([9])))
    assert (value.tolist(), age.tolist()) == ([7], [2**31 - 1])


def test_nor_can_an_age_in_a_kernel(emulator, monkeypatch):
    """With 16 bits in place of 32, a gap need not have 2^31 elements to fill the count."""
    narrowed = SimpleNamespace(**vars(dtypes) | {"INT32": np.dtype("i2")})
    monkeypatch.setattr("cupyx_accel._api.bind_windows.dtypes", narrowed)
    x = np.full(70_000, nan, "f4")
    x[0] = 7
    got = emulator.to_host(ca.push(emulator.to_device(x), 3))
    np.testing.assert_array_equal(got, [7] * 4 + [nan] * 69_996)


def test_dask_copies_integers(request):
    chunks, x = chunks_for(request, "numpy"), np.arange(9)
    np.testing.assert_array_equal(chunks.get(ca.push(chunks.array(x, 4))), x, strict=True)


def assert_recurrence(got, a, b, axis=-1, initial=0, reverse=False):
    """Allows one rounding of the result, and a few of float64 for each of its terms."""
    gates, terms, got = (
        np.moveaxis(np.broadcast_to(x, b.shape), axis, 0)[:: -1 if reverse else 1]
        for x in (a, b, got)
    )
    exact, scale = np.empty(terms.shape, np.clongdouble), np.empty(terms.shape, np.longdouble)
    h = np.asarray(initial, np.clongdouble)
    size = abs(h)
    for i, (gate, term) in enumerate(zip(gates, terms, strict=True)):
        h = exact[i] = gate * h + term
        size = scale[i] = abs(gate) * size + abs(term)
    limits = np.finfo(got.dtype)
    allowed = limits.eps * abs(exact) + 1e-13 * scale + limits.smallest_subnormal
    assert (abs(got - exact) <= allowed).all()


def gates_for(shape, dtype="f4"):
    """So near 1 in magnitude that no tile forgets those before it."""
    generator = np.random.default_rng(1)
    turns = generator.choice([1, -1, 1j] if np.dtype(dtype).kind == "c" else [1, -1], shape)
    return (generator.uniform(0.9995, 1, shape) * turns).astype(dtype)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("strategy", "shape", "axis"),
    [
        ("tiles", (300, 37), 1),
        ("tree", (2, 15_001), 1),
        ("tree", (1501, 40), 0),
        ("2 whole scans", (9, 600), 0),
        ("1 whole scans", (40, 27_001), 0),
    ],
)
def test_each_path_of_a_recurrence(native, strategy, shape, axis, reverse):
    a, b = gates_for(shape), sample("sum", shape, "f4")
    call = ca.linear_recurrence, native.array(a), native.array(b), axis
    assert strategy in ca.explain(*call, reverse=reverse).strategy
    assert_recurrence(native.get(native.call(*call, reverse=reverse)), a, b, axis, reverse=reverse)


def test_a_scalar_gate_keeps_its_precision(ours):
    b = np.ones(20_001, "f4")
    got = ours.run(ca.linear_recurrence, 0.9999, b, initial=-3)
    assert got.dtype == "f4"
    assert_recurrence(got, np.float64(0.9999), b, initial=-3)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_gates_and_initial_values_broadcast(anywhere, axis):
    b = sample("sum", (5, 60, 7), "f8")
    a, initial = gates_for((60, 1), "f8"), b.take(0, axis) + 1
    got = anywhere.run(ca.linear_recurrence, a, b, axis, initial=initial)
    assert_recurrence(got, a, b, axis, initial)


def test_complex_gates(anywhere):
    a, b = gates_for(9001, "c8"), sample("sum", 9001, "f4")
    got = anywhere.run(ca.linear_recurrence, a, b, initial=1j)
    assert got.dtype == "c8"
    assert_recurrence(got, a, b, initial=1j)


@pytest.mark.parametrize(
    ("gates", "terms", "result"),
    [
        ("f2", "f2", "f2"),
        ("f8", "f4", "f8"),
        ("i1", "i4", "f8"),
        ("?", "f4", "f4"),
        ("c8", "c16", "c16"),
    ],
)
@pytest.mark.parametrize("view", ["plain", "fortran", "stepped"])
def test_the_dtypes_of_a_recurrence(unemulated, gates, terms, result, view):
    a, b = gates_for((90, 91), gates), sample("sum", (90, 91), terms)
    arrays = (VIEWS[view](unemulated.array(x)) for x in (a, b))
    got = unemulated.get(unemulated.call(ca.linear_recurrence, *arrays))
    assert got.dtype == result
    assert_recurrence(got, VIEWS[view](a), VIEWS[view](b))


@pytest.mark.parametrize(("dtype", "power"), [("f4", 100), ("f8", 900)])
def test_products_of_gates_may_leave_the_range(anywhere, dtype, power):
    a, b = np.full(15_001, 2.0**power, dtype), np.zeros(15_001, dtype)
    # Zeros, then a tiny value that two huge gates make huge and a third makes 1, and ones for good.
    a[9000:], b[9000] = 1, 2.0**-power
    a[9001:9004] = 2.0**power, 2.0**power, 2.0**-power
    expected = np.r_[np.zeros(9000), 2.0**-power, 1, 2.0**power, np.ones(5998)]
    np.testing.assert_array_equal(anywhere.run(ca.linear_recurrence, a, b), expected)


@pytest.mark.parametrize(("dtype", "power"), [("f4", 60), ("f8", 500)])
def test_the_error_bound_holds_for_gates_of_any_size(anywhere, dtype, power):
    generator = np.random.default_rng(0)
    sizes = generator.integers(-power, power, 15_002)
    a = np.ldexp(generator.choice([1.0, -1.0], 15_001), np.diff(sizes)).astype(dtype)
    b = np.ldexp(generator.normal(size=15_001), sizes[1:]).astype(dtype)
    # A state of zero, under gates whose product overflows.
    a[5000], a[5001:9000], b[5000:9000] = 0, 2.0**power, 0
    assert_recurrence(anywhere.run(ca.linear_recurrence, a, b), a, b)


def test_a_scalar_gate_may_exceed_the_range_of_the_terms(ours):
    b = np.r_[np.zeros(20_000), 1].astype("f4")
    np.testing.assert_array_equal(ours.run(ca.linear_recurrence, 1e300, b, initial=0), b)


@pytest.mark.parametrize(
    ("gates", "initial", "expected"),
    [
        ([1, 1, 2.0**1000], 3 * 2.0**-1074, [3 * 2.0**-1074, 3 * 2.0**-1074, 3 * 2.0**-74]),
        ([0.375 + 0.375j], 1.5 * 2.0**1023 * (1 + 1j), [1.125j * 2.0**1023]),
    ],
)
def test_values_at_the_ends_of_the_range(unemulated, gates, initial, expected):
    a = np.array(gates)
    got = unemulated.run(ca.linear_recurrence, a, np.zeros_like(a), initial=initial)
    np.testing.assert_array_equal(got, expected)


def test_an_infinity_outlasts_gates_whose_product_underflows(anywhere):
    a, b = np.full(15_001, 0.5, "f4"), np.ones(15_001, "f4")
    b[5] = inf
    assert (anywhere.run(ca.linear_recurrence, a, b)[5:] == inf).all()


@pytest.mark.parametrize("place", [0, 7000])
def test_a_nan_gate_spoils_all_that_follows(anywhere, place):
    a, b = np.zeros(15_001, "f4"), np.ones(15_001, "f4")
    a[place] = nan
    got = anywhere.run(ca.linear_recurrence, a, b)
    np.testing.assert_array_equal(got, np.where(np.arange(len(b)) < place, 1, nan))


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 3)])
def test_empty_arrays(anywhere, shape):
    x = np.ones(shape, "f4")
    assert anywhere.run(ca.linear_recurrence, x, x).shape == shape
    assert anywhere.run(ca.push, x, 1).shape == anywhere.run(ca.push, x).shape == shape


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("sizes", [(7, 3), (50, 2)], ids=str)
@pytest.mark.parametrize("gates", ["scalar", "row", "lazy"])
@pytest.mark.parametrize("kind", CHUNK_KINDS[::2])
def test_dask_recurrences(request, kind, gates, sizes, reverse):
    chunks, b = chunks_for(request, kind), sample("sum", (50, 6), "f4")
    a = {"scalar": -0.9, "row": gates_for(6), "lazy": gates_for((50, 1))}[gates]
    given = a if gates == "scalar" else chunks.place(a) if gates == "row" else chunks.array(a, 11)
    initial = 2.0 if gates == "row" else chunks.place(b[0])
    lazy = chunks.array(b, sizes)
    result = ca.linear_recurrence(given, lazy, 0, initial=initial, reverse=reverse)
    assert (result.chunks, result.dtype) == (lazy.chunks, "f4")
    assert_recurrence(chunks.get(result), a, b, 0, 2 if gates == "row" else b[0], reverse)


def test_dask_gates_beside_emulated_terms(request):
    chunks, a, b = chunks_for(request, "emulator"), gates_for(50), sample("sum", 50, "f4")
    result = ca.linear_recurrence(chunks.array(a, 20), chunks.place(b), initial=1)
    assert_recurrence(chunks.get(result), a, b, initial=1)


def test_dask_tells_initial_values_apart(request):
    chunks = chunks_for(request, "numpy")
    lazy = chunks.array(np.zeros(6), 2)
    first, second = (ca.linear_recurrence(1, lazy, initial=value) for value in (5, 3))
    assert chunks.get(first - second).tolist() == [2] * 6


def test_dask_carries_a_product_out_of_range(request):
    chunks, b = chunks_for(request, "numpy"), np.r_[np.zeros(40), 1]
    result = ca.linear_recurrence(1e200, chunks.array(b, 7))
    np.testing.assert_array_equal(chunks.get(result), b)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ca.push(x, -1), ValueError, "n must not be negative"),
        (lambda x: ca.push(x, 1.5), TypeError, "n must be an integer"),
        (lambda x: ca.push(x, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda x: ca.linear_recurrence(x, x[0]), ValueError, r"a has shape \(2, 3\)"),
        (lambda x: ca.linear_recurrence(1, x, initial=x[0]), ValueError, r"initial .* to \(2,\)"),
        (lambda x: ca.linear_recurrence("1", x), TypeError, "a has dtype"),
        (lambda x: ca.linear_recurrence(None, x), TypeError, "a has dtype object"),
        (lambda x: ca.linear_recurrence(1, 1), np.exceptions.AxisError, "dimension 0"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((2, 3)))


def test_gates_must_lie_beside_the_terms(emulator):
    with pytest.raises(TypeError, match="b is on GPU 0, but a is on the host"):
        ca.linear_recurrence(np.ones(3), emulator.to_device(np.ones(3)))
