"""Random large calls: every dtype, 1 to 5 dimensions, any axes, views and options."""

import csv
import functools
import math
import random
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np

from bench.workloads.reductions import Workload

COUNT, MIN_BYTES, SECTOR_BYTES = 200, 2**28, 32

REALS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()  # noqa: SIM905
FLOATS = ["float16", np.dtype(ml_dtypes.bfloat16).name, "float32", "float64"]
NUMBERS = [*REALS, *FLOATS, *FLOATS, "complex64", "complex128"]
FUNCTIONS = {
    **dict.fromkeys("sum prod min max mean var std any all argmin argmax".split(), NUMBERS),  # noqa: SIM905
    **dict.fromkeys(["count_nonzero", "cumsum", "cummax"], NUMBERS),
    **dict.fromkeys("nansum nanmean nanmax nanvar logsumexp cumprod logcumsumexp".split(), FLOATS),  # noqa: SIM905
}
VIEWS = ["", "", "", "transposed", "transposed", "cropped", "stepped", "flipped", "broadcast"]


def itemsize(dtype):
    return np.dtype(dtype).itemsize


class Case(NamedTuple):
    """`view` is its name and the axes that it acts on. `shape` is that of the view.

    "rising" is no view, but the values 0, 1, 2 and so on.
    """

    function: str
    dtype: str
    shape: str
    axis: str
    view: str
    argument: str  # the name of an option

    def __str__(self):
        return "-".join(filter(None, self)).replace(" ", "_")

    @property
    def workload(self):
        return Workload("sample", *self[:4])

    def viewed(self, make, xp):
        """Return the array that `make` gives for a shape, and the view of it."""
        name, *axes = self.view.split() or [""]
        shape, axes = self.workload.extents, list(map(int, axes))
        stored, index = list(shape), [slice(None)] * len(shape)
        if name == "transposed":
            base = make([shape[axis] for axis in axes])
            return base, base.transpose(np.argsort(axes).tolist())
        for axis in axes:
            stored[axis], index[axis] = {
                "cropped": (shape[axis] + 2, slice(1, -1)),
                "stepped": (shape[axis] * 2, slice(None, None, 2)),
                "flipped": (shape[axis], slice(None, None, -1)),
                "broadcast": (1, slice(None)),
            }[name]
        base = make(stored)
        return base, xp.broadcast_to(base, shape) if name == "broadcast" else base[tuple(index)]

    def array(self):
        import cupy

        def make(shape):
            if self.view == "rising":
                return cupy.arange(math.prod(shape), dtype=self.dtype).reshape(shape)
            return self.workload._replace(shape="x".join(map(str, shape))).array()

        return self.viewed(make, cupy)[1]

    def touched_bytes(self):
        """Of the input, in whole sectors."""
        import cupy

        in_sector = SECTOR_BYTES // itemsize(self.dtype)
        base, view = self.viewed(lambda shape: cupy.zeros(shape, "u1"), cupy)
        (base if self.view.startswith("broadcast") else view)[...] = 1
        marks = base.reshape(-1)[: base.size - base.size % in_sector].view(f"u{min(in_sector, 8)}")
        words = max(in_sector // 8, 1)
        touched = functools.reduce(cupy.bitwise_or, (marks[i::words] for i in range(words)))
        return SECTOR_BYTES * int((touched != 0).sum())

    def call(self, module, x, xp):
        """An `out` or a mask is in C order, whatever the order of `x`."""
        call = functools.partial(getattr(module, self.function), x, axis=self.workload.axes)
        makers = {
            "out": lambda: xp.empty_like(call(), order="C"),
            "where": lambda: xp.ones(x.shape, bool),
            "dtype": lambda: "complex128" if x.dtype.kind == "c" else "float64",
            "ddof": lambda: 1,
        }
        option = {self.argument: makers.get(self.argument, lambda: True)()} if self.argument else {}
        return functools.partial(call, **option)


def _shape(generator, size, ndim):
    """Return extents of every order of magnitude, of which about a third are powers of two."""
    extents = []
    for left in range(ndim - 1, 0, -1):
        bits = max(math.log2(size / math.prod(extents)) - left, 1)
        extent = max(2 ** (bits * generator.random() ** (1 + left / 4)), 2)
        extents.append(2 ** int(math.log2(extent)) if generator.random() < 1 / 3 else int(extent))
    extents.append(-(-size // math.prod(extents)))
    generator.shuffle(extents)
    return extents


def _options(function):
    if "cum" in function:
        return ["out", "reverse", "exclusive"]
    by_function = {"sum": ["dtype"], "mean": ["dtype"], "var": ["ddof"], "std": ["ddof"]}
    is_masked = function in ("sum", "mean", "var", "any", "all", "nansum")
    has_out = function not in ("count_nonzero", "logsumexp")
    return ["keepdims", *by_function.get(function, []), *["where"] * is_masked, *["out"] * has_out]


def _case(generator):
    function, ndim = generator.choice(list(FUNCTIONS)), generator.randint(1, 5)
    dtype, view = generator.choice(FUNCTIONS[function]), generator.choice(VIEWS)
    size = int(MIN_BYTES * generator.uniform(1, 2)) // itemsize(dtype)
    if view == "broadcast" and ndim > 1:
        shape, viewed = _shape(generator, size, ndim - 1), [generator.randrange(ndim)]
        shape.insert(*viewed, generator.randint(2, 8))
    else:
        shape, viewed = _shape(generator, size, ndim), generator.sample(range(ndim), ndim)
        viewed = viewed if view == "transposed" else viewed[:1]
        view = (
            ""
            if view == "broadcast" or viewed == list(range(ndim)) * (view == "transposed")
            else view
        )
    most = 1 if "cum" in function or "arg" in function else max(ndim - 1, 1)
    axes = sorted(generator.sample(range(ndim), generator.randint(1, most)))
    return Case(
        function,
        dtype,
        "x".join(map(str, shape)),
        "all" if generator.random() < 0.1 else " ".join(map(str, axes)),
        view and " ".join(map(str, [view, *viewed])),
        generator.choice(_options(function)) if generator.random() < 0.3 else "",
    )


def cases(seed):
    generator = random.Random(seed)
    return [_case(generator) for _ in range(COUNT)]


def cliffs():
    """Return chosen calls whose layout or dtype is hard on a kernel."""
    with Path(__file__).with_name("cliffs.csv").open() as file:
        return [Case(**row) for row in csv.DictReader(file)]
