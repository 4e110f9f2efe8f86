"""Dask arrays whose chunks are on the host, on the emulator or on a real GPU."""

import importlib

import numpy as np
import pytest

from tests.emulator.stock_kernels import emulate_stock_kernels


class Chunks:
    """Makes Dask arrays with chunks of NumPy or CuPy, and computes results to NumPy arrays."""

    def __init__(self, module, place, to_host):
        self.module, self.place, self._to_host = module, place, to_host

    def array(self, values, chunks):
        da = pytest.importorskip("dask.array")
        return da.from_array(self.place(values), chunks, asarray=False, name=False)

    def get(self, lazy):
        if isinstance(lazy, tuple):
            return tuple(map(self.get, lazy))
        result = lazy.compute(scheduler="threads", num_workers=2)
        assert isinstance(lazy._meta, self.module.ndarray)
        assert isinstance(result, np.ndarray | np.generic) == (self.module is np)
        assert result.dtype == lazy.dtype
        assert result.shape == lazy.shape or np.isnan(lazy.size)
        return self._to_host(result)


def chunks_for(request, kind):
    if kind == "numpy":
        return Chunks(np, np.asarray, np.asarray)
    if kind == "cupy":
        cupy = importlib.import_module("cupy")
        return Chunks(cupy, cupy.asarray, cupy.ndarray.get)
    emulator = request.getfixturevalue("emulator")
    emulate_stock_kernels(emulator, request.getfixturevalue("monkeypatch"))
    return Chunks(emulator.cupy, emulator.to_device, emulator.to_host)
