"""`rolling`, `rolling_exp`, `ffill` and `bfill`."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.libraries.comparing import assert_only, on_gpu_only
from tests.libraries.fields import dataset, field, xarray

STATISTICS = ["sum", "mean", "var", "std", "min", "max", "count"]


@pytest.fixture(autouse=True)
def _by_xarrays_own_windows():
    with xarray.set_options(use_bottleneck=False):
        yield


@pytest.mark.cover(1)
@pytest.mark.parametrize(
    "options",
    [
        {"time": 4, "center": True, "min_periods": 2},
        {"time": 3},
        *on_gpu_only({"time": 5, "center": True}, {"lon": 3, "center": True, "min_periods": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", STATISTICS)
def test_each_statistic(compare, name, options):
    rows = compare(lambda a: getattr(a.rolling(**options), name)(), field(), atol=1e-6)
    assert_only(rows, "move_sum" if name == "count" else f"move_{name}")


@pytest.mark.parametrize(
    ("dtype", "name"),
    [("i2", "max"), ("?", "mean"), *on_gpu_only(("i2", "sum"), ("i4", "var"), ("?", "count"))],
)
def test_other_dtypes(compare, dtype, name):
    rows = compare(lambda a: getattr(a.rolling(time=3, center=True), name)(), field(dtype))
    assert_only(rows)


@pytest.mark.parametrize(
    "call",
    [
        lambda rolling: rolling.mean(keep_attrs=False),
        lambda rolling: rolling.var(ddof=1),
        lambda rolling: rolling.count(),
    ],
)
def test_a_dataset(compare, call):
    assert_only(compare(lambda a: call(a.rolling(time=4, min_periods=1)), dataset(), atol=1e-6))


@pytest.mark.cover(1)
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(("name", "dtype"), [("mean", "f4"), ("max", "i2"), ("count", "f4")])
def test_dask_chunks(compare, name, dtype, center):
    pytest.importorskip("dask.array")

    def call(a):
        return getattr(a.rolling(time=6, center=center, min_periods=2), name)()

    chunked = field(dtype).copy(data=field(dtype).chunk(time=13, lat=2).data)
    rows = compare(call, chunked, reference=lambda a: call(a.compute()), atol=1e-6)
    assert_only(rows, "move_sum" if name == "count" else f"move_{name}")


def test_a_count_without_attributes(compare):
    assert_only(compare(lambda a: a.rolling(time=3).count(keep_attrs=False), field()))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda a: a.rolling(time=3, lon=2).max(), "several dimensions"),
        (lambda a: a.rolling(lat=5, min_periods=1).max(), "longer than the axis"),
        (lambda a: a.rolling(time=3).prod(), "no moving prod"),
        (lambda a: a.rolling(time=3, min_periods=1).var(skipna=False), "option skipna"),
    ],
)
def test_all_else_is_left_to_xarray(compare, call, reason):
    rows = compare(call, field(), atol=1e-6)
    assert any(row.startswith("xarray rolling stock CuPy") and reason in row for row in rows)


def by_pandas(call, *arrays):
    """Return the first array with `call` of the data frames that have a row for each time."""
    tables = (a.values.reshape(len(a), -1).astype("f8") for a in arrays)
    frames = [xarray.DataArray(each).to_pandas() for each in tables]
    result = arrays[0].copy(data=call(*frames).values.reshape(arrays[0].shape).astype("f4"))
    result.encoding = {}
    return result


@pytest.mark.parametrize("chunks", [None, 4])
@pytest.mark.parametrize("limit", [1, *on_gpu_only(None)])
@pytest.mark.parametrize("name", ["ffill", "bfill"])
def test_fills(compare, name, limit, chunks):
    if chunks:
        pytest.importorskip("dask.array")
    rows = compare(
        lambda a: getattr(a, name)("time", limit),
        field().chunk(time=chunks) if chunks else field(),
        reference=lambda a: by_pandas(lambda frame: getattr(frame, name)(limit=limit), a),
    )
    assert_only(rows)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "cov", "corr"])
def test_exponential_windows(compare, name):
    arrays = [field(), field(seed=1)][: 1 + (name in ("cov", "corr"))]
    rows = compare(
        lambda a, *others: getattr(a.rolling_exp(time=4), name)(*others),
        *arrays,
        reference=lambda *arrays: by_pandas(
            lambda frame, *others: getattr(frame.ewm(span=4), name)(*others), *arrays
        ),
    )
    assert_only(rows, "linear_recurrence")


def test_the_dtypes_of_exponential_windows(cupy):
    """They are numbagg's."""
    narrow, single, imaginary = (
        field().copy(data=cupy.asarray(field(dtype).data)) for dtype in ("i2", "f4", "c8")
    )
    with ca.overrides():
        assert narrow.rolling_exp(time=4).mean().dtype == "f8"
        assert narrow.rolling_exp(time=4).cov(single).dtype == "f4"
        with pytest.raises(TypeError, match="only real numbers"):
            imaginary.rolling_exp(time=4).mean()


def test_min_weight(compare):
    from xarray.computation.rolling_exp import RollingExp

    series = xarray.DataArray([1, 4, np.nan, np.nan, 2.0], dims="x")
    # The weights are 0.5, 0.75, 0.375, 0.1875 and 0.59375.
    expected = series.copy(data=[np.nan, 3, np.nan, np.nan, (4.5 / 8 + 2) / (1.5 / 8 + 1)])
    compare(
        lambda a: RollingExp(a, {"x": 0.5}, "alpha", min_weight=0.55).mean(),
        series,
        reference=lambda a: expected,
    )


def test_exponential_windows_of_chunks_in_a_dataset(compare):
    pytest.importorskip("dask.array")

    def reference(data):
        return data.assign(heat=by_pandas(lambda frame: frame.ewm(span=4).mean(), data.heat))

    data = dataset()[["heat", "depth"]].chunk(time=13)
    assert_only(compare(lambda a: a.rolling_exp(time=4).mean(), data, reference=reference))


@pytest.mark.parametrize("name", ["std", "cov", "corr"])
def test_exponential_windows_survive_an_offset(compare, name):
    noise = np.random.default_rng(0).normal(size=(2, 200))
    noise[0, 50:150], noise[:, :3] = np.nan, 1
    arrays = [xarray.DataArray(1e9 + each, dims="t") for each in noise[: 1 + (name != "std")]]

    def reference(*arrays):
        first, *others = ((each - 1e9).to_pandas() for each in arrays)
        return arrays[0].copy(data=getattr(first.ewm(span=20), name)(*others).values)

    def call(a, *others):
        return getattr(a.rolling_exp(t=20), name)(*others)

    compare(call, *arrays, reference=reference, rtol=1e-9)


def test_an_exponential_variance_of_chunks(compare):
    pytest.importorskip("dask.array")
    compare(
        lambda a: a.rolling_exp(time=4).var(),
        field().chunk(time=13),
        reference=lambda a: by_pandas(lambda frame: frame.ewm(span=4).var(), a),
    )
