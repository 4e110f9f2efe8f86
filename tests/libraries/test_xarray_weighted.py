"""`weighted`, and the sums and counts that skip NaN."""

import numpy as np
import pytest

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
