"""The overrides of what CuPy composes from several kernels: norms, averages and softmaxes."""

from math import inf, nan

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._runtime.stock import stock_cupy_is_wanted
from tests import routes
from tests.commands import python
from tests.test_norms import assert_like_numpy, drawn, standardized
from tests.test_overrides import rows

cupy = pytest.importorskip("cupy")
special = pytest.importorskip("cupyx.scipy.special")
stats = pytest.importorskip("cupyx.scipy.stats")

X, W = drawn((5, 6, 7), "f4"), abs(drawn(6, "f4", 1))
SPECIAL_ROWS = np.array([[inf, 1, -inf], [inf, nan, 1], [-inf] * 3, [-inf, 1, 2], [0.1] * 3], "f4")


@pytest.fixture
def tally():
    with ca.overrides(), counting_calls() as tally:
        yield tally


NUMPY_NAMES = {
    "whole norm": lambda xp, x, w: xp.linalg.norm(x, keepdims=True),
    "2-norm": lambda xp, x, w: xp.linalg.norm(x, axis=1),
    "of a vector": lambda xp, x, w: xp.linalg.norm(w, 1),
    "inf-norm": lambda xp, x, w: xp.linalg.norm(x, inf, (0,), True),
    "3-norm": lambda xp, x, w: xp.linalg.norm(x, 3, 1),
    "Frobenius": lambda xp, x, w: xp.linalg.norm(x, "fro", (2, 0)),
    "by keyword": lambda xp, x, w: xp.linalg.norm(x=x[0], ord="f"),
    "average": lambda xp, x, w: xp.average(x, 1, w),
    "whole average": lambda xp, x, w: xp.average(x, weights=x, keepdims=True),
}
SCIPY_NAMES = {
    "softmax": lambda x, w: special.softmax(x, 1),
    "whole softmax": lambda x, w: special.softmax(x),
    "log_softmax": lambda x, w: special.log_softmax(x, axis=(0, 2)),
    "zscore": lambda x, w: stats.zscore(x),
    "whole zscore": lambda x, w: stats.zscore(x, None, 1),
}


def log_softmax(x, axis):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


REFERENCES = {
    "softmax": lambda x: np.exp(log_softmax(x, 1)),
    "whole softmax": lambda x: np.exp(log_softmax(x, None)),
    "log_softmax": lambda x: log_softmax(x, (0, 2)),
    "zscore": lambda x: standardized(x, 0),
    "whole zscore": lambda x: standardized(x, None, 1),
}


@pytest.mark.parametrize("module", [cupy, np], ids=["cupy", "numpy"])
@pytest.mark.parametrize("case", NUMPY_NAMES)
def test_numpys_names_reach_the_dispatcher(native, tally, module, case):
    call = NUMPY_NAMES[case]
    got = call(module, native.array(X).T, native.array(W))
    assert got.flags.c_contiguous
    assert_like_numpy(native.get(got), lambda x, w: call(np, x, w), X.T, W, scale=1)
    assert [row[1:] for row in rows(tally)] == [["native", "1"]]


@pytest.mark.parametrize("case", SCIPY_NAMES)
def test_scipys_names_reach_the_dispatcher(native, tally, case):
    got = SCIPY_NAMES[case](native.array(X).T, None)
    assert got.flags.c_contiguous
    assert_like_numpy(native.get(got), REFERENCES[case], X.T, scale=1)
    assert [row[1:] for row in rows(tally)] == [["native", "1"]]


def test_our_own_softmax_still_follows_the_order_of_its_input(native, tally):
    x = native.array(X).T
    assert special.softmax(x, 1).flags.c_contiguous
    assert ca.softmax(x, 1).flags.f_contiguous


def test_a_log_softmax_beside_an_infinity_is_cupys(native, tally):
    got = native.get(special.log_softmax(native.array(SPECIAL_ROWS[:3]), 1))
    np.testing.assert_array_equal(got, [[nan, -inf, -inf], [nan] * 3, [nan] * 3])


def test_weights_that_sum_to_zero_raise(native, tally):
    x = native.array([[1, 2], [3, -3]], "f4")
    with pytest.raises(ZeroDivisionError):
        cupy.average(x, 1, x)


def test_small_norms_and_weights_that_stock_lacks_are_taken(native_small, tally):
    x = native_small.array(X)
    assert_like_numpy(native_small.get(np.linalg.norm(x, axis=1)), np.linalg.norm, X, axis=1)
    got = np.average(x, (1, 2), native_small.array(abs(X[0])))
    assert_like_numpy(native_small.get(got), np.average, X, (1, 2), abs(X[0]), scale=1)
    assert [row[1:] for row in rows(tally)] == [["native", "1"]] * 2


def empty(shape=(4, 4), dtype="f4"):
    return cupy.ndarray(shape, dtype)


def bfloat16():
    return pytest.importorskip("ml_dtypes").bfloat16


# An array of up to 15 elements is small here.
LEFT_TO_STOCK = {
    "spectral norm": (cupy.linalg, "norm", lambda: (empty(), 2), "matrix norm"),
    "bfloat16": (cupy.linalg, "norm", lambda: (empty(4, bfloat16()),), "float64"),
    "float axis": (cupy.linalg, "norm", lambda: (empty(), 2, 1.0), "axis must be"),
    "three axes": (cupy.linalg, "norm", lambda: (empty((2, 2, 2)), 1), "one axis or two"),
    "no weights": (cupy, "average", lambda: (empty(),), "no weights"),
    "host weights": (cupy, "average", lambda: (empty(), 0, [1, 2, 3, 4]), "no weights"),
    "returned": (cupy, "average", lambda: (empty(), 0, empty(), True), "returned"),
    "misfit weights": (cupy, "average", lambda: (empty(), 0, empty(3)), "weights has shape"),
    "integer softmax": (special, "softmax", lambda: (empty(dtype="i2"),), "own dtypes"),
    "complex": (special, "log_softmax", lambda: (empty(dtype="c8"),), "own dtypes"),
    "softmax axis": (special, "softmax", lambda: (empty(), 2), "out of bounds"),
    "nan_policy": (stats, "zscore", lambda: (empty(), 0, 0, "omit"), "nan_policy"),
    "complex zscore": (stats, "zscore", lambda: (empty(dtype="c8"),), "complex64"),
}


@pytest.mark.parametrize("case", LEFT_TO_STOCK)
def test_the_original_is_called_with_the_other_overrides_in_force(emulator, monkeypatch, case):
    module, name, arguments, reason = LEFT_TO_STOCK[case]
    monkeypatch.setattr(module, name, lambda *args: (list(map(id, args)), stock_cupy_is_wanted()))
    args = arguments()
    with ca.overrides(), counting_calls() as tally:
        assert getattr(module, name)(*args) == (list(map(id, args)), False)
    [row] = rows(tally)
    assert row[:2] == [name, "stock"]
    assert reason in row[3]
    assert emulator.launches == 0


def test_what_every_accelerator_declines_goes_to_the_original(emulator, monkeypatch):
    monkeypatch.setattr(cupy.linalg, "norm", lambda x: "stock")
    with ca.overrides(), ca.accelerators("default", strict=True):
        assert cupy.linalg.norm(empty()) == "stock"


def test_installing_needs_no_scipy():
    done = python(
        "-c",
        "import sys; sys.modules['scipy'] = None\n"
        "import cupyx_accel as ca\n"
        "ca.install(); import cupyx.scipy.stats\n"
        "print(hasattr(sys.modules['cupyx.scipy.stats'].zscore, '__wrapped__'))\n",
    )
    assert done.stdout == "True\n", done.stderr


@pytest.fixture
def compare(monkeypatch):
    """Compares a call with stock CuPy's, as if its arrays were large."""
    from tests.test_overrides_against_stock import compare

    routes.choose(monkeypatch, "planned")
    return compare


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "i4"])
@pytest.mark.parametrize("case", NUMPY_NAMES)
def test_numpys_names_against_stock(compare, case, dtype):
    x, w = cupy.array(drawn(X.shape, dtype) + 3).T, cupy.array(W)
    assert "stock CuPy  " not in compare(lambda: NUMPY_NAMES[case](cupy, x, w))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("case", SCIPY_NAMES)
def test_scipys_names_against_stock(compare, case, dtype):
    x = cupy.array(drawn(X.shape, dtype)).T
    assert "stock CuPy  " not in compare(lambda: SCIPY_NAMES[case](x, None))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "zscore"])
def test_special_values_against_stock(compare, name):
    module, x = stats if name == "zscore" else special, cupy.array(SPECIAL_ROWS)
    assert "stock CuPy  " not in compare(lambda: getattr(module, name)(x, 1))
