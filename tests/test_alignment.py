"""Windows into larger arrays, each with one thing alone that rules out aligned packs."""

import math

import numpy as np
import pytest

import cupyx_accel as ca
from tests.reference import assert_right, sample

PLANES, ROWS = 3, 150
# In elements: where the window starts, its width, and the padding after each row and each plane.
WINDOWS = {
    "aligned": (4, 96, 4, 4),
    "start": (1, 96, 4, 4),
    "width": (4, 95, 5, 4),
    "row_pitch": (4, 96, 1, 2),
    "plane_pitch": (4, 96, 4, 1),
    "plane_pitch_of_whole_rows": (4, 96, 0, 1),
}
STORAGE = 50_000

each_window = pytest.mark.parametrize("window", WINDOWS)


def view(storage, window):
    start, width, row_padding, plane_padding = WINDOWS[window]
    plane = ROWS * (width + row_padding)
    planes = storage[start:][: PLANES * (plane + plane_padding)].reshape(PLANES, -1)
    return planes[:, :plane].reshape(PLANES, ROWS, -1)[..., :width]


def shape_of(window):
    return PLANES, ROWS, WINDOWS[window][1]


def assert_fills_only_its_window(machine, window, call, expected):
    held, wanted = machine.array(np.full(STORAGE, -1, "f4")), np.full(STORAGE, -1, "f4")
    view(wanted, window)[...] = expected
    assert np.count_nonzero(wanted >= 0) == math.prod(shape_of(window))
    call(view(held, window))
    np.testing.assert_array_equal(machine.get(held), wanted)


def whole_numbers(shape):
    return np.random.default_rng(0).integers(0, 9, shape).astype("f4")


@pytest.mark.cover(small=1)
@each_window
@pytest.mark.parametrize(
    ("function", "axis"),
    [
        *(("sum", axis) for axis in (None, 0, 1, 2, (0, 1), (1, 2))),
        *(("cumsum", axis) for axis in (None, 0, 1, 2)),
    ],
)
def test_reading(machine, function, axis, window):
    stored = sample(function, STORAGE, "f4")
    got = machine.call(getattr(ca, function), view(machine.array(stored), window), axis)
    assert_right(function, machine.get(got), view(stored, window), axis)


@each_window
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_writing_a_scan(native, axis, window):
    x = whole_numbers(shape_of(window))

    def scan(out):
        native.call(ca.cumsum, native.array(x), axis, out=out)

    assert_fills_only_its_window(native, window, scan, np.cumsum(x, axis))


@each_window
def test_writing_a_product(multiplier, window):
    *batch, width = shape_of(window)
    a, b, bias = whole_numbers((*batch, 8)), whole_numbers((8, width)), -20 * whole_numbers(width)

    def multiply(out):
        left, right, addend = map(multiplier.array, (a, b, bias))
        multiplier.call(ca.matmul, left, right, bias=addend, activation="relu", out=out)

    assert_fills_only_its_window(multiplier, window, multiply, np.maximum(a @ b + bias, 0))
