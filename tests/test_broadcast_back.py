"""Reductions that share one launch with the map that they are broadcast back into."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.layouts import VIEWS


@ca.fuse
def centred(x, axis):
    """Exact in integers, so that any element in the wrong slice shows."""
    return x - x.max(axis, keepdims=True)


@ca.fuse
def two_phases(x, weights, shift):
    below = x.max(-1, keepdims=True) - x
    return below * weights + below.sum(-1, keepdims=True, dtype="i4") + shift, below > 5


def launches(function, *args):
    return ca.explain(function, *args).strategy.split("; then ")


def check(machine, shape, axis, dtype="i4", view="plain"):
    stored = np.random.default_rng(0).integers(0, 10**6, shape).astype(dtype)
    x, expected = VIEWS[view](machine.array(stored)), centred.__wrapped__(VIEWS[view](stored), axis)
    np.testing.assert_array_equal(machine.get(centred(x, axis)), expected, strict=True)
    return launches(centred, x, axis)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("length", [2, 3, 10, 16, 33, 100, 1000, 4001])
def test_lengths(native, length, axis):
    shape = (length, 50_000 // length + 1)[:: -1 if axis else 1]
    (launch,) = check(native, shape, axis)
    assert "broadcast back" in launch


@pytest.mark.parametrize(("length", "count"), [(12_000, 1), (40_001, 1), (90_000, 2)])
def test_a_long_slice_gets_a_larger_block_and_then_two_launches(native, length, count):
    assert len(check(native, (3, length), 1)) == count


@pytest.mark.parametrize(
    ("shape", "axis"), [((301, 67), 1), ((37, 144), 0), ((5, 3), 1), ((7,), 0)]
)
def test_packs_of_bytes(native, shape, axis):
    assert len(check(native, shape, axis, "u1")) == 1


@pytest.mark.parametrize("shape", [(7, 400, 3), (300, 9, 5), (3, 90, 6), (2, 50, 21)])
def test_a_middle_axis_over_narrow_rows(native, shape):
    assert len(check(native, shape, 1)) == 1


@pytest.mark.cover(1)
@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
@pytest.mark.parametrize("view", ["fortran", "offset", "cropped", "mirrored"])
def test_views(native, view, axis):
    assert len(check(native, (9, 22, 36), axis, view=view)) == 1


@pytest.mark.parametrize("length", [7, 64, 1001])
def test_phases_weights_and_two_results(native, length):
    generator = np.random.default_rng(1)
    values = [generator.integers(0, 9, shape, "i4") for shape in ((70, length), length, (70, 1))]
    held = list(map(native.array, values))
    assert len(launches(two_phases, *held)) == 1
    for got, expected in zip(two_phases(*held), two_phases.__wrapped__(*values), strict=True):
        np.testing.assert_array_equal(native.get(got), expected, strict=True)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_position_is_broadcast_back(native, axis):
    values = np.random.default_rng(3).integers(0, 999, (40, 70), "i4")
    function = lambda x: x + x.argmax(axis, keepdims=True)  # noqa: E731
    np.testing.assert_array_equal(native.run(ca.fuse(function), values), function(values))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.max(1),  # broadcast along the other axis
        lambda x: (x - x.max(1, keepdims=True), x.max(1)),
        lambda x: x - x.max(1, keepdims=True) - x.max(0),
    ],
)
def test_what_is_needed_outside_its_slice_keeps_a_launch_of_its_own(native, function):
    values = np.random.default_rng(2).integers(0, 999, (40, 40), "i4")
    fused, x = ca.fuse(function), native.array(values)
    assert len(launches(fused, x)) == 2
    np.testing.assert_equal(native.get(fused(x)), function(values))


def test_more_results_than_folds_down_columns(native):
    x = np.random.default_rng(0).random((4, 5), "f4")
    got = native.run(ca.fuse(lambda x: (x - x.max(0), x * 2)), x)
    np.testing.assert_array_equal(got, (x - x.max(0), x * 2))
