"""The cases of segments, groups and bins, their operands, and our call for each."""

import csv
import functools
import math
from pathlib import Path
from typing import NamedTuple

import cupy

import cupyx_accel as ca
from bench.workloads import data

SWEPT_GROUPS = [1, 10, 30, 100, 300, 1000, 3000, 10**4, 10**5, 10**6, 10**7]
MAIN = ("segments", "groups")  # the rows that the peers are timed on


class Case(NamedTuple):
    group: str
    function: str  # for segments and groups, the kind and then `func`
    dtype: str
    shape: str
    axis: str
    argument: str

    def __str__(self):
        return "-".join(self[1:]).replace(" ", "_")

    @property
    def extents(self):
        return tuple(map(int, self.shape.split("x")))

    @property
    def kind(self):
        return self.function.partition("_")[0]

    @property
    def func(self):
        return self.function.partition("_")[2]

    @property
    def size(self):
        """The number of groups or bins."""
        return int(self.argument.split()[0])

    @property
    def limits(self):
        return (-4, 4) if self.dtype.startswith("float") else (0, 64)

    def operands(self):
        random, length = cupy.random.RandomState(0), self.extents[int(self.axis)]
        if self.kind == "bincount":
            return [
                data.labels(cupy, random, length, self.size, *self.argument.split()[1:]).astype(
                    self.dtype
                )
            ]
        x = random.standard_normal(math.prod(self.extents), "f4").reshape(self.extents)
        x = (x if self.dtype.startswith("float") else 20 * abs(x)).astype(self.dtype)
        if self.kind == "segment":
            kind, mean = self.argument.split()
            return [x, data.offsets(cupy, random, length, kind, int(mean))]
        if self.kind == "group":
            return [x, data.labels(cupy, random, length, self.size, *self.argument.split()[1:])]
        return [x]

    def our_call(self, operands):
        if self.kind == "segment":
            return functools.partial(ca.segment_reduce, *operands, self.func, axis=int(self.axis))
        if self.kind == "group":
            options = {"axis": int(self.axis), "size": self.size}
            return functools.partial(ca.group_reduce, *operands, self.func, **options)
        if self.kind == "bincount":
            return functools.partial(ca.bincount, *operands, minlength=self.size)
        return lambda: ca.histogram(*operands, self.size, self.limits)[0]


def table():
    with Path(__file__).with_suffix(".csv").open() as file:
        return [Case(**row) for row in csv.DictReader(file)]


def sweep():
    shapes = [("group_sum", "float32", "134217728"), ("bincount", "int32", "268435456")]
    shapes.append(("group_sum", "float32", "8388608x32"))
    return [Case("sweep", *shape, "0", str(size)) for shape in shapes for size in SWEPT_GROUPS]
