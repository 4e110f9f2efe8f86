"""The cases of order statistics, and the arrays that they run on."""

import csv
import functools
from pathlib import Path

import cupyx_accel as ca
from bench.workloads import formulas
from bench.workloads.reductions import SWEEP_ELEMENTS

SWEEP_LENGTHS = (
    *(2, 3, 5, 8, 17, 33, 64, 65, 129, 256, 257, 513, 1000, 4097, 2**14, 2**16 + 1, 2**18),
    *(2**20 + 1, 2**22, 2**24 - 1, 2**26, 2**28 // 3, 2**28),
)
KINDS = ("random", "sorted", "reversed", "constant", "two-valued", "mostly NaN", "periodic")
KINDS += ("half zero", "heavy tails")


class Case(formulas.Case):
    """A row of order.csv, as it stands there. The argument is k, or the fractions."""

    @property
    def arguments(self):
        if self.function == "top_k":
            return (int(self.argument),)
        return (list(map(float, self.argument.split())),) if self.argument else ()

    def array(self):
        if self.dtype != "uint16":
            return self.workload.array()
        return (abs(self.workload._replace(dtype="float32").array()) * 3000).astype(self.dtype)

    def call(self, x, module=ca):
        function = getattr(module, self.function)
        return functools.partial(function, x, *self.arguments, axis=self.workload.axes)


SMALL_CASES = (
    Case("small", "median", "float32", "1000", "all"),
    Case("small", "median", "float32", "1000000", "all"),
    Case("small", "nanmedian", "float32", "64x64", "0"),
    Case("small", "quantile", "float32", "64x1000", "1", "0.1 0.9"),
    Case("small", "top_k", "float32", "64x1000", "1", "5"),
)


def table():
    with Path(__file__).with_name("order.csv").open() as file:
        return [Case(**row) for row in csv.DictReader(file)]


def sweep():
    shapes = ((length, SWEEP_ELEMENTS // length) for length in SWEEP_LENGTHS)
    return [
        Case("sweep", "median", "float32", "x".join(map(str, shape[::step])), axis)
        for shape in shapes
        for axis, step in (("0", 1), ("1", -1))
    ]


def of_kind(x, kind, axis):
    """Return other data in the shape of random floats. It repeats with each 64th of a slice."""
    import cupy

    axis = axis or 0
    length = x.shape[axis]
    steps = cupy.arange(length, dtype="i4").reshape([-1] + [1] * (x.ndim - 1 - axis))
    makers = {
        "random": lambda: x,
        "sorted": lambda: steps / length,
        "reversed": lambda: -steps / length,
        "constant": lambda: cupy.ones(()),
        "two-valued": lambda: x > 0,
        "mostly NaN": lambda: cupy.where(x < 1.645, cupy.nan, x),
        "periodic": lambda: steps % max(length // 64, 2),
        "half zero": lambda: cupy.maximum(x, 0) ** 3,
        "heavy tails": lambda: cupy.exp(3 * x),
    }
    return cupy.broadcast_to(makers[kind](), x.shape).astype(x.dtype, order="C")
