"""`weighted`, and the sums and counts that skip NaN."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.libraries.comparing import assert_only, on_gpu_only
from tests.libraries.fields import dataset, field, xarray

LATITUDES = field().lat
COSINES = np.cos(np.deg2rad(LATITUDES)).rename("area")
NAMES = ["sum", "mean", "std", *on_gpu_only("var", "sum_of_weights", "sum_of_squares")]


@pytest.mark.parametrize("name", NAMES)
def test_each_statistic_is_one_call(compare, name):
    rows = compare(lambda a, w: getattr(a.weighted(w), name)(("lat", "lon")), field(), COSINES)
    assert_only(rows)
    assert len(rows) == 2  # the other is xarray's look for NaN among the weights


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a.weighted(COSINES).mean("time", keep_attrs=False),
        lambda a: a.weighted(COSINES[::-2]).mean("lat"),
        lambda a: a.weighted(COSINES * xarray.DataArray([1, 0], dims="run")).mean("lat"),
        lambda a: a.weighted(LATITUDES > 0).mean("lat"),
        *on_gpu_only(
            lambda a: a.weighted(COSINES).mean(),
            lambda a: a.weighted(COSINES).var("lat", skipna=False),
            lambda a: a.weighted(COSINES * xarray.DataArray([1, 2], dims="run")).mean(
                ["run", "lon"]
            ),
            lambda a: a.weighted(LATITUDES.astype("i2")).mean("lat"),
            lambda a: a.weighted(COSINES.astype("f4")).mean("lat"),
        ),
    ],
)
def test_weights_on_the_host(compare, call):
    assert_only(compare(call, field(), rtol=1e-5, atol=1e-6))


@pytest.mark.cover(1)
@pytest.mark.parametrize("name", ["mean", "std"])
@pytest.mark.parametrize(
    "weights", [COSINES, (COSINES * field().lon).fillna(1)], ids=["1-D", "2-D"]
)
def test_dask_chunks(compare, name, weights):
    pytest.importorskip("dask.array")

    def call(a, w=weights):
        result = getattr(a.weighted(w), name)(("lat", "lon"))
        assert result.chunks == ((13,) * (len(a) // 13) + (len(a) % 13,),)
        return result

    chunked = field().copy(data=field().chunk(time=13, lat=2).data)
    assert_only(compare(call, chunked, atol=1e-6))
    assert_only(compare(call, chunked, weights, atol=1e-6))


def test_a_dataset(compare):
    assert_only(compare(lambda a: a.weighted(COSINES).mean("lat"), dataset()))


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a.sum("time"),
        lambda a: a.sum("time", min_count=28),
        lambda a: a.sum(min_count=1),
        lambda a: a.count(["time", "lon"]),
    ],
)
def test_sums_and_counts(compare, call):
    assert_only(compare(call, field()))


DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]


@pytest.mark.parametrize(("name", "expected"), [("mean", 15), ("var", 0), ("sum_of_weights", 365)])
@pytest.mark.parametrize("dtype", ["u1", *on_gpu_only("i1", "i2")])
def test_narrow_weights_do_not_wrap(cupy, name, expected, dtype):
    heat, days = xarray.DataArray(np.full(12, 15, "f4")), xarray.DataArray(np.array(DAYS, dtype))
    with ca.overrides():
        got = getattr(heat.copy(data=cupy.asarray(heat.data)).weighted(days), name)().data.get()
    assert (got, got.dtype) == (expected, getattr(heat.weighted(days), name)().dtype)


@pytest.mark.parametrize("name", ["sum", *on_gpu_only("mean", "std")])
def test_booleans_keep_xarrays_dtype(compare, name):
    compare(
        lambda a, w: getattr(a.weighted(w), name)("lat"),
        field("?"),
        COSINES.astype("f4"),
        atol=1e-6,
    )
