"""Medians, quantiles and percentiles: NumPy's answers, and right ones where it has none."""

import itertools
import math
import warnings

import ml_dtypes
import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._kernels.common import parameters
from cupyx_accel._kernels.order import tuning
from cupyx_accel._ops.quantiles import METHODS
from cupyx_accel._runtime.gpu import gpu
from tests.kernels.order import FRACTIONS, KINDS, PLANE_CASES, QUANTILE_CASES, values_of
from tests.layouts import VIEWS

inf, nan = math.inf, math.nan
REALS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8"]


def numpys(function, x, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return getattr(np, function)(x, *args, **options)


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_at_every_count(anywhere, method):
    """Row i has i + 1 numbers. Twentieths give whole and half indices, where methods differ."""
    x = values_of("normal", (13, 13), "f8")
    x[np.triu_indices(13, 1)] = nan
    q = np.arange(21) / 20
    got = anywhere.run(ca.nanquantile, x, q.tolist(), 1, method=method)
    np.testing.assert_allclose(got, numpys("nanquantile", x, q, 1, method=method), 1e-14, 1e-14)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", QUANTILE_CASES, ids=str)
def test_every_kernel_on_every_kind_of_data(native, case, kind):
    x = values_of(kind, case.shape, case.dtype)
    held, viewed = native.array(x), VIEWS[case.view](x)
    assert case.strategy in case.explain(held).strategy
    assert_same(native.get(native.call(case.bound(held))), case.bound(x)())
    got = native.get(native.call(case.bound(held, method="higher")))
    if kind in ("normal", "clustered") or case.dtype == "f8":
        assert_same(got, numpys("nanquantile", viewed, FRACTIONS, case.axis, method="higher"))
    else:
        assert_same(got, case.bound(x, method="higher")())
    assert native.get(held).tobytes() == x.tobytes()


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize(
    ("dtype", "shape", "axis"), [*PLANE_CASES, (ml_dtypes.bfloat16, (65, 10), 0)], ids=str
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_bit_planes_on_every_kind_of_data(native, monkeypatch, dtype, shape, axis):
    for name in "MIN_PLANE_THREADS", "TRANSPOSE_COST", "PLANE_COST", "SEARCH_COST":
        monkeypatch.setattr(tuning, name, 0)
    for kind, view in itertools.product(KINDS, ("plain", "mirrored")):
        x = values_of(kind, shape, dtype)
        if kind == "every magnitude":  # every bit pattern, so NaN of either sign too
            x = np.random.default_rng(0).integers(0, 256, x.nbytes, "u1")
            x = x.view(dtype).reshape(shape) if dtype != "?" else x.reshape(shape) > 99
        held, x = VIEWS[view](native.array(x)), VIEWS[view](x)
        assert "bit planes" in ca.explain(ca.median, held, axis).strategy
        for function, *q in [ca.median], [ca.nanmedian], [ca.nanquantile, FRACTIONS]:
            if dtype != "?" or not q:
                got = native.get(native.call(function, held, *q, axis))
                expected = function(x, *q, axis)
                assert got.dtype == expected.dtype
                assert_same(got.astype("f8"), expected.astype("f8"))


@pytest.mark.parametrize("length", [3000, 70_001])
def test_data_that_hides_from_the_sample(native, length):
    """The sample's places hold a tiny interval, and all the others lie far to one side of it."""
    strata = np.arange(1, 65, dtype="u4") * np.uint32(0x9E3779B1)
    hashes = (strata ^ strata >> 15) * np.uint32(0x85EBCA6B)
    sampled = [((i << 32 | int(each)) << 26) * length >> 64 for i, each in enumerate(hashes)]
    x = abs(values_of("every magnitude", length, "f4")) + 2
    x[sampled] = 1
    assert_same(native.run(ca.nanquantile, x, FRACTIONS), ca.nanquantile(x, FRACTIONS))


@pytest.mark.parametrize("shape", [(2, 5000), (1, 70_001)])
def test_more_quantiles_than_share_a_pass(native, monkeypatch, shape):
    monkeypatch.setattr(tuning, "SORTED_LENGTH_PER_QUANTILE", 1)
    q = np.random.default_rng(0).permutation(np.arange(150) % 101 / 100).reshape(3, 50)
    for kind in ("normal", "half zero"):
        x = values_of(kind, shape, "f4")
        assert_same(native.run(ca.quantile, x, q.tolist(), 1), ca.quantile(x, q, 1))


def test_64_bit_indices(native, monkeypatch):
    monkeypatch.setattr(parameters, "_MAX_FOR_32_BITS", 0)
    for kind in ("normal", "clustered"):
        x = values_of(kind, 70_001, "f4")
        assert_same(native.run(ca.quantile, x, FRACTIONS), ca.quantile(x, FRACTIONS))


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_integers_to_the_ends_of_their_range(native, dtype):
    info, generator = np.iinfo(dtype), np.random.default_rng(0)
    x = generator.integers(info.min, info.max, (4, 3000), dtype, endpoint=True)
    x[1], x[2], x[3] = (
        info.max - x[1] % 3,
        info.min + x[2] % 3,
        np.where(x[3] % 2, info.min, info.max),
    )
    got = native.run(ca.quantile, x, FRACTIONS, 1, method="lower")
    assert_same(got, np.quantile(x, FRACTIONS, 1, method="lower"))


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_a_median_between_a_value_and_saturation(native, dtype):
    """The two middle values lie in different bins, and the upper is the greatest of its type."""
    info = np.iinfo(dtype)
    x = np.full((24, 1000), info.max, dtype)
    x[:, ::2] = np.linspace(info.min, info.max - 1, len(x))[:, None]
    assert_same(native.run(ca.median, x, 1), np.median(x, 1))


def test_rows_that_share_a_block(native):
    x = values_of("normal", (15 * gpu().facts(0).multiprocessors + 1, 1501), "f4")
    held = native.array(x)
    assert "4 slices for each block" in ca.explain(ca.median, held, 1).strategy
    assert_same(native.get(native.call(ca.median, held, 1)), np.median(x, 1))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_to_the_ends_of_their_range(native, dtype):
    info, x = np.finfo(dtype), np.random.default_rng(0).uniform(-1, 1, 3000)
    scales = info.max, info.smallest_subnormal * 99, info.tiny, 0
    rows = [x * float(scale) for scale in scales] + [x**40 * float(scale) for scale in scales]
    x = np.array(rows, dtype)
    assert_same(native.run(ca.nanquantile, x, FRACTIONS, 1), ca.nanquantile(x, FRACTIONS, 1))


@pytest.mark.parametrize("dtype", REALS, ids=lambda dtype: np.dtype(dtype).name)
def test_every_dtype_at_every_length(unemulated, dtype):
    for shape in ((200, 7), (9, 3001), (1, 400_001)):
        x = values_of("normal", shape, dtype)
        got = unemulated.run(ca.median, x, 1)
        assert_same(got, np.median(x.astype("f8"), 1).astype(got.dtype))
        assert got.dtype == (x.dtype if x.dtype.kind not in "biu" else "f8")


@pytest.mark.parametrize("function", ["quantile", "nanpercentile"])
@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.2", reason="its dtypes were others")
def test_result_dtypes_are_numpys(function):
    fractions = 0.5, 1, [0.5], [0, 1], np.float32(0.5), np.float64(0.5), np.ones(2, "f2") / 2
    methods = "linear", "lower", "midpoint", "hazen", "inverted_cdf"
    for dtype, q, method in itertools.product(("i1", "u8", "f2", "f4", "f8"), fractions, methods):
        x = np.arange(5, dtype=dtype)
        expected = getattr(np, function)(x, q, method=method).dtype
        assert getattr(ca, function)(x, q, method=method).dtype == expected, (dtype, q, method)


@pytest.mark.parametrize(
    ("values", "q", "expected"),
    [
        ([1, 2, inf], [0.25, 0.5, 0.75, 1], [1.5, 2, inf, inf]),
        ([-inf, -inf, 1], [0.25, 0.75, 1], [-inf, -inf, 1]),
        ([-inf, inf], [0, 0.5, 1], [-inf, nan, inf]),
        ([-1.5e308, 1.5e308], [0.25, 0.5, 0.75], [-0.75e308, 0, 0.75e308]),
        ([1e308, 1.5e308], [0.5], [1.25e308]),
        ([-1, 1 + 2**-52], [0.5], [2**-53]),
        ([1, math.copysign(nan, -1), 3], [0, 1], [nan, nan]),
    ],
)
def test_where_numpy_goes_wrong(anywhere, values, q, expected):
    np.testing.assert_allclose(anywhere.run(ca.quantile, np.array(values), q), expected, 2e-16)


def test_narrow_types_do_not_overflow(anywhere):
    assert anywhere.run(ca.quantile, np.array([-100, 100], "i1"), 0.75) == 50
    assert anywhere.run(ca.median, np.array([65504, 65440], "f2")) == 65472


def test_quantiles_never_fall(anywhere):
    q = np.sort(np.concatenate([0.5 + np.arange(-50, 50) * 2.0**-54, np.linspace(0, 1, 99)]))
    x = np.random.default_rng(0).normal(size=(200, 2)) * [1, 1e-3]
    assert (np.diff(anywhere.run(ca.quantile, x, q, 1), axis=0) >= 0).all()


@pytest.mark.parametrize("length", [13, 3000, 70_001])
def test_a_nan_spoils_only_its_own_slice(native, length):
    x = values_of("normal", (3, length), "f4")
    x[0, 5], x[2] = -nan, nan
    for function in ("quantile", "nanquantile"):
        got = native.run(getattr(ca, function), x, [0.5], 1)
        np.testing.assert_allclose(got, numpys(function, x.astype("f8"), [0.5], 1), 1e-15)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1), ()])
def test_views_axes_and_shapes_of_q(unemulated, view, axis):
    x = values_of("normal", (23, 40, 17), "f8")
    held, x = VIEWS[view](unemulated.array(x)), VIEWS[view](x)
    for q, keepdims in ((30, False), ([[10, 20], [99, 0]], True), ([50], False)):
        got = unemulated.get(unemulated.call(ca.percentile, held, q, axis, keepdims=keepdims))
        expected = np.percentile(x, q, axis, keepdims=keepdims)
        np.testing.assert_allclose(got, expected, 1e-14, 1e-14, strict=True)


def test_the_axes_of_q_come_first_where_numpys_nan_forms_misplace_them():
    x, q = values_of("normal", (3, 4, 5), "f8"), [[10, 20, 30], [0, 100, 50]]
    expected = np.percentile(x, q, (0, 1))
    np.testing.assert_allclose(ca.nanpercentile(x, q, (0, 1)), expected, 1e-14, 1e-14, strict=True)


def test_the_result_of_a_transposed_array(anywhere):
    x = values_of("normal", (4, 13, 6), "f8")
    got = anywhere.get(
        anywhere.call(ca.quantile, anywhere.array(x).T, [[0.2], [0.7]], 1, keepdims=True)
    )
    np.testing.assert_allclose(got, np.quantile(x.T, [[0.2], [0.7]], 1, keepdims=True), 1e-14)


def test_out_may_overlap_and_have_another_dtype(anywhere):
    x = values_of("normal", (13, 13), "f8")
    held, narrow = anywhere.array(x), anywhere.array(np.zeros(13), "f4")
    assert anywhere.call(ca.median, held, 1, narrow, True) is narrow
    assert_same(anywhere.get(held), x)
    anywhere.call(ca.median, held, 1, held[0])
    assert_same(anywhere.get(held)[0], np.median(x, 1))
    assert_same(anywhere.get(narrow), np.median(x, 1).astype("f4"))


def test_empty_and_0_d(anywhere):
    assert_same(anywhere.run(ca.median, np.empty((2, 0), "i4"), 1), np.full(2, nan))
    assert anywhere.run(ca.median, np.empty((0, 3)), 1).shape == (0,)
    assert anywhere.run(ca.quantile, np.ones((2, 3)), [], 1).shape == (0, 2)
    assert anywhere.run(ca.median, np.array(3.0)) == 3


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"q": 1.5}, ValueError, r"range \[0, 1\]"),
        ({"q": [0.5, nan]}, ValueError, "range"),
        ({"q": -1e-300}, ValueError, "range"),
        ({"q": 1j}, TypeError, "q must hold real"),
        ({"q": "half"}, TypeError, "q must hold real"),
        ({"method": "linar"}, ValueError, "method must be one of"),
        ({"axis": 2}, np.exceptions.AxisError, "out of bounds"),
        ({"axis": (0, 0)}, ValueError, "repeated"),
        ({"a": np.ones(3, "c8")}, TypeError, "real numbers"),
        ({"a": np.ones(0, "i4"), "method": "lower"}, ValueError, "empty slice"),
        ({"out": np.ones(2)}, ValueError, "out has shape"),
    ],
)
def test_bad_arguments_raise_before_anything_runs(emulator, arguments, error, message):
    arguments = {"a": np.ones((2, 3)), "q": 0.5} | arguments
    for name in arguments.keys() & {"a", "out"}:
        arguments[name] = emulator.to_device(arguments[name])
    with pytest.raises(error, match=message):
        ca.quantile(**arguments)
    assert emulator.launches == 0


def test_a_q_on_the_device_cannot_be_captured(emulator):
    x, q = emulator.to_device(np.ones(3)), emulator.to_device([0.5])
    emulator.stream.ptr, emulator.is_capturing = 7, lambda stream: True
    with pytest.raises(RuntimeError, match="q on the device waits on the host"):
        ca.quantile(x, q)
