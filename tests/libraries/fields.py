"""Small xarray objects with all that a reduction may keep or drop."""

import numpy as np
import pytest

from tests.libraries.comparing import with_gaps

xarray = pytest.importorskip("xarray")

# Uneven steps, with nothing in March.
TIMES = np.datetime64("2001-01-01", "ns") + np.r_[0:58:3, 92:150:4] * np.timedelta64(1, "D")


def field(dtype="f4", seed=0):
    coords = {
        "time": TIMES,
        "lat": ("lat", [-30.0, 0, 60], {"units": "degrees"}),
        "height": 2,
        "kind": ("time", np.resize([3, 1, np.nan, 3, 8], TIMES.size), {"long_name": "kind"}),
        "region": (("lat", "lon"), np.arange(12).reshape(3, 4) % 5),
    }
    values = with_gaps((TIMES.size, 3, 4), dtype, seed)
    array = xarray.DataArray(values, coords, ("time", "lat", "lon"), "heat", {"units": "K"})
    array.encoding = {"zlib": True}
    return array


def dataset():
    heat = field()
    variables = {
        "heat": heat,
        "turned": field(seed=1).transpose("lon", "time", "lat"),
        "depth": heat.isel(time=1, drop=True),
        "host_series": heat.isel(lat=1, lon=1, drop=True),
    }
    return xarray.Dataset(variables, attrs={"title": "a model run"})
