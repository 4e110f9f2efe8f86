"""The places where a behavioural test can run: the host, the emulator and a real GPU."""

import functools
import importlib.util

import numpy as np
import pytest

import cupyx_accel as ca

HAS_CUPY = importlib.util.find_spec("cupy") is not None


@functools.cache
def has_gpu():
    if not HAS_CUPY:
        return False
    import cupy

    try:
        return cupy.cuda.runtime.getDeviceCount() > 0
    except cupy.cuda.runtime.CUDARuntimeError:
        return False


def skip_unless_installed(backend):
    try:
        ca.accelerators(backend)
    except ca.UnavailableError as error:
        pytest.skip(str(error))


class Machine:
    """Makes arrays, reads them back, and runs calls on one back end alone."""

    def __init__(self, backend, to_device=np.array, to_host=np.asarray):
        self.backend = backend
        self._to_device = to_device
        self._to_host = to_host

    @property
    def is_host(self):
        return self.backend in ("numpy", "onednn")

    def array(self, values, dtype=None):
        return self._to_device(np.array(values, dtype, order="C"))

    def get(self, result):
        return tuple(map(self.get, result)) if isinstance(result, tuple) else self._to_host(result)

    def broadcast_to(self, array, shape):
        module = np if self.is_host else importlib.import_module("cupy")
        return module.broadcast_to(array, shape)

    def call(self, function, *args, **kwargs):
        """A library may decline, which skips the test. Our own back ends may not."""
        try:
            with ca.accelerators(self.backend, strict=True):
                return function(*args, **kwargs)
        except ca.DeclinedError as error:
            if self.backend in ("native", "numpy"):
                raise
            pytest.skip(str(error).splitlines()[-1].strip())

    def run(self, function, *args, **kwargs):
        """Like `call`, from NumPy arrays to NumPy arrays."""

        def placed(value):
            return self.array(value) if isinstance(value, np.ndarray) else value

        keywords = {name: placed(value) for name, value in kwargs.items()}
        return self.get(self.call(function, *map(placed, args), **keywords))
