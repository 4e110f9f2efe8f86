"""Times single calls of xarray, SciPy and ndimage on the GPU, with and without the overrides.

python -m bench.runs.libraries [--output PATH] [name ...]
"""

import functools

import numpy as np

import cupyx_accel as ca
from bench.runs import examples

DAYS = np.datetime64("2001-01-01", "ns") + np.arange(3650) * np.timedelta64(1, "D")


@functools.cache
def inputs(cupy):
    """The names that the calls use."""
    import xarray
    from cupyx.scipy import ndimage
    from scipy import special

    random = cupy.random.default_rng(0)
    values = random.random((DAYS.size, 180, 360), "f4")
    values[values < 0.05] = np.nan
    field = xarray.DataArray(values, {"time": DAYS}, ("time", "lat", "lon"))
    tile = cupy.arange(8192, dtype="i4") // 128
    return {
        "special": special,
        "ndimage": ndimage,
        "field": field,
        "monthly": xarray.DataArray(values[:12], {"month": range(1, 13)}, ("month", "lat", "lon")),
        "area": xarray.DataArray(random.random(180, "f4"), dims="lat"),
        "scores": random.standard_normal((8192, 32000), "f4"),
        "cells": (random.random((8192, 8192), "f4"), tile[:, None] * 64 + tile, cupy.arange(4096)),
    }


CALLS = [
    'field.groupby("time.dayofyear").mean()',
    'field.groupby("time.month").std()',
    'field.groupby("time.month").mean(...)',
    'field.groupby("time.dayofyear").median()',
    'field.groupby("time.month") - monthly',
    'field.resample(time="MS").max()',
    'field.resample(time="YS").sum()',
    'field.resample(time="MS").count()',
    "field.rolling(time=30, min_periods=1).sum()",
    "field.rolling(time=30, min_periods=1, center=True).mean()",
    "field.rolling(time=30, min_periods=1).max()",
    "field.rolling(time=30, min_periods=1).count()",
    "field.rolling(time=30, min_periods=1, center=True).count()",
    "field.rolling(time=30, min_periods=1, center=True).std()",
    'field.weighted(area).mean(("lat", "lon"))',
    'field.weighted(area).std(("lat", "lon"))',
    'field.sum("time")',
    'field.count("time")',
    'field.ffill("time")',
    "field.rolling_exp(time=30).mean()",
    "special.logsumexp(scores, axis=1)",
    "special.softmax(scores, axis=1)",
    "special.log_softmax(scores, axis=1)",
    "ndimage.sum_labels(*cells)",
    "ndimage.mean(*cells)",
    "ndimage.standard_deviation(*cells)",
    "ndimage.maximum(*cells[:2], cells[2][1:])",  # cupyx gives 0 for label 0
]


def compare(cupy, text):
    code, names, row = compile(text, text, "eval"), inputs(cupy), {"call": text}

    def call():
        result = eval(code, names)
        return (result if isinstance(result, cupy.ndarray) else result.data,)

    with ca.overrides():
        examples.warm_up(cupy, call)
        [got], row["accelerated_ms"] = examples.measure(cupy, call)
    try:
        [expected], row["stock_ms"] = examples.measure(cupy, call)
    except (ImportError, TypeError, cupy.cuda.memory.OutOfMemoryError) as error:
        return row | {"stock_error": type(error).__name__}
    examples.assert_close(cupy, got, expected, 1e-4, 1e-5)
    return row


if __name__ == "__main__":
    examples.main("libraries", __doc__, CALLS, compare)
