"""Moving a library's objects to the device, and comparing its results there with the host's."""

import numpy as np
import pytest

from cupyx_accel._dispatch.operands import is_dask_array


def with_gaps(shape, dtype="f4", seed=0):
    """Values near 3. Floats have a fifth NaN, and the last slice along axis 0 all NaN."""
    random = np.random.default_rng(seed)
    values = random.normal(3, 2, shape)
    if np.dtype(dtype).kind == "b":
        return values > 3
    if np.dtype(dtype).kind == "f":
        values[random.random(shape) < 0.2] = np.nan
        values.reshape(len(values), -1)[:, -1] = np.nan
    return (abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def on_gpu_only(*cases):
    """Return the cases of a wider sweep than the emulator has time for."""
    wrapped = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*case, marks=pytest.mark.gpu) for case in wrapped]


def assert_only(rows, *functions):
    """Each of the functions ran in our kernels, and nothing was left to CuPy or the library."""
    assert {row.split()[1] for row in rows} == {"native"}, rows
    assert set(functions) <= {row.split()[0] for row in rows}, rows


def _is_xarray(value):
    return type(value).__module__.startswith("xarray.")


class Comparison:
    def __init__(self, cupy, rtol=None, atol=0):
        self._cupy, self._rtol, self._atol = cupy, rtol, atol

    def placed(self, value):
        """Variables whose names begin with "host" stay there."""
        if hasattr(value, "data_vars"):
            names = [name for name in value.data_vars if not name.startswith("host")]
            return value.assign({name: self.placed(value[name].variable) for name in names})
        if _is_xarray(value):
            return value.copy(data=self.placed(value.data))
        if is_dask_array(value):
            return value.map_blocks(self._cupy.asarray, meta=self.placed(value._meta))
        return self._cupy.asarray(value)

    def computed(self, result):
        if isinstance(result, tuple):
            return tuple(map(self.computed, result))
        return result.compute(scheduler="sync") if hasattr(result, "compute") else result

    def assert_same(self, got, expected, name=""):
        if isinstance(expected, tuple):
            for pair in zip(got, expected, strict=True):
                self.assert_same(*pair)
        elif hasattr(expected, "data_vars"):
            assert (list(got.data_vars), got.attrs) == (list(expected.data_vars), expected.attrs)
            assert got.coords.identical(expected.coords)
            for each in expected.data_vars:
                self.assert_same(got[each], expected[each], each)
        elif _is_xarray(expected):
            assert (got.name, got.dims, got.attrs) == (expected.name, expected.dims, expected.attrs)
            assert got.coords.identical(expected.coords), (got.coords, expected.coords)
            assert got.encoding == expected.encoding
            self.assert_same(got.data, expected.data, name)
        elif name.startswith("host"):
            np.testing.assert_array_equal(got, expected, strict=True)
        else:
            assert isinstance(got, self._cupy.ndarray)
            expected = np.asarray(expected)
            rtol = self._rtol or (100 * np.finfo(got.dtype).eps if got.dtype.kind in "fc" else 0)
            np.testing.assert_allclose(got.get(), expected, rtol, self._atol, strict=True)
