"""Reductions of a `sliding_window_view`, which run as moving windows."""

import warnings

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


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize("view", VIEWS)
def test_layouts(native, view):
    check(native, "mean", view)


@pytest.mark.parametrize("function", ["sum", "max", "std", "nanmean", "nanmin"])
def test_functions(native, function):
    check(native, function, "columns", keepdims=True)


def test_degrees_of_freedom(native):
    check(native, "var", "short rows", ddof=1)


@pytest.mark.parametrize("ddof", [0, 8, 9])
@pytest.mark.parametrize(("dtype", "huge"), [("f4", 1e25), ("f8", 1e200)])
def test_a_variance_has_the_special_cases_of_a_reduction(native, dtype, huge, ddof):
    x = np.arange(9000, dtype=dtype) % 7
    x[100], x[200], x[300], x[400:450] = huge, np.nan, np.inf, 2
    base, view = native.array(x), np.lib.stride_tricks.sliding_window_view(x, 8)
    windows = type(base)(view.shape, dtype, base.data, view.strides)
    assert "windows in tiles" in ca.explain(ca.var, windows, -1, ddof=ddof).strategy
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = view.var(-1, ddof=ddof)
    np.testing.assert_allclose(native.get(ca.var(windows, -1, ddof=ddof)), expected, 1e-5)


@pytest.mark.parametrize("place", [np.s_[:, 4:], np.s_[:, :-4], np.s_[:, 2:-2]])
def test_nothing_beside_out_is_written(native, place):
    x, expected = sample("sum", (60, 50), "f4"), np.full((60, 50), -7, "f4")
    base, view = native.array(x), np.lib.stride_tricks.sliding_window_view(x, 5, 1)
    whole = native.array(expected)
    ca.max(type(base)(view.shape, "f4", base.data, view.strides), -1, out=whole[place])
    expected[place] = view.max(-1)
    np.testing.assert_array_equal(native.get(whole), expected)
