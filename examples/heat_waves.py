"""Heat waves in daily temperatures, in xarray: groups, windows, a quantile and a weighted mean.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/heat_waves.py
"""

import numpy as np
import xarray


def make_temperatures(xp, years=3, latitudes=18, longitudes=36):
    """Daily values in kelvin, with seasons, a warming of 0.1 K a year, and noise."""
    days = np.arange(years * 365)
    coords = {
        "time": np.datetime64("2001-01-01", "ns") + days * np.timedelta64(1, "D"),
        "lat": np.linspace(-85, 85, latitudes),
    }
    signal = (288 + 5 * np.sin(2 * np.pi * days / 365.25) + days / 3650).astype(np.float32)
    values = np.random.default_rng(0).random((days.size, latitudes, longitudes), np.float32)
    return xarray.DataArray(
        xp.asarray(values + signal[:, None, None]), coords, ("time", "lat", "lon")
    )


def analyse(temperatures, area):
    """The global anomaly of each month, and the hottest tenth of each place's 30-day means."""
    normal = temperatures.groupby("time.dayofyear").mean()
    anomaly = temperatures.groupby("time.dayofyear") - normal
    smooth = anomaly.rolling(time=30, center=True, min_periods=1).mean()
    threshold = smooth.quantile(0.9, "time", skipna=False)  # stock CuPy has no nanquantile
    monthly = anomaly.resample(time="MS").mean().weighted(area).mean(("lat", "lon"))
    return monthly.data, threshold.data


def cell_areas(xp, temperatures):
    cosines = np.cos(np.deg2rad(temperatures.lat))
    return cosines.copy(data=xp.asarray(cosines.data, np.float32))


if __name__ == "__main__":
    from array_module import array_module

    xp = array_module()
    temperatures = make_temperatures(xp)
    monthly, threshold = analyse(temperatures, cell_areas(xp, temperatures))
    print(f"warming: {float(monthly[-12:].mean() - monthly[:12].mean()):.1f} K")
    print(f"heat waves begin {float(threshold.mean()):.2f} K above normal")
