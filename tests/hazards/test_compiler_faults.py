"""Formulas that NVRTC is known to get wrong, unless the source steers it away."""

import numpy as np
import pytest

import cupyx_accel as ca

NEGATED_EXTREMES = {
    "max": lambda x: (-x).max(0),
    "min": lambda x: (0 - x).min(0),
    "chain": lambda x: np.maximum(np.maximum(-x, -(x ^ 1)), -(x ^ 2)),
}


@pytest.mark.parametrize("formula", NEGATED_EXTREMES.values(), ids=NEGATED_EXTREMES)
def test_an_extreme_of_integers_keeps_their_negation(native, formula):
    x = np.random.default_rng(0).integers(-50, 100, (30_000, 37), "i4")
    np.testing.assert_array_equal(native.run(ca.fuse(formula), x), formula(x), strict=True)
