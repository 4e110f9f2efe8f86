"""`groupby` and `resample`, in memory and, through flox, on Dask."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.libraries.comparing import assert_only, on_gpu_only, with_gaps
from tests.libraries.fields import dataset, field, xarray

GROUPINGS = {
    "month": lambda a: a.groupby("time.month"),
    "season": lambda a: a.groupby("time.season"),
    "labels with NaN": lambda a: a.groupby("kind"),
    "a dimension": lambda a: a.groupby("time"),
    "no coordinate": lambda a: a.groupby("lon"),
    "two dimensions": lambda a: a.groupby("region"),
    "two labels": lambda a: a.groupby(["time.month", "kind"]),
    "an empty bin": lambda a: a.groupby_bins("lat", [-90, 10, 20, 90]),
    "an empty month": lambda a: a.resample(time="MS"),
    "days": lambda a: a.resample(time="10D", closed="right"),
}
REDUCTIONS = {
    "sum": ({}, "group_reduce"),
    "sum min_count": ({"min_count": 7}, "group_reduce"),
    "sum with NaN": ({"skipna": False}, "group_reduce"),
    "prod": ({}, "group_reduce"),
    "mean": ({"keep_attrs": False}, "group_reduce"),
    "var": ({"ddof": 1}, "group_reduce"),
    "std": ({}, "group_reduce"),
    "min": ({}, "group_reduce"),
    "max": ({}, "group_reduce"),
    "count": ({}, "group_reduce"),
    "median": ({}, "nanmedian"),
    "first": ({}, "argmax"),
    "last": ({}, "argmax"),
    "quantile": ({"q": [0.1, 0.5]}, "nanquantile"),
    "quantile scalar": ({"q": 0.3, "method": "lower"}, "nanquantile"),
}


def reduced(grouping, reduction):
    options, name = REDUCTIONS[reduction][0], reduction.split()[0]
    return lambda a: getattr(GROUPINGS[grouping](a), name)(**options)


def without_flox(call):
    """xarray's own loop, which CuPy data has always had, whether or not flox is installed."""

    def reference(*arrays):
        with xarray.set_options(use_flox=False):
            return call(*arrays)

    return reference


@pytest.fixture
def as_in_the_loop(compare):
    return lambda call, a: compare(call, a, reference=without_flox(call), atol=1e-6)


@pytest.mark.cover(1)
@pytest.mark.parametrize("grouping", ["an empty month", *on_gpu_only("labels with NaN")])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_each_reduction(as_in_the_loop, grouping, reduction):
    rows = as_in_the_loop(reduced(grouping, reduction), field())
    assert_only(rows, REDUCTIONS[reduction][1])


@pytest.mark.parametrize("make", [field, dataset])
@pytest.mark.parametrize("grouping", GROUPINGS)
def test_each_grouping(as_in_the_loop, grouping, make):
    assert_only(as_in_the_loop(lambda a: GROUPINGS[grouping](a).mean(), make()))


@pytest.mark.parametrize("reduction", ["median", "sum min_count", *on_gpu_only("std", "count")])
def test_variables_of_every_kind_in_a_dataset(as_in_the_loop, reduction):
    data = dataset().assign(host_names=("time", ["a"] * field().time.size), host_scalar=1.5)
    assert_only(as_in_the_loop(reduced("month", reduction), data))


@pytest.mark.parametrize(
    ("dtype", "name"),
    [("i2", "mean"), *on_gpu_only(("i2", "sum"), ("?", "any"), ("c8", "var"), ("f2", "max"))],
)
def test_other_dtypes(as_in_the_loop, dtype, name):
    assert_only(as_in_the_loop(lambda a: getattr(a.resample(time="10D"), name)(), field(dtype)))


@pytest.mark.parametrize("make", [field, dataset])
@pytest.mark.parametrize("dim", [["lon", "time"], *on_gpu_only(...)])
def test_further_dimensions(as_in_the_loop, monkeypatch, make, dim):
    monkeypatch.setattr("cupyx_accel._overrides.libraries.grouped.MAX_BATCH_BYTES", 400)
    assert_only(as_in_the_loop(lambda a: a.resample(time="10D").mean(dim), make()))


def test_seasons_that_overlap(as_in_the_loop):
    seasons = xarray.groupers.SeasonGrouper(["JFM", "FMA", "AM"])
    rows = as_in_the_loop(lambda a: a.groupby(time=seasons).mean(), field())
    assert "xarray groupby stock CuPy 1 the groups overlap, or there are none" in rows


@pytest.mark.parametrize("name", ["first", "last"])
def test_the_ends_of_seasons_that_overlap(as_in_the_loop, name):
    seasons = xarray.groupers.SeasonGrouper(["JF", "FMA"])
    as_in_the_loop(lambda a: getattr(a.groupby(time=seasons), name)(), field())


def test_a_quantile_keeps_what_xarray_keeps(as_in_the_loop):
    """With one member in each group, a coordinate that is out of order would still fit."""
    unsorted = field().assign_coords(lat=[5, 1, 3])
    assert_only(
        as_in_the_loop(lambda a: a.groupby("lat").quantile(0.3, keep_attrs=False), unsorted)
    )


def test_a_quantile_of_all_dimensions_by_a_resampler(as_in_the_loop):
    months = xarray.groupers.TimeResampler("MS")
    assert_only(as_in_the_loop(lambda a: a.groupby(time=months).quantile([0.3], ...), field()))


def test_groups_of_one_size_share_a_call(as_in_the_loop):
    assert as_in_the_loop(lambda a: a.groupby("time").median(), field()) == ["nanmedian native 1"]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda groups: groups.mean(dtype="f4"), "it has the option dtype"),
        (lambda groups: groups.mean("lat"), "it does not reduce along the groups"),
        (lambda groups: groups.reduce(np.nanmean), "nanmean is not one of xarray's own"),
    ],
)
def test_all_else_is_left_to_the_loop(as_in_the_loop, call, reason):
    rows = as_in_the_loop(lambda a: call(a.groupby("time.month")), field())
    assert f"xarray groupby stock CuPy 1 {reason}" in rows


def test_a_bad_dimension_gets_xarrays_error(cupy):
    array = field().copy(data=cupy.asarray(field().data))
    with (
        ca.overrides(),
        pytest.raises(ValueError, match=r"cannot reduce over|not found in data dimensions"),
    ):
        array.groupby("time.month").mean("depth")


@pytest.mark.parametrize("grouping", ["an empty month", *on_gpu_only("labels with NaN")])
@pytest.mark.parametrize(
    "reduction",
    [
        *("mean", "std", "count", "median", "last"),
        *on_gpu_only("sum", "sum min_count", "sum with NaN", "prod", "var", "min", "max"),
        *on_gpu_only("first", "quantile"),
    ],
)
def test_dask_chunks_through_flox(compare, grouping, reduction):
    pytest.importorskip("flox")
    pytest.importorskip("dask.array")
    is_blockwise = reduction in ("median", "quantile")
    chunked = field().copy(data=field().chunk(time=-1 if is_blockwise else 13, lat=2).data)
    assert_only(compare(reduced(grouping, reduction), chunked, rtol=2e-5, atol=1e-6))


@pytest.mark.parametrize("engine", [None, "flox", "numpy"])
@pytest.mark.parametrize("func", ["nanmean", *on_gpu_only("max", "count")])
def test_flox_itself(compare, func, engine):
    flox = pytest.importorskip("flox")
    labels = np.resize([5, 2, np.nan, 2, 7], 20)

    def call(a):
        options = {"expected_groups": [2, 3, 5], "fill_value": -1, "engine": engine}
        return flox.groupby_reduce(a, labels, func=func, **options)[0]

    assert_only(compare(call, with_gaps((20, 3)).T))


def test_the_lazy_result_knows_that_its_chunks_are_cupys(cupy):
    pytest.importorskip("flox")
    chunked = field().copy(data=cupy.asarray(field().data)).chunk(time=13)
    with ca.overrides():
        assert isinstance(chunked.groupby("time.month").mean().data._meta, cupy.ndarray)


def test_the_sums_of_squares_of_older_flox(compare):
    core = pytest.importorskip("flox.core")
    labels, values = np.resize([2, 0, 2], 20), with_gaps((20, 3)).T

    def call(a):
        return core.generic_aggregate(
            labels,
            a,
            engine="numpy",
            func="nansum_of_squares",
            size=3,
            fill_value=0,
            dtype=np.dtype("f8"),
        )

    def reference(a):
        return np.stack([np.nansum(a[:, labels == k].astype("f8") ** 2, 1) for k in range(3)], 1)

    assert_only(compare(call, values, reference=reference))
