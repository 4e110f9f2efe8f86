"""The real libraries on CuPy arrays, emulated and real, against themselves on NumPy arrays."""

import warnings

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from tests import routes
from tests.emulator.stock_kernels import emulate_stock_kernels
from tests.libraries.comparing import Comparison
from tests.reports import lines_of


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy(request, monkeypatch):
    """CuPy, with arrays of any size on the route of large ones."""
    if request.param == "emulator":
        emulate_stock_kernels(request.getfixturevalue("emulator"), monkeypatch)
    routes.choose(monkeypatch, "planned")
    yield pytest.importorskip("cupy")
    ca.uninstall()


@pytest.fixture
def compare(cupy):
    """Gives `compare(call, *inputs, reference=call)`, which returns the report's rows."""

    def compare(call, *inputs, reference=None, **tolerances):
        comparison = Comparison(cupy, **tolerances)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", RuntimeWarning)
            expected = comparison.computed((reference or call)(*inputs))
            placed = list(map(comparison.placed, inputs))
            with ca.overrides(), counting_calls() as tally:
                got = comparison.computed(call(*placed))
        comparison.assert_same(got, expected)
        return [" ".join(line.split()) for line in lines_of(tally)]

    return compare
