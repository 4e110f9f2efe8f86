"""bincount, histogram and reduceat under `install()`."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._overrides import groups, reduceat
from tests.emulator.stock_kernels import emulate_stock_kernels
from tests.machines import Machine

INDICES = {
    "rising": [0, 3, 4, 17],
    "ties": [2, 2, 5, 5, 5, 19],
    "overlapping": [0, 4, 1, 5, 2, 6, 3, 7, 19, 0, 18, 18, 9, 11, 13, 0],
    "none": [],
}
# Below these sizes, calls are left to CuPy.
LIMITS = [(reduceat, "_MIN_SIZE_FOR_FALLS"), (reduceat, "_SIZE_FOR_EACH_INDEX")]
LIMITS += [(groups, "_MIN_WEIGHTS"), (groups, "_WEIGHTS_FOR_EACH_BIN")]
X = np.random.default_rng(0).uniform(0.5, 2, (3, 20)).astype("f4")
X[0, 1] = np.nan  # CuPy's own sums would all be NaN after it


@pytest.fixture
def overridden(native, request, monkeypatch):
    if "emulator" in request.node.name:
        emulator = request.getfixturevalue("emulator")
        emulate_stock_kernels(emulator, monkeypatch)

        def take(array, places, axis):
            return emulator.to_device(emulator.to_host(array).take(emulator.to_host(places), axis))

        monkeypatch.setattr(emulator.cupy.ndarray, "take", take)
    for module, name in LIMITS:
        monkeypatch.setattr(module, name, 0)
    with ca.overrides():
        yield native


def check_reduceat(machine, name, x, indices, **options):
    method, indices = getattr(np, name).reduceat, np.array(indices, int)
    with np.errstate(invalid="ignore"):
        expected = method(x, indices, 1, **options)
    got = machine.run(method, x, indices, 1, **options)
    np.testing.assert_allclose(got, expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize("kind", INDICES)
@pytest.mark.parametrize("name", ["add", "fmax"])
def test_indices_in_any_order(overridden, name, kind):
    check_reduceat(overridden, name, X, INDICES[kind])


@pytest.mark.gpu
@pytest.mark.parametrize("kind", INDICES)
@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("name", reduceat.UFUNCS)
def test_every_ufunc_with_indices_that_stay_on_the_device(monkeypatch, name, dtype, kind):
    import cupy

    native = Machine("native", cupy.array, cupy.ndarray.get)
    for module, limit in [*LIMITS, (reduceat, "_MAX_FETCHED_INDICES")]:
        monkeypatch.setattr(module, limit, 0)
    with ca.overrides():
        check_reduceat(
            native, name, (X if dtype == "f4" else X[1:] * 2).astype(dtype), INDICES[kind]
        )


def test_dtype_and_out(overridden):
    check_reduceat(overridden, "add", X, INDICES["rising"], dtype="f8")
    out = overridden.array(np.zeros((3, 2), "f4"))
    assert np.add.reduceat(overridden.array(X), np.array([0, 2]), 1, out=out) is out
    np.testing.assert_allclose(overridden.get(out), np.add.reduceat(X, [0, 2], 1), rtol=1e-6)


def test_extremes_of_floats_as_integers(overridden):
    check_reduceat(overridden, "maximum", X[1:] * 9, INDICES["ties"], dtype="i4")


@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_outside_the_axis(overridden, index):
    with pytest.raises(IndexError, match="out of bounds"):
        np.maximum.reduceat(overridden.array(X), np.array([0, index]))


def test_bins_have_cupys_signatures_and_dtypes(overridden):
    import cupy

    x, weights = map(overridden.array, (np.array([0, 3, 3], "i4"), np.array([0.5, 2**24, 1], "f4")))
    assert ca.explain(cupy.bincount, x).accelerator == "native"
    assert overridden.get(cupy.bincount(x=x, minlength=None)).tolist() == [1, 0, 0, 2]
    sums, edges = overridden.get(np.histogram(x, 2, (0, 4), weights=weights))
    np.testing.assert_array_equal(sums, np.array([0.5, 2**24 + 1]), strict=True)
    assert edges.tolist() == [0, 2, 4]


def test_what_cupy_does_sooner_is_left_to_it(emulator):
    cupy, x = emulator.cupy, emulator.to_device(X[1])
    labels = emulator.to_device(np.full(2**19, 2**20, "i4"))
    with ca.overrides():
        explained = [
            ca.explain(cupy.add.reduceat, x, [3, 1]),
            ca.explain(cupy.histogram, x, 2, (0, 1), weights=x),
            ca.explain(cupy.histogram, x, 10**5, (0, 1)),
            ca.explain(cupy.bincount, labels, labels),
        ]
        assert ca.explain(cupy.maximum.reduceat, x, [3, 1]).accelerator == "native"
    assert [each.accelerator for each in explained] == ["stock CuPy"] * 4
    assert all("quick" in each.strategy for each in explained)
