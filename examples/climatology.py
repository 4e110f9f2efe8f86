"""The climate of each cell of a sea-temperature field with gaps, in xarray, plain and with Dask.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/climatology.py
"""

import dask
import dask.array
import numpy as np
import xarray

DAYS_A_YEAR = 365


def make_temperatures(years=2, latitudes=45, longitudes=90):
    """Daily values in kelvin. Land is NaN throughout, and cloud hides one value in twenty."""
    random = np.random.default_rng(0)
    days = np.arange(years * DAYS_A_YEAR)
    values = random.random((days.size, latitudes, longitudes), np.float32)
    values[values < 0.05] = np.nan
    values += (288 + 5 * np.sin(2 * np.pi * days / DAYS_A_YEAR)).astype(np.float32)[:, None, None]
    values[:, random.random((latitudes, longitudes)) < 0.3] = np.nan
    return values


def in_yearly_chunks(temperatures):
    return dask.array.from_array(temperatures, (DAYS_A_YEAR, -1, -1), asarray=False, name=False)


def climatology(temperatures):
    """The mean, standard deviation and maximum over time."""
    field = xarray.DataArray(temperatures, dims=("time", "lat", "lon"))
    return dask.compute(field.mean("time").data, field.std("time").data, field.max("time").data)


if __name__ == "__main__":
    import warnings

    from array_module import array_module

    warnings.simplefilter("ignore", RuntimeWarning)  # about the land, which is all NaN
    temperatures = array_module().asarray(make_temperatures())
    for name, data in (("plain", temperatures), ("chunked", in_yearly_chunks(temperatures))):
        mean, deviation, highest = (float(np.nanmean(each)) for each in climatology(data))
        print(f"{name}: mean {mean:.2f} K, deviation {deviation:.2f} K, maximum {highest:.2f} K")
