"""`vector_norm`, `vecdot` and `average`, against NumPy's."""

from math import inf, nan

import numpy as np
import pytest

import cupyx_accel as ca

ORDERS = [2, 1, 0, inf, -inf, 3, 2.5, 0.5, -1]


def drawn(shape, dtype, seed=0):
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(0 if kind == "b" else -100, 2 if kind == "b" else 100, shape).astype(
            dtype
        )
    values = rng.uniform(0.5, 2, shape) * rng.choice([-1, 1, 1, 1], shape)
    return (values + 1j * rng.uniform(-1, 1, shape) if kind == "c" else values).astype(dtype)


def widened(x):
    return x.astype(np.result_type(x, "f8")) if isinstance(x, np.ndarray) else x


def assert_like_numpy(got, function, *args, scale=0, **kwargs):
    """It has the shape and dtype of NumPy's answer, and the values of that in double precision."""
    with np.errstate(all="ignore"):
        plain = function(*args, **kwargs)
        exact = function(*map(widened, args), **{k: widened(v) for k, v in kwargs.items()})
    if not isinstance(plain, tuple):
        got, plain, exact = [got], [plain], [exact]
    for each, typed, answer in zip(got, plain, exact, strict=True):
        assert (each.shape, each.dtype) == (typed.shape, typed.dtype)
        if typed.dtype.kind in "biu":
            np.testing.assert_array_equal(each, typed)
        else:
            error = 8 * float(np.finfo(typed.dtype).eps)
            np.testing.assert_allclose(widened(np.asarray(each)), answer, error, error * scale)


@pytest.mark.parametrize(
    ("dtype", "order"),
    [*(("f4", order) for order in ORDERS), *((t, 2) for t in ("f2", "f8", "c8", "c16", "i1"))],
)
def test_norms(ours, dtype, order):
    x, options = drawn((5, 70), dtype), {"axis": 1, "ord": order}
    assert_like_numpy(ours.run(ca.vector_norm, x, **options), np.linalg.vector_norm, x, **options)


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (0, True), ((2, 0), False)])
def test_norms_of_every_order_and_dtype(dtype, axis, keepdims):
    x = drawn((3, 4, 5), dtype)
    for order in ORDERS:
        options = {"axis": axis, "keepdims": keepdims, "ord": order}
        assert_like_numpy(ca.vector_norm(x, **options), np.linalg.vector_norm, x, **options)


@pytest.mark.parametrize(
    ("shapes", "dtypes", "options"),
    [
        (((5, 70), (5, 70)), ("f4", "f4"), {}),
        (((70,), (70, 6)), ("f2", "f2"), {"axis": 0}),
        (((4, 1, 9), (3, 9)), ("c8", "f8"), {"keepdims": True}),
        (((2, 9, 3, 4), (3, 9, 4)), ("i1", "i1"), {"axis": 1, "keepdims": True}),
        (((9, 2), (9, 2)), ("?", "?"), {}),
    ],
)
def test_vecdot(ours, shapes, dtypes, options):
    x1, x2 = map(drawn, shapes, dtypes, (0, 1))
    got = ours.run(ca.vecdot, x1, x2, **options)
    assert_like_numpy(got, np.vecdot, x1, x2, scale=10, **options)


@pytest.mark.parametrize(
    ("dtype", "weights", "options"),
    [
        ("f4", ((4, 5, 6), "f4"), {}),
        ("f4", ((5, 6), "f4"), {"axis": (1, 2), "returned": True}),
        ("f2", ((6, 4), "f2"), {"axis": (-1, 0), "keepdims": True}),
        ("i1", ((5,), "f4"), {"axis": 1, "returned": True}),
        ("c8", ((4,), "c8"), {"axis": [0]}),
        ("f4", None, {"axis": 1}),
        ("i1", None, {"axis": 1, "returned": True}),
    ],
)
def test_average(ours, dtype, weights, options):
    a = drawn((4, 5, 6), dtype)
    options = {**options, "weights": weights and drawn(*weights, seed=1) + 3}
    assert_like_numpy(ours.run(ca.average, a, **options), np.average, a, scale=1, **options)


@pytest.mark.parametrize(
    ("dtype", "scales"),
    [("f2", [2**-24, 2**13]), ("f4", [2**-149, 2**-80, 2**125])]
    + [(t, [2**-1074, 2**-600, 2**-482, 1, 2.0**478, 2.0**600, 2.0**1021]) for t in ("f8", "c16")],
)
def test_a_length_stays_in_range(ours, dtype, scales):
    """Near 2^-480 and 2^480, the 3 and the 4 are summed apart."""
    x = np.outer(np.array(scales, "f8"), [3, 0, -4j if dtype == "c16" else -4]).astype(dtype)
    np.testing.assert_array_equal(ours.run(ca.vector_norm, x, axis=1), 5 * np.array(scales, "f8"))


@pytest.mark.parametrize(("order", "of_ones"), [(3, 2), (-1, 1 / 8), (2.5, 8**0.4), (0.5, 64)])
def test_other_orders_stay_in_range(ours, order, of_ones):
    x = np.array([[1e-36], [1e36]], "f4").repeat(8, 1)
    got = ours.run(ca.vector_norm, x, axis=1, ord=order)
    np.testing.assert_allclose(got, x[:, 0] * of_ones, rtol=1e-6)


@pytest.mark.parametrize(("dtype", "order"), [("f8", 2), *(("f4", order) for order in ORDERS)])
def test_norms_of_special_values(ours, dtype, order):
    rows = [[0, -0.0], [0, 2], [-inf, 2], [inf, -inf], [nan, 2], [inf, nan], [0, nan], [0, inf]]
    x, options = np.array(rows, dtype), {"axis": 1, "ord": order}
    assert_like_numpy(ours.run(ca.vector_norm, x, **options), np.linalg.vector_norm, x, **options)


@pytest.mark.parametrize("order", [2, 1, 0, inf, 3, -1])
def test_the_norm_of_nothing(ours, order):
    x, options = np.ones((2, 0), "f4"), {"axis": 1, "ord": order}
    assert_like_numpy(ours.run(ca.vector_norm, x, **options), np.linalg.vector_norm, x, **options)
