"""Lines that reach every kernel of masks, sorts and partitions."""

import contextlib

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime.gpu import gpu
from tests.unbacked import unbacked

LINES = (
    "x[x > 90]",
    "x[:, 1:][u[:, 1:] > 9]",
    "x[u[:, 0] > 99]",
    "u[:, x[0] > 9]",
    "xp.argwhere(u > 200)",
    "stored(x, x > 9, 1)",
    "stored(x, u > 99, x[u > 99][::-1])",
    "stored(x, u[:, 0] > 99, x[u[:, 0] > 99][::-1])",
    "xp.sort(x, 0)",
    "xp.argsort(u, 1, 'stable')",
    "xp.argsort(x.reshape(7, -1), 1, 'stable')",
    "xp.sort(x.reshape(-1, 7), 0)",
    "xp.partition(x.reshape(7, -1), 99)[:, 99]",
)


def stored(array, mask, value):
    array = array.copy()
    array[mask] = value
    return array


@contextlib.contextmanager
def waiting_overrides():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUPYX_COMPILE", "wait")
        with ca.overrides():
            yield


def large_calls():
    """Calls on `unbacked` arrays, whose kernels NVRTC must compile."""

    def call():
        cupy, x = gpu().cupy, unbacked((4, 2**30), "f8")
        with waiting_overrides(), pytest.MonkeyPatch.context() as patch:
            patch.setattr(gpu(), "first_integer", lambda marks: 1)
            x[unbacked((4,), "?")]
            m = unbacked(x.shape, "?")
            m[m] = False
            cupy.argpartition(x, 5)

    return [call, lambda: _sorted(unbacked((100, 9000), "f2"))]


def _sorted(x):
    with waiting_overrides():
        return x.argsort()


def pairs(to_device):
    """Results on the device, each with the exact answer. The sanitizer runs these."""
    x = (np.arange(301 * 1031) * 7 % 251).reshape(301, 1031)
    given = {"x": x.astype("f4"), "u": x.astype("u1"), "stored": stored}
    placed = given | {name: to_device(given[name]) for name in "xu"}
    with waiting_overrides():
        found = [eval(line, {"xp": gpu().cupy, **placed}) for line in LINES]
    return zip(found, (eval(line, {"xp": np, **given}) for line in LINES), strict=True)
