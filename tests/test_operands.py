"""Kernels with several inputs, each of which has its own strides, alignment and way of loading."""

import functools
import re

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch import operands
from cupyx_accel._kernels.common.access import ADJACENT, GATHERED, INVARIANT, PACKED, UNIFORM
from cupyx_accel._kernels.map import plan_map
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._ops import elementwise
from cupyx_accel._runtime.launcher import launcher
from tests.reference import sample
from tests.unbacked import launches_of

# How to store values that broadcast to a shape: the stored shape, and the view of it.
PLACES = {
    "alike": lambda m, n: ((m, n), lambda x: x),
    "shifted": lambda m, n: ((m * n + 1,), lambda x: x[1:].reshape(m, n)),
    "padded": lambda m, n: ((m, n + 1), lambda x: x[:, :n]),
    "mirrored": lambda m, n: ((m, n), lambda x: x[:, ::-1]),
    "fortran": lambda m, n: ((n, m), lambda x: x.T),
    "row": lambda m, n: ((n,), lambda x: x),
    "column": lambda m, n: ((m, 1), lambda x: x),
}
SHAPE = (148, 260)


@pytest.fixture(autouse=True)
def without_detours(monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MIN_DETOUR_ELEMENTS", 2**63)


def placed(machine, place, shape, dtype, seed):
    """Return the same view on the host and on the machine."""
    stored_shape, view = PLACES[place](*shape)
    stored = sample("sum", stored_shape, dtype, seed)
    stored = stored if dtype == "?" else abs(stored)
    return view(stored), view(machine.array(stored))


def accesses_of(launch):
    return re.findall(r"Access::(\w+)", launch.program.source)


# The function that takes each operand, its dtype, and the formula in float64.
OPERANDS = {
    "where": (ca.sum, "?", lambda a, where, axis: np.sum(a * where, axis)),
    "b": (ca.logsumexp, "f4", lambda a, b, axis: np.log(np.sum(b * np.exp(a), axis))),
    "mean": (ca.var, "f4", lambda a, mean, axis: np.mean((a - mean) ** 2, axis)),
}


def check(native, monkeypatch, name, places, axis, dtype=None, shape=SHAPE):
    """Return the launch, having checked its result."""
    function, usual, formula = OPERANDS[name]
    a, held = placed(native, places[0], shape, "f4", 0)
    other, beside = placed(native, places[1], shape, dtype or usual, 1)
    call = functools.partial(function, native.broadcast_to(held, shape), axis, **{name: beside})
    expected = formula(np.broadcast_to(a, shape).astype("f8"), other, axis)
    tolerance = 1e-13 if dtype == "f8" else 2e-6
    np.testing.assert_allclose(native.get(native.call(call)), expected, tolerance)
    (launch,) = launches_of(monkeypatch, call)
    return launch


@pytest.mark.cover(1)
@pytest.mark.parametrize(
    ("place", "axis", "kernel", "access"),
    [
        ("alike", 1, "rows", PACKED),
        ("row", 1, "rows", PACKED),
        ("shifted", 1, "rows", GATHERED),
        ("padded", 1, "rows", GATHERED),
        ("mirrored", 1, "rows", GATHERED),
        ("fortran", 1, "rows", GATHERED),
        ("column", None, "rows", UNIFORM),
        ("column", 1, "rows", INVARIANT),
        ("alike", 0, "columns", PACKED),
        ("shifted", 0, "columns", GATHERED),
        ("padded", 0, "columns", GATHERED),
        ("mirrored", 0, "columns", GATHERED),
        ("fortran", 0, "columns", GATHERED),
        ("column", 0, "columns", UNIFORM),
        ("row", 0, "columns", INVARIANT),
    ],
)
@pytest.mark.parametrize("name", OPERANDS)
def test_every_access(native, monkeypatch, name, place, axis, kernel, access):
    launch = check(native, monkeypatch, name, ("alike", place), axis)
    assert launch.strategy.startswith(kernel)
    assert accesses_of(launch) == [PACKED, access]


@pytest.mark.cover(2)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("places", [("shifted", "alike"), ("shifted",) * 2, ("padded",) * 2])
@pytest.mark.parametrize("name", OPERANDS)
def test_beside_a_misaligned_array(native, monkeypatch, name, places, axis):
    check(native, monkeypatch, name, places, axis)


@pytest.mark.parametrize("place", ["alike", "shifted", "row", "column"])
@pytest.mark.parametrize("name", ["where", "mean"])
def test_in_folded_rows(native, monkeypatch, name, place):
    launch = check(native, monkeypatch, name, ("alike", place), 0, shape=(4003, 3))
    assert "folded" in launch.strategy


@pytest.mark.parametrize(("axis", "kernel"), [(0, "rows"), (1, "columns")])
@pytest.mark.parametrize(
    ("name", "dtype", "place_of_a"),
    [("where", "?", "row"), ("b", "f8", "alike"), ("mean", "f8", "alike")],
)
def test_a_heavier_operand_leads_the_layout(
    native, monkeypatch, name, dtype, place_of_a, axis, kernel
):
    launch = check(native, monkeypatch, name, (place_of_a, "fortran"), axis, dtype)
    assert launch.strategy.startswith(kernel)
    assert accesses_of(launch)[1] == PACKED


@pytest.mark.parametrize(
    ("shape", "places", "accesses"),
    [
        # 3 elements follow the last whole pack, or there is none.
        ((301, 11), ("alike", "alike", "alike"), [PACKED, PACKED, PACKED]),
        ((1, 3), ("alike", "alike", "alike"), [PACKED, PACKED, PACKED]),
        ((301, 11), ("alike", "shifted", "alike"), [PACKED, ADJACENT, PACKED]),
        # Packs straddle rows.
        ((301, 11), ("alike", "row", "alike"), [PACKED, GATHERED, PACKED]),
        ((301, 11), ("alike", "column", "alike"), [PACKED, GATHERED, PACKED]),
        ((301, 11), ("alike", "padded", "alike"), [PACKED, GATHERED, PACKED]),
        ((1001, 3), ("alike", "fortran", "alike"), [PACKED, GATHERED, PACKED]),
        # Rows are whole packs.
        ((301, 12), ("alike", "row", "alike"), [PACKED, PACKED, PACKED]),
        ((301, 12), ("alike", "column", "alike"), [PACKED, UNIFORM, PACKED]),
        # The output leads, and has no packs.
        ((301, 11), ("alike", "row", "padded"), [GATHERED] * 3),
        ((301, 11), ("alike", "row", "shifted"), [GATHERED] * 3),
    ],
)
def test_the_map_kernel(native, shape, places, accesses):
    (x, first), (y, second) = (placed(native, places[k], shape, "f4", k) for k in range(2))
    stored_shape, view = PLACES[places[2]](*shape)
    expected = np.full(stored_shape, 7, "f4")
    stored = native.array(expected)
    arrays = [operands.as_array(each, "a") for each in (first, second, view(stored))]
    *inputs, output = (operands.describe(operands.fingerprint(each), "a") for each in arrays)
    builder = FormulaBuilder()
    difference = elementwise.apply(np.subtract, builder.input(x.dtype), builder.input(y.dtype))

    launch = plan_map(builder.formula(difference), inputs, [output], "a difference")
    launcher(launch, output.device)(launch.grid, *(each.data.ptr for each in arrays))
    view(expected)[...] = x - y
    np.testing.assert_array_equal(native.get(stored), expected)
    assert accesses_of(launch) == accesses


@pytest.mark.parametrize(
    "function",
    [lambda x: ~x, lambda x: x.sum(), lambda x: x.cumsum(dtype="u1"), lambda x: x - x.min()],
    ids=["map", "reduction", "scan", "broadcast back"],
)
def test_bytes_with_every_length_of_tail(native, function):
    """A pack holds 16 of them, so their tails are the longest."""
    fused = ca.fuse(function)
    for size in range(4096, 4096 + 16):
        x = np.full(size, 3, "u1")
        x[-1] = 9
        np.testing.assert_array_equal(native.run(fused, x), function(x), strict=True)
