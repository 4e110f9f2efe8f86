"""xarray's order statistics need only CuPy's names, of which the overrides add some."""

import pytest

from tests.kernels.order import values_of

xr = pytest.importorskip("xarray")


@pytest.mark.parametrize("skipna", [None, False])
@pytest.mark.parametrize("name", ["median", "quantile"])
def test_xarray(compare, name, skipna):
    field = xr.DataArray(values_of("mostly NaN", (13, 30), "f8"), dims=("time", "x"))
    field[:, 0] = range(13)
    q = ([0.2, 0.9],) if name == "quantile" else ()
    (row, *_) = compare(lambda x: getattr(x, name)(*q, dim="time", skipna=skipna), field)
    assert row.startswith(f"{name if skipna is False else 'nan' + name} native")
