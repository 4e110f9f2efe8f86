"""SciPy's log-sums by the array API, and cupyx's statistics by label."""

import importlib

import numpy as np
import pytest

import cupyx_accel as ca
from tests import routes
from tests.libraries.comparing import assert_only

special = pytest.importorskip("scipy.special")
ndimage = pytest.importorskip("scipy.ndimage")
# Taken before the overrides are on, as a program's first lines do.
logsumexp, softmax, log_softmax = special.logsumexp, special.softmax, special.log_softmax

SCORES = np.random.default_rng(0).normal(0, 30, (7, 8)).astype("f4")
SCORES[0], SCORES[1, 2], SCORES[2, 3], SCORES[3, 4] = -np.inf, -np.inf, np.inf, np.nan
WEIGHTS = np.linspace(-1, 2.5, 8, dtype="f4")


@pytest.fixture
def array_api(monkeypatch):
    """It goes before `cupy`, or SciPy would keep the emulator's stand-ins for good."""
    pytest.importorskip("cupy")
    switch = pytest.importorskip("scipy._lib._array_api_override")
    importlib.import_module(f"{switch.array_api_compat.__name__}.cupy")
    monkeypatch.setattr(switch, "SCIPY_ARRAY_API", "1")


@pytest.mark.parametrize("function", [logsumexp, softmax, log_softmax])
@pytest.mark.parametrize(("rows", "axis"), [(slice(None), 1), (slice(4, None), None)])
def test_special_values_are_scipys(array_api, compare, function, rows, axis):
    report = compare(lambda x: function(x, axis=axis), SCORES[rows], atol=1e-6)
    assert report == [f"{function.__name__} native 1"]


def test_logsumexp_with_options(array_api, compare):
    def call(x, b):
        return logsumexp(a=x, axis=-1, b=b, keepdims=True, return_sign=True)

    assert_only(compare(call, SCORES[[1, 4, 5]], WEIGHTS), "logsumexp")
    assert_only(compare(logsumexp, np.arange(5, dtype="i2")), "logsumexp")


def test_what_is_left_to_scipy(array_api, compare, monkeypatch):
    routes.choose(monkeypatch, "small")
    rows = compare(lambda x: softmax(x, 1), SCORES[4:], atol=1e-6)
    assert any(row.startswith("softmax stock CuPy 1 planning for a small") for row in rows)


def test_without_the_array_api_scipy_still_refuses(cupy):
    with ca.overrides(), pytest.raises(TypeError, match="Implicit conversion"):
        softmax(cupy.asarray(SCORES))


def test_explain(array_api, cupy):
    with ca.overrides():
        assert ca.explain(logsumexp, cupy.asarray(SCORES), axis=1).accelerator == "native"
