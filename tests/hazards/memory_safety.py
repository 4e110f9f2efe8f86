"""Runs every kernel family once. `make sanitize` runs this under compute-sanitizer."""

import itertools

import cupy
import numpy as np
import pytest

import cupyx_accel as ca
from tests import routes
from tests.families import FAMILIES
from tests.kernels import WIDER_FAMILIES


def extremes_of_difference(x, y, axis):
    return abs(x - y).max(axis), (x * y).argmin(axis)


def above_least(x, y, axis):
    return (x - x.min(axis, keepdims=True) + y,)


def formula_pairs():
    """Formulas with no rounding, on slices that fit on chip and on those that do not."""
    for shape, axis in itertools.product([(301, 67), (5, 120_001), (120_001, 5)], (0, 1)):
        x = (np.arange(np.prod(shape)) % 251).reshape(shape).astype("f4")
        for formula in (extremes_of_difference, above_least, lambda x, y, _: (x + y, x > y)):
            got = ca.fuse(formula)(cupy.array(x), cupy.array(x[1]), axis)
            yield from zip(got, formula(x, x[1], axis), strict=True)

    def distances(x, centres):
        return abs(x[:, None] - centres[None]).sum(-1)

    x = (np.arange(30_001 * 7) % 251).reshape(-1, 7).astype("f4")
    yield ca.fuse(distances)(cupy.array(x), cupy.array(x[:37])), distances(x, x[:37])


STATEMENTS = (
    "u[1:, 2:] - u[:-1, :-2]",
    "u.reshape(-1)[3:] // 2 + u.reshape(-1)[:-3]",
    "u[:, :3] + u[0, 1:4]",
    "x[:, :301].T * 2 + x[:, 1:302]",
    "xp.roll(x, 5, 1) - xp.roll(x, -1, 0)",
    "xp.concatenate([u, x[:, :7], x[:, 1:8]], 1)",
    "(u // 16) ** 3.0",
    "(x * x[0]).max(1)",
)


def statement_pairs():
    """Shifted, straddling, rolled, transposed, joined and looked-up maps."""
    x = (np.arange(301 * 1031) % 251).reshape(301, 1031)
    given = {"x": x.astype("f4"), "u": x.astype("u1")}
    placed = {name: cupy.array(each) for name, each in given.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUPYX_COMPILE", "wait")
        patch.setattr("cupyx_accel._kernels.map.tuning.MIN_TABULATED_SIZE", 0)
        with ca.overrides():
            found = [cupy.rint(eval(line, {"xp": cupy, **placed})) for line in STATEMENTS]
    return zip(found, (eval(line, {"xp": np, **given}) for line in STATEMENTS), strict=True)


def main():
    # The pool would round every allocation up, and reuse memory that is already initialised.
    cupy.cuda.set_allocator(None)
    for route in ("small", "planned"):
        routes.choose(pytest.MonkeyPatch(), route)
        for family in FAMILIES:
            values = family.values()
            family.check(family(cupy.array(values)).get(), values)

    values = np.arange(301.0 * 67).reshape(301, 67)
    x, mask = cupy.array(values), values % 3 == 0
    pairs = [
        (ca.sum(x, 0, where=cupy.array(mask)), values.sum(0, where=mask)),
        (ca.cumulative_sum(x, axis=1, include_initial=True)[:, -1].copy(), values.sum(1)),
        (
            ca.matmul(x[:, 1:2], x[:1], bias=x[1], activation="relu"),
            values[:, 1:2] @ values[:1] + values[1],
        ),
    ]
    with ca.accelerators("cub_block", strict=True):
        pairs.append((ca.sum(x), values.sum()))
    pairs += [*formula_pairs(), *statement_pairs(), (ca.max(x, 0, out=x[0]), values.max(0))]
    pairs += [pair for family in WIDER_FAMILIES for pair in family.pairs(cupy.array)]
    for got, expected in pairs:
        np.testing.assert_array_equal(got.get(), expected)
    print(f"{2 * len(FAMILIES) + len(pairs)} calls gave the right answer")


if __name__ == "__main__":
    main()
