"""Reductions and scans of Dask arrays: lazy, and with the answers for the whole array."""

import warnings

import numpy as np
import pytest

import cupyx_accel as ca
from tests.chunked import chunks_for
from tests.commands import python
from tests.reference import REDUCTIONS, SCANS, assert_right, sample

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::FutureWarning")

SHAPE = (11, 6, 4)
# Uneven, one of them empty, and more than Dask merges in one step.
CHUNKS = ((2, 1, 0, 3, 2, 3), (4, 2), (4,))
VALUES = sample("sum", SHAPE, "f8")
WITH_NAN = sample("nansum", SHAPE, "f8")
MASK = sample("sum", SHAPE[1:], "?")
ON_GPU = pytest.param("cupy", marks=pytest.mark.gpu)


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("something was computed too early")


@pytest.fixture(autouse=True)
def _only_explicit_computing():
    with dask.config.set(scheduler=refuse_to_compute):
        yield


@pytest.fixture(params=["numpy", ON_GPU])
def chunks(request):
    return chunks_for(request, request.param)


def assert_like_whole(got, expected):
    pairs = zip(got, expected, strict=True) if isinstance(expected, tuple) else [(got, expected)]
    for each, wanted in pairs:
        np.testing.assert_allclose(each, wanted, 1e-12, 1e-13, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "c16"])
@pytest.mark.parametrize("name", REDUCTIONS + SCANS)
def test_every_function(chunks, name, dtype):
    values = sample(name, SHAPE, dtype)
    for axis in (None, 0, -1):
        got = chunks.get(getattr(ca, name)(chunks.array(values, CHUNKS), axis))
        assert_right(name, got, values, axis)


OPTIONS = [
    ("sum", {"axis": (0, 2), "keepdims": True, "initial": 2.5, "where": MASK}),
    ("sum", {"axis": ()}),
    ("sum", {"axis": 0, "dtype": "i2"}),
    ("sum", {"where": False}),
    ("max", dict.fromkeys(["keepdims", "initial", "where"], np._NoValue)),
    ("nanprod", {"axis": 0, "initial": 3}),
    ("max", {"axis": 0, "initial": 0.5, "where": MASK}),
    ("nanmin", {"axis": 0, "initial": 0.5, "where": MASK}),
    ("argmax", {"keepdims": True}),
    ("all", {"axis": 0, "where": MASK.tolist()}),
    ("mean", {"axis": (0, 1), "where": MASK}),
    ("nanmean", {"axis": (0, 1), "where": MASK}),
    ("var", {"axis": (0, 1), "ddof": 1.5, "where": MASK}),
    ("var", {"axis": 0, "mean": VALUES[:1]}),
    ("nanstd", {"axis": 0, "mean": 0.25, "correction": 1}),
    ("minmax", {"axis": 0}),
    ("meanvar", {"axis": (0, 1), "ddof": 1, "keepdims": True}),
    ("logsumexp", {"axis": 0, "b": VALUES[::-1].copy(), "return_sign": True}),
    ("logsumexp", {"axis": 0, "b": VALUES[::-1].copy()}),
    ("logsumexp", {"axis": (0, 1), "b": np.ones((2, 1, 1, 1))}),
    ("logsumexp", {"b": 2}),
    ("cumsum", {"axis": 0, "reverse": True}),
    ("cumsum", {"axis": 2, "reverse": True, "exclusive": True}),
    ("cumsum", {"axis": 0, "dtype": "i2"}),
    ("nancumprod", {"axis": 0, "exclusive": True}),
    ("cummin", {"exclusive": True}),
    ("logcumsumexp", {"axis": 0, "reverse": True, "exclusive": True}),
    ("cumulative_sum", {"axis": 0, "include_initial": True}),
    ("cumulative_prod", {"axis": 2, "include_initial": True}),
]


@pytest.mark.parametrize(("name", "options"), OPTIONS, ids=[" ".join([n, *o]) for n, o in OPTIONS])
def test_options(chunks, name, options):
    values, function = WITH_NAN if name.startswith("nan") else VALUES, getattr(ca, name)
    arrays = {key: value for key, value in options.items() if isinstance(value, np.ndarray)}
    if isinstance(options.get("where"), list) and chunks.module is not np:
        arrays["where"] = MASK
    expected = function(values, **options)
    for place in (chunks.place, lambda array: chunks.array(array, 3)):
        placed = options | {key: place(array) for key, array in arrays.items()}
        assert_like_whole(chunks.get(function(chunks.array(values, CHUNKS), **placed)), expected)


@pytest.mark.parametrize("name", [name for name in REDUCTIONS + SCANS if "nanarg" not in name])
def test_special_values_across_chunks(chunks, name):
    inf, nan = np.inf, np.nan
    values = np.array(
        [
            [nan, nan, nan, nan, nan, nan],
            [nan, nan, 1, 2, nan, 2],
            [1, 3, 3, nan, nan, 0],
            [-inf, -inf, -inf, -inf, -inf, -inf],
            [-inf, -inf, -200, -200, 0, -20],
            [1, inf, 2, inf, -inf, 0],
        ]
    )
    got = chunks.get(getattr(ca, name)(chunks.array(values, (6, 2)), 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_like_whole(got, getattr(ca, name)(values, 1))


@pytest.mark.parametrize("name", ["nanmax", "nanargmin", "nanmean", "nanvar"])
def test_a_chunk_of_nan_alone_gives_no_warning(chunks, name):
    values = np.array([np.nan, np.nan, np.inf if "arg" in name else 1, np.nan])
    assert chunks.get(getattr(ca, name)(chunks.array(values, 2))) == getattr(ca, name)(values)


@pytest.mark.parametrize(
    ("values", "b", "expected"),
    [
        ([1, 1, -np.inf], [1, 1, np.nan], np.nan),
        ([1000, 0, 0], [1, np.inf, 1], np.inf),
        ([np.inf, np.inf, 1], [1, -1, 1], np.nan),
    ],
)
def test_a_chunk_whose_weighted_sum_is_not_finite_is_not_dropped(chunks, values, b, expected):
    x, b = (chunks.array(np.array(each, "f8"), 2) for each in (values, b))
    np.testing.assert_array_equal(chunks.get(ca.logsumexp(x, b=b)), expected)


def test_an_all_nan_slice_raises_when_computed(chunks):
    lazy = ca.nanargmax(chunks.array(np.full(4, np.nan), 2))
    with pytest.raises(ValueError, match="All-NaN"):
        chunks.get(lazy)


def test_the_first_tie_wins_in_the_order_of_the_whole_array(chunks):
    values = np.zeros((4, 4))
    values[1, 0] = values[0, 3] = 1
    assert chunks.get(ca.argmax(chunks.array(values, 2))) == 3


def test_partial_results_are_not_rounded_to_float16(chunks):
    ones = chunks.array(np.ones(5000, "f2"), 2049)
    assert chunks.get(ca.cumsum(ones))[-1] == 5000
    assert chunks.get(ca.sum(chunks.array(np.array([6e4, 6e4, -6e4], "f2"), 2))) == 6e4


def test_carries_do_not_drift(chunks):
    values = np.array([2**24] + [1] * 20, "f4")
    assert chunks.get(ca.cumsum(chunks.array(values, 1)))[-1] == 2**24 + 20


def test_variance_survives_a_large_offset(chunks):
    values = sample("var", 400, "f4") + np.float32(1e6)
    assert_right("var", chunks.get(ca.var(chunks.array(values, 50))), values)


@pytest.mark.parametrize(
    ("offset", "dtype"),
    [(1e15, "f8"), (10**15, "i8"), (2**31 - 2, "i4"), (65_534, "u2"), (1e15j, "c16")],
)
@pytest.mark.parametrize("size", [1, 3, 7])
def test_a_double_precision_variance_survives_a_large_offset(chunks, offset, dtype, size):
    values = np.tile([0, 1, 1, 0, 0, 1], 10) * (1j if dtype == "c16" else 1) + offset
    x = chunks.array(values.astype(dtype), size)
    for lazy in (ca.var(x), ca.nanvar(x, where=chunks.array(np.arange(60) >= 12, size))):
        np.testing.assert_allclose(chunks.get(lazy), 0.25, 1e-15)


def test_the_variance_of_a_huge_constant_is_0(chunks):
    assert chunks.get(ca.var(chunks.array(np.full(100, 1e300), 7))) == 0


@pytest.mark.parametrize(
    ("name", "values", "last"),
    [
        ("sum", [1e8, 0, -1e8, 1], 1),
        ("mean", [1e8, 0, -1e8, 1], 0.25),
        ("cumsum", [1e8, 0, -1e8, 1], 1),
        ("cumsum", [1e8, 1, -1e8, 0], 1),
        ("prod", [1e-30, 1e-30, 1e30, 1e30], 1),
        ("cumprod", [1e-20, 1, 1e20, 1e20], 1e20),
    ],
)
@pytest.mark.parametrize("chunks", ["numpy", "emulator", ON_GPU], indirect=True)
def test_partial_results_are_not_rounded_to_float32(chunks, name, values, last):
    got = chunks.get(getattr(ca, name)(chunks.array(np.array(values, "f4"), 2)))
    np.testing.assert_allclose(got.flat[-1], np.float32(last), 2e-7, strict=True)


@pytest.mark.parametrize("name", ["nansum", "nanprod", "nanmean", "nancumsum", "nancumprod"])
def test_nan_is_looked_for_before_the_cast(chunks, name):
    x = chunks.array(np.array([complex(3, np.nan), 2, complex(5, np.nan)]), 2)
    with pytest.warns(np.exceptions.ComplexWarning):
        assert chunks.get(getattr(ca, name)(x, dtype="f8")).flat[-1] == 2


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0)])
@pytest.mark.parametrize("name", ["sum", "all", "logsumexp", "cumsum"])
def test_empty_and_0d(chunks, name, shape):
    values = np.full(shape, 2.0)
    for axis in (None, 0):
        got = chunks.get(getattr(ca, name)(chunks.array(values, 2), axis))
        assert_like_whole(got, getattr(ca, name)(values, axis))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
@pytest.mark.parametrize("chunks", ["numpy", "emulator", ON_GPU], indirect=True)
def test_a_mask_beside_an_empty_array(chunks, shape):
    values, where = np.empty(shape), np.empty(shape, bool)
    lazy = ca.sum(chunks.array(values, 2), 0, initial=2, where=chunks.place(where))
    assert_like_whole(chunks.get(lazy), np.full(shape[1], 2.0))


@pytest.mark.parametrize("name", ["sum", "max", "var"])
def test_chunks_of_unknown_size(chunks, name):
    values = np.arange(9.0)
    x = chunks.array(values, 2)
    # Dask's selection forgets the type of its chunks.
    selected = x[x > 4].map_blocks(lambda chunk: chunk, meta=x._meta)
    assert_right(name, chunks.get(getattr(ca, name)(selected)), values[5:])


def test_a_selection_of_nothing_has_no_maximum():
    x = da.arange(4, chunks=2)
    with pytest.raises(ValueError, match="no identity"):
        ca.max(x[x > 9]).compute(scheduler="sync")


def test_calls_that_differ_share_no_tasks():
    x = da.from_array(VALUES, CHUNKS)
    calls = [
        *((ca.var, {"ddof": ddof}) for ddof in (0, 1)),
        *((ca.sum, {"initial": initial}) for initial in (0, 1)),
        *((ca.logsumexp, {"b": b}) for b in (1, 2)),
        *((ca.cumsum, {"dtype": dtype}) for dtype in ("i2", "i4", "f8")),
    ]
    results = dask.compute(*(call(x, 0, **options) for call, options in calls), scheduler="sync")
    assert_like_whole(results, tuple(call(VALUES, 0, **options) for call, options in calls))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ca.sum(x, out=np.zeros(())), TypeError, "out cannot be filled lazily"),
        (lambda x: ca.nanargmax(x, out=np.zeros((), int)), TypeError, "out cannot"),
        (lambda x: ca.cumsum(x, out=x), TypeError, "out cannot"),
        (lambda x: ca.sum(x, initial=x[0]), TypeError, "initial must be a scalar"),
        (lambda x: ca.sum(x, 1), np.exceptions.AxisError, "out of bounds"),
        (lambda x: ca.sum(x, where=x), TypeError, "where must have dtype bool"),
        (lambda x: ca.sum(x, where=x[:3] > 0), ValueError, "does not broadcast"),
        (lambda x: ca.max(x[:0]), ValueError, "no identity"),
        (lambda x: ca.sum(x.astype(str)), TypeError, "not numeric"),
        (lambda x: ca.argmax(x[x > 0]), ValueError, "unknown size"),
        (lambda x: ca.cumsum(x[x > 0]), ValueError, "unknown size"),
    ],
)
def test_bad_calls_raise_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call(da.ones(4, chunks=2))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ca.linear_recurrence(np.ones((0, 0)), x),
        lambda x: ca.softmax(x, 0),
        lambda x: ca.vecdot(x, np.ones((0, 0))),
    ],
)
def test_several_operands_with_many_chunks_of_no_elements(request, call):
    chunks, x = chunks_for(request, "numpy"), np.ones((0, 0))
    assert_like_whole(chunks.get(call(chunks.array(x, ((0, 0), (0, 0))))), call(x))


@pytest.mark.parametrize("function", [ca.nanargmax, ca.logcumsumexp])
def test_explain_speaks_of_a_chunk(chunks, function):
    explanation = ca.explain(function, chunks.array(VALUES, CHUNKS), 0)
    assert explanation.accelerator == ("numpy" if chunks.module is np else "native")
    assert "float64[3, 4, 4]" in explanation.call
    assert "12 Dask chunks" in explanation.call


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["sum", "nanmean", "nanstd", "nanmax", "argmax", "cumsum"])
def test_dasks_own_functions_work_overridden(request, name):
    chunks, values = chunks_for(request, "cupy"), sample(name, SHAPE, "f8")
    with ca.overrides():
        got = getattr(da, name)(chunks.array(values, 4), axis=0).compute(scheduler="threads")
    assert_like_whole(got.get(), getattr(np, name)(values, axis=0))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_a_flattened_scan_of_nothing_stays_on_the_device(emulator, shape):
    x = emulator.to_device(np.empty(shape))
    result = ca.cumsum(da.from_array(x, 2, asarray=False, name=False, meta=x[:0, :0]))
    assert (result.shape, type(result._meta)) == ((0,), type(x))
    assert type(result.compute(scheduler="sync")) is type(x)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_negative_zero_is_carried_between_chunks(dtype):
    x = -np.zeros(7, dtype)
    x[5] = 0
    assert (
        ca.cumsum(da.from_array(x, 2)).compute(scheduler="sync").tobytes() == x.cumsum().tobytes()
    )


@pytest.mark.parametrize(
    ("name", "values", "dtype", "expected"),
    [
        ("sum", [1 + 1e-9, -1, 0, 0], "f4", 0),
        ("nansum", [1 + 1e-9, np.nan, -1, 0], "f4", 0),
        ("mean", [1 + 1e-9, 0, -1, 0], "f4", 0),
        ("sum", [2049, 0, -2048, 0], "f2", 0),
        ("sum", [0.9, 0.9, 0.9, 0.9], "i4", 0),
        ("prod", [1e-60, 1, 1e30, 1e30], "f4", 0),
        ("cumsum", [1 + 1e-9, -1, 0, 0], "f4", [1, 0, 0, 0]),
        ("cumsum", [0, 1 + 1e-9, -1, 0], "f4", [0, 1, 0, 0]),
        ("nancumsum", [np.nan, 2049, -2048, 0], "f2", [0, 2048, 0, 0]),
        ("cumsum", [0.9, 0.9, 0.9, 1.9], "i4", [0, 0, 0, 1]),
        ("cumprod", [1e-60, 1, 1e30, 1e30], "f4", [0, 0, 0, 0]),
    ],
)
def test_dtype_casts_the_elements(chunks, name, values, dtype, expected):
    got = chunks.get(getattr(ca, name)(chunks.array(np.array(values), 2), dtype=dtype))
    np.testing.assert_array_equal(got, np.array(expected, dtype), strict=True)


def test_a_lazy_data_array_made_by_another_call_may_be_the_mask():
    xarray, values = pytest.importorskip("xarray"), np.arange(8.0).reshape(2, 4)
    lazy = da.from_array(values, 2)
    total = ca.sum(lazy, where=xarray.DataArray(ca.max(lazy, axis=0) > 4))
    assert total.compute(scheduler="sync") == 24


@pytest.mark.parametrize("function", [ca.sum, ca.nanargmax, ca.cumsum, ca.meanvar])
def test_explain_computes_nothing_of_a_lazy_data_array(function):
    xarray, lazy = pytest.importorskip("xarray"), da.from_array(VALUES, 4)
    for data in (lazy, ca.max(lazy, axis=0)):
        explanation = ca.explain(function, xarray.DataArray(data), axis=0)
        assert explanation.accelerator == "numpy"
        assert f"float64{list(data.shape)}" in explanation.call


@pytest.mark.parametrize("a_is_lazy", [False, True])
def test_explain_computes_nothing_of_a_lazy_mask(a_is_lazy):
    xarray, lazy = pytest.importorskip("xarray"), da.from_array(VALUES, 4)
    where = xarray.DataArray(ca.max(lazy, axis=0) > 4)
    assert ca.explain(ca.sum, lazy if a_is_lazy else VALUES, where=where).accelerator == "numpy"


def test_query_planning_gives_one_clear_error():
    done = python(
        "-c",
        "import dask.array as da, cupyx_accel as ca, pytest\n"
        "x = da.ones(4, chunks=2)\n"
        "masked, explained = lambda a: ca.sum(a, where=[1]), lambda a: ca.explain(ca.max, a)\n"
        "for call in ca.sum, ca.cumsum, ca.nanargmax, masked, explained:\n"
        "    with pytest.raises(ca.UnavailableError, match='array.query-planning'):\n"
        "        call(x)\n",
        DASK_ARRAY__QUERY_PLANNING="True",
    )
    assert (done.returncode, done.stderr) == (0, "")
