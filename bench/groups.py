"""The cases of segments, groups and bins, their operands, and our call for each."""

import csv
import functools
import math
from pathlib import Path
from typing import NamedTuple

import cupy
import numpy as np

import cupyx_accel as ca

SWEPT_GROUPS = [1, 10, 30, 100, 300, 1000, 3000, 10**4, 10**5, 10**6, 10**7]
MAIN = ("segments", "groups")  # the rows that the peers are timed on
MEAN_RUN = 50


def _offsets(random, length, kind, mean):
    """`giant` is one segment of half the axis among short ones; `empty`, 999 of each 1000."""
    count = max(length // mean, 1)
    sizes = random.random_sample(count)
    sizes = sizes**-0.9 if kind == "skewed" else sizes + 0.5
    if kind == "giant":
        sizes = sizes[: count // 2]
        sizes[count // 4] = sizes.sum()
    elif kind == "empty":
        sizes[cupy.arange(count) % 1000 > 0] = 0
    ends = cupy.cumsum(sizes)
    return cupy.append(0, cupy.rint(ends * (length / ends[-1]))).astype("i8")


def _labels(random, length, size, kind="uniform"):
    """`runs` are as in a labelled image; `skewed` labels follow Zipf's law."""
    if kind == "same":
        return cupy.full(length, size - 1, "i4")
    if kind == "skewed":
        return (size ** random.random_sample(length, "f4") - 1).astype("i4")
    labels = random.randint(0, size, length, "i4")
    if kind == "runs":
        return labels[cupy.cumsum(random.random_sample(length, "f4") < 1 / MEAN_RUN, dtype="i4")]
    return labels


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
                _labels(random, length, self.size, *self.argument.split()[1:]).astype(self.dtype)
            ]
        x = random.standard_normal(math.prod(self.extents), "f4").reshape(self.extents)
        x = (x if self.dtype.startswith("float") else 20 * abs(x)).astype(self.dtype)
        if self.kind == "segment":
            kind, mean = self.argument.split()
            return [x, _offsets(random, length, kind, int(mean))]
        if self.kind == "group":
            return [x, _labels(random, length, self.size, *self.argument.split()[1:])]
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


def random_cases(count=40):
    """About 1 GiB each: any width, either axis, and dtypes of every size."""
    random = np.random.default_rng(0)

    def log_uniform(low, high):
        return round(math.exp(random.uniform(math.log(low), math.log(high))))

    for number in range(count):
        func = random.choice(["sum", "mean", "max", "nanmean", "var", "argmin"])
        dtype = np.dtype(random.choice(["u1", "i2", "f2", "f4", "f4", "f8"]))
        size, axis = 2**30 // dtype.itemsize, random.integers(2)
        length = log_uniform(100, size)
        shape = [length, size // length][:: -1 if axis else 1]
        if number % 2:
            kind, parts = "group", log_uniform(2, min(length // 8, 10**5))
        else:
            lengths = log_uniform(8, min(length // 2, 10**5))
            kind, parts = "segment", f"{random.choice(['even', 'skewed'])} {lengths}"
        extents = "x".join(map(str, shape))
        yield Case("random", f"{kind}_{func}", dtype.name, extents, str(axis), str(parts))
