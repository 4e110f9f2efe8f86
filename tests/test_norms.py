"""The norms, weighted sums and normalizers, against NumPy and SciPy."""

import types
from functools import partial
from math import inf, nan

import numpy as np
import pytest

import cupyx_accel as ca
from tests.chunked import chunks_for

pytestmark = pytest.mark.cover(0, small=2)  # a norm has the same formula on either route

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


@pytest.mark.parametrize("order", [-0.99, -0.86, -0.85])
def test_negative_orders_of_subnormal_numbers(anywhere, order):
    tiny = np.finfo("f4").smallest_subnormal
    x = np.array([[tiny] + [1] * 7, [64 * tiny] * 8], "f4")
    expected = np.linalg.vector_norm(x.astype("f8"), axis=1, ord=order).astype("f4")
    np.testing.assert_array_equal(anywhere.run(ca.vector_norm, x, axis=1, ord=order), expected)


@pytest.mark.parametrize(("dtype", "order"), [("f8", 2), *(("f4", order) for order in ORDERS)])
def test_norms_of_special_values(ours, dtype, order):
    rows = [[0, -0.0], [0, 2], [-inf, 2], [inf, -inf], [nan, 2], [inf, nan], [0, nan], [0, inf]]
    x, options = np.array(rows, dtype), {"axis": 1, "ord": order}
    assert_like_numpy(ours.run(ca.vector_norm, x, **options), np.linalg.vector_norm, x, **options)


@pytest.mark.parametrize("order", [2, 1, 0, inf, 3, -1])
def test_the_norm_of_nothing(ours, order):
    x, options = np.ones((2, 0), "f4"), {"axis": 1, "ord": order}
    assert_like_numpy(ours.run(ca.vector_norm, x, **options), np.linalg.vector_norm, x, **options)


def test_a_norm_of_bfloat16_stays_in_range(ours):
    dtype = pytest.importorskip("ml_dtypes").bfloat16
    x = np.array([[3 * 2.0**100, 4 * 2.0**100], [3 * 2.0**-100, 4 * 2.0**-100]], dtype)
    got = ours.run(ca.vector_norm, x, axis=1)
    assert (got.dtype, got.astype("f8").tolist()) == (dtype, [5 * 2.0**100, 5 * 2.0**-100])


def test_a_norm_of_long_doubles_stays_in_range():
    info = np.finfo(np.longdouble)
    scales = np.ldexp(np.longdouble(1), [info.minexp, 0, info.maxexp - 4])
    got = ca.vector_norm(np.outer(scales, [3, 4]), axis=1)
    np.testing.assert_array_equal(got, 5 * scales, strict=True)


def test_half_types_are_multiplied_in_float32(ours):
    x, signs = np.array([300, 300, 2], "f2"), np.array([300, -300, 2], "f2")
    assert ours.run(ca.vecdot, x, signs) == 4
    assert ours.run(ca.average, x[:2], weights=np.array([6e4, 6e4], "f2")) == 300


def test_vecdot_with_a_dtype_and_into_one_of_its_inputs(ours):
    values = drawn((4, 4), "i1")
    got = ours.run(ca.vecdot, values, values, dtype="i4")
    np.testing.assert_array_equal(got, np.vecdot(values, values, dtype="i4"), strict=True)
    x = ours.array(values, "f4")
    out = x[0]
    assert ours.call(ca.vecdot, x, x, out) is out
    np.testing.assert_array_equal(ours.get(out), got)


def test_weights_that_sum_to_zero(ours):
    a, weights = np.array([[1, 1], [2, 1]], "f4"), np.array([1, -1], "f4")
    if ours.is_host:
        with pytest.raises(ZeroDivisionError):
            ca.average(a, 1, weights)
    else:
        np.testing.assert_array_equal(ours.run(ca.average, a, 1, weights), [nan, inf])


def test_weights_of_one_shape_along_different_axes(ours):
    a, weights = drawn((3, 3, 3), "f4"), abs(drawn((3, 3), "f4", 1))
    for axis in (0, 1), (1, 0), (1, 2), (0, 2):
        got = ours.run(ca.average, a, axis, weights)
        assert_like_numpy(got, np.average, a, axis, weights, scale=1)


def scipys(name):
    def function(*args, **kwargs):

        return getattr(pytest.importorskip("scipy.special"), name)(*args, **kwargs)

    return function


def standardized(a, axis=-1, ddof=0, epsilon=0):
    variance = a.var(axis, ddof=ddof, keepdims=True)
    return (a - a.mean(axis, keepdims=True)) / np.sqrt(variance + epsilon)


NORMALIZERS = {
    ca.softmax: scipys("softmax"),
    ca.log_softmax: scipys("log_softmax"),
    ca.standardize: standardized,
}
each_normalizer = pytest.mark.parametrize("function", NORMALIZERS, ids=lambda f: f.__name__)


@pytest.mark.cover(0, small=1)
@each_normalizer
@pytest.mark.parametrize(("dtype", "axis"), [("f4", 1), ("f2", 0), ("f8", None), ("f4", (0, 1))])
def test_normalizers(ours, function, dtype, axis):
    x = drawn((9, 70), dtype)
    assert_like_numpy(ours.run(function, x, axis), NORMALIZERS[function], x, axis, scale=0.5)


@each_normalizer
def test_normalizers_take_integers_as_float64(function):
    x = drawn((4, 9), "i1")
    assert_like_numpy(function(x, 1), NORMALIZERS[function], x.astype("f8"), 1, scale=1)


def test_special_values_of_a_softmax(ours):
    x = np.array([[nan, 1], [inf, 1], [-inf, -inf], [-inf, 1], [3e38, 3e38], [0, -30]], "f4")
    tiny = np.exp(-30)
    logs = [[nan, nan]] * 3 + [[-inf, 0], [-np.log(2)] * 2, [-tiny, -30]]
    np.testing.assert_allclose(ours.run(ca.log_softmax, x, 1), logs, rtol=1e-5)
    np.testing.assert_allclose(ours.run(ca.softmax, x, 1), np.exp(logs), rtol=1e-5)


def test_standardize_keeps_its_digits_far_from_zero(ours):
    x = drawn((3, 70), "f4") + np.float32(1e6)
    got = ours.run(ca.standardize, x, ddof=1, epsilon=0.25)
    np.testing.assert_allclose(got, standardized(widened(x), ddof=1, epsilon=0.25), atol=1e-6)


def test_standardize_of_constant_and_special_slices(ours):
    x = np.full((3, 70), 0.1, "f4")
    x[1, 5], x[2, 5] = inf, nan
    assert np.isnan(ours.run(ca.standardize, x)).all()
    assert not ours.run(ca.standardize, x, epsilon=1e-5)[0].any()


X, W = drawn((6, 8), "f4"), abs(drawn(6, "f4", 1))
ONE_READ = {
    "vector_norm": lambda xp, x, w: xp.vector_norm(x, axis=0),
    "of order 0.5": lambda xp, x, w: xp.vector_norm(x, axis=1, ord=0.5),
    "vecdot": lambda xp, x, w: xp.vecdot(w, x, axis=0),
    "average": lambda xp, x, w: xp.average(x, 0, w, returned=True),
}
CALLS = ONE_READ | {
    "of order inf": lambda xp, x, w: xp.vector_norm(x, axis=1, keepdims=True, ord=inf),
    "of order 3": lambda xp, x, w: xp.vector_norm(x, axis=1, ord=3),
    "unweighted": lambda xp, x, w: xp.average(x, 1, returned=True),
    "softmax": lambda xp, x, w: xp.softmax(x, 1),
    "log_softmax": lambda xp, x, w: xp.log_softmax(x, 0),
    "standardize": lambda xp, x, w: xp.standardize(x),
}
NUMPY = types.SimpleNamespace(
    vector_norm=np.linalg.vector_norm,
    vecdot=np.vecdot,
    average=np.average,
    **{function.__name__: reference for function, reference in NORMALIZERS.items()},
)


@pytest.mark.parametrize("case", ONE_READ)
def test_one_launch(emulator, case):
    ONE_READ[case](ca, emulator.to_device(X), emulator.to_device(W))
    assert emulator.launches == 1


@pytest.mark.parametrize("case", CALLS)
def test_explain_runs_nothing(emulator, case):
    explaining = {name: partial(ca.explain, getattr(ca, name)) for name in vars(NUMPY)}
    found = CALLS[case](types.SimpleNamespace(**explaining), *map(emulator.to_device, (X, W)))
    assert (found.accelerator, emulator.launches) == ("native", 0)


@pytest.fixture(params=["numpy", "emulator", pytest.param("cupy", marks=pytest.mark.gpu)])
def chunks(request):
    return chunks_for(request, request.param)


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize("case", CALLS)
def test_dask_arrays(chunks, case):
    got = chunks.get(CALLS[case](ca, chunks.array(X, (4, 3)), chunks.place(W)))
    assert_like_numpy(got, partial(CALLS[case], NUMPY), X, W, scale=1)


def test_chunks_far_apart_in_size(chunks):
    x = np.array([[3, 4, 0], [3, 0, 4], [0, 3, 4]]) * np.ldexp(1.0, [[-1000], [478], [1000]])
    got = chunks.get(ca.vector_norm(chunks.array(x, (3, 1)), axis=1))
    np.testing.assert_array_equal(got, np.ldexp(5.0, [-1000, 478, 1000]))


@pytest.mark.parametrize(
    ("case", "names"),
    [(case, "ours") for case in CALLS] + [(case, "numpy") for case in CALLS if "max" not in case],
)
def test_within_a_fused_function(case, names):
    call = CALLS[case]
    if names == "ours":
        got = ca.fuse(lambda x, w: call(ca, 2 * x, w))(X, W)
    else:
        got = ca.fuse(lambda x, w: call(NUMPY, 2 * x, w))(X, W)
    assert_like_numpy(got, partial(call, NUMPY), 2 * X, W, scale=1)


@pytest.mark.parametrize("module", ["numpy", "cupy"])
@pytest.mark.parametrize("order", [None, "fro", 1, -1, inf, -inf])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), ((1, 0), True)])
def test_matrix_norms_within_a_trace(module, order, axis, keepdims):
    xp = pytest.importorskip(module)
    got = ca.fuse(lambda x: xp.linalg.norm(x, order, axis, keepdims))(X)
    assert_like_numpy(got, np.linalg.norm, X, order, axis, keepdims)


def test_norms_share_the_launch_of_a_formula(native):
    def cosine(x, y):
        return np.vecdot(x, y) / (np.linalg.norm(x, axis=-1) * np.linalg.norm(y, axis=-1))

    x, y = X, X[::-1].copy()
    assert_like_numpy(native.run(ca.fuse(cosine), x, y), cosine, x, y, scale=1)
    found = ca.explain(ca.fuse(cosine), native.array(x), native.array(y))
    assert found.strategy.count("moving") == 1


@pytest.mark.parametrize("order", [2, "nuc"])
def test_a_fused_function_leaves_an_svd_to_numpy(order):
    assert ca.fuse(lambda x: np.linalg.norm(x * 2, order))(X) == np.linalg.norm(X * 2, order)


AxisError = np.exceptions.AxisError
BAD_CALLS = {
    "norm axis": (AxisError, lambda xp, x, w: xp.vector_norm(x, axis=2)),
    "axis of order 3": (AxisError, lambda xp, x, w: xp.vector_norm(x, axis=2, ord=3)),
    "norm of 0-d": (AxisError, lambda xp, x, w: xp.vector_norm(x[0, 0, ...], axis=0)),
    "repeated axis": (ValueError, lambda xp, x, w: xp.vector_norm(x, axis=(0, 0))),
    "matrix order": (ValueError, lambda xp, x, w: xp.vector_norm(x, ord="fro")),
    "list as order": (TypeError, lambda xp, x, w: xp.vector_norm(x, ord=[None])),
    "least of nothing": (ValueError, lambda xp, x, w: xp.vector_norm(x[:0], ord=-inf)),
    "lengths": (ValueError, lambda xp, x, w: xp.vecdot(x, w)),
    "length 1": (ValueError, lambda xp, x, w: xp.vecdot(x, w[:1])),
    "no broadcast": (ValueError, lambda xp, x, w: xp.vecdot(x, x[:2])),
    "no vector": (ValueError, lambda xp, x, w: xp.vecdot(x, w[0, ...])),
    "vecdot axis": (AxisError, lambda xp, x, w: xp.vecdot(x, w, axis=1)),
    "vecdot axes": (TypeError, lambda xp, x, w: xp.vecdot(x, x, axis=(0,))),
    "vecdot dtype": (TypeError, lambda xp, x, w: xp.vecdot(x, x, dtype="i4")),
    "vecdot out": (ValueError, lambda xp, x, w: xp.vecdot(x, x, w[:2])),
    "integer out": (TypeError, lambda xp, x, w: xp.vecdot(x, x, w.view("i4"))),
    "weights without axis": (TypeError, lambda xp, x, w: xp.average(x, weights=w)),
    "weights of another axis": (ValueError, lambda xp, x, w: xp.average(x, 1, w)),
    "weights to broadcast": (ValueError, lambda xp, x, w: xp.average(x, 0, w[:, None])),
    "average axis": (AxisError, lambda xp, x, w: xp.average(x, 2, x)),
    "softmax axis": (AxisError, lambda xp, x, w: xp.softmax(x, 2)),
    "standardize axis": (AxisError, lambda xp, x, w: xp.standardize(x, -3)),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_errors_are_numpys(ours, case):
    error, call = BAD_CALLS[case]
    with pytest.raises(error):
        call(ca, ours.array(X), ours.array(W))
    with pytest.raises(error):
        call(NUMPY, X, W.copy())


@pytest.mark.parametrize("case", CALLS)
def test_strings_are_refused(case):
    with pytest.raises(TypeError, match="not numeric"):
        CALLS[case](ca, X.astype(str), W)


@pytest.mark.parametrize("function", [ca.softmax, ca.log_softmax])
def test_a_softmax_needs_real_numbers(function):
    with pytest.raises(TypeError, match="real numbers"):
        function(X * 1j)


@pytest.mark.parametrize("case", ["vecdot", "average"])
def test_a_host_array_beside_a_device_array_is_refused(native, case):
    with pytest.raises(TypeError, match="on the host"):
        CALLS[case](ca, native.array(X), W)
