"""Reductions of a `sliding_window_view`, which run as moving windows."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests import routes
from tests.reference import assert_right, sample

VIEWS = {
    "columns": ((90, 70), 0, 30, ...),
    "narrow columns": ((3, 900, 3), 1, 7, ...),
    "short rows": ((200, 50), 1, 12, ...),
    "long rows": ((2, 20_001), 1, 700, ...),
    "one axis, backwards": ((9001,), 0, 30, np.s_[::-1]),
    "a gap of tiles": ((1300, 40), 0, 600, np.s_[:, 1:]),
}


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    routes.choose(monkeypatch, "planned")


def check(native, function, view, **options):
    cupy, (shape, axis, window, index) = pytest.importorskip("cupy"), VIEWS[view]
    x = sample(function, shape, "f4")
    expected = np.lib.stride_tricks.sliding_window_view(x[index], window, axis)
    base = native.array(x)[index]
    windows = cupy.ndarray(expected.shape, "f4", base.data, (*base.strides, base.strides[axis]))
    call = getattr(ca, function)
    assert "windows in tiles" in ca.explain(call, windows, -1, **options).strategy
    assert_right(function, native.get(call(windows, -1, **options)), expected, axis=-1, **options)


@pytest.mark.parametrize("view", VIEWS)
def test_layouts(native, view):
    check(native, "mean", view)


@pytest.mark.parametrize("function", ["sum", "max", "std", "nanmean", "nanmin"])
def test_functions(native, function):
    check(native, function, "columns", keepdims=True)


def test_degrees_of_freedom(native):
    check(native, "var", "short rows", ddof=1)
