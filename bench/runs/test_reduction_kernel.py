"""A user's own squared error, as a `ReductionKernel` and under `cupy.fuse`, with and without us."""

import contextlib
import functools
from typing import NamedTuple

import cupy
import pytest

import cupyx_accel as ca
from bench.timing import clock, floor


class Case(NamedTuple):
    function: str
    shape: str
    axis: str

    def __str__(self):
        return "-".join(self)


LARGE = [("4000000x32", "0"), ("4000000x32", "1"), ("8192x8192", "1"), ("8192x8192", "all")]
CASES = [Case("ReductionKernel", *each) for each in (*LARGE, ("64x64", "0"), ("1000", "all"))]
CASES += [Case(form, *LARGE[i]) for form in ("fuse, cupy.sum", "fuse, .sum") for i in (0, 2)]


def squared_error(form, axis):
    """It is built anew, since the overrides reach what is built while they are on."""
    if form == "ReductionKernel":
        kernel = cupy.ReductionKernel("T x, T y", "T z", "(x - y) * (x - y)", "a + b", "z = a", "0")
        return functools.partial(kernel, axis=axis)

    @cupy.fuse
    def fused(x, y):
        squares = cupy.square(x - y)
        return squares.sum(axis) if form == "fuse, .sum" else cupy.sum(squares, axis)

    return fused


@pytest.mark.parametrize("case", CASES, ids=str)
def test_squared_error(row, case):
    shape = tuple(map(int, case.shape.split("x")))
    axis = None if case.axis == "all" else int(case.axis)
    generator = cupy.random.RandomState(0)
    x, y = (generator.standard_normal(shape, "f4") for _ in range(2))

    @contextlib.contextmanager
    def contender(name):
        with ca.overrides() if name == "native" else contextlib.nullcontext():
            yield functools.partial(squared_error(case.function, axis), x, y)

    with contender("native") as call, ca.accelerators("native", strict=True):
        result = call()
    exact = cupy.square(x - y).sum(axis, "f8")
    cupy.testing.assert_allclose(result, exact, rtol=1e-5)

    is_small = x.size < 2**20
    row(case).update(clock.in_turn(("native", "cupy"), contender, turns=8 if is_small else 1))
    if not is_small:
        row(case)["floor"] = round((2 * x.nbytes + result.nbytes) / floor.rates()["read"], 1)
