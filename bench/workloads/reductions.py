"""The benchmark cases, and the arrays that they run on."""

import csv
import functools
import math
from pathlib import Path
from typing import NamedTuple

SMALL_GROUPS = ("medium", "small")
SWEEP_ELEMENTS = 2**28
SWEEP_FUNCTIONS = ("sum", "argmax", "var", "cumsum", "logcumsumexp")
SWEEP_WIDTHS = (
    *(1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 32, 33, 50, 64, 65, 100, 127, 129, 256, 257),
    *(513, 1000, 1025, 4096, 4097, 16383, 2**16, 2**18 + 1, 2**20, 2**21 - 1, 2**22, 2**23 - 1),
    *(2**24, 2**25 + 1, 2**28 // 5, 2**26, 2**28 // 3, 2**27, 2**28),
)
# Peers are slow, and get every other one.
PEER_WIDTHS = SWEEP_WIDTHS[::2]


class Workload(NamedTuple):
    """A row of reductions.csv, as it stands there."""

    group: str
    function: str
    dtype: str
    shape: str
    axis: str
    view: str = ""

    def __str__(self):
        return "-".join(filter(None, self)).replace(" ", "_")

    @property
    def extents(self):
        return tuple(map(int, self.shape.split("x")))

    @property
    def axes(self):
        if self.axis == "all":
            return None
        axes = tuple(map(int, self.axis.split()))
        return axes[0] if len(axes) == 1 else axes

    @property
    def is_scan(self):
        return "cum" in self.function

    def array(self):
        size = math.prod(self.extents)
        x = _values(size, self.dtype, self.function.startswith("nan")).reshape(self.extents)
        return {
            "": x,
            "crop": x[(slice(1, -1),) * x.ndim],
            "flip": x[..., ::-1],
            "rotate": x.transpose(*range(1, x.ndim), 0),
        }[self.view]


@functools.lru_cache(maxsize=1)
def _values(size, dtype, with_nans):
    """Standard normal; for integers 20 times its magnitude, and for bool its sign."""
    import cupy

    from bench.timing import clock

    clock.release()  # the peers need room too
    generator = cupy.random.RandomState(0)
    kind = cupy.dtype(dtype).kind
    x = generator.standard_normal(size, "f8" if dtype in ("float64", "complex128") else "f4")
    if kind == "c":
        x = x + 1j * generator.standard_normal(size, x.dtype)
    elif kind in "iu":
        x = abs(x) * 20
    elif kind == "b":
        x = x > 0
    if with_nans:
        x = cupy.where(generator.random_sample(size, "f4") < 0.05, cupy.nan, x)
    return x.astype(dtype, copy=False)


def table():
    with Path(__file__).with_suffix(".csv").open() as file:
        return [Workload(**row) for row in csv.DictReader(file)]


def sweep():
    return [
        Workload("sweep", function, "float32", f"{SWEEP_ELEMENTS // width}x{width}", axis)
        for width in SWEEP_WIDTHS
        for function in SWEEP_FUNCTIONS
        for axis in "01"
    ]
