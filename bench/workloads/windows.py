"""The benchmark cases of moving windows, fills and recurrences."""

import csv
import functools
from pathlib import Path

from bench.workloads import formulas

SWEEP_WINDOWS = (2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 3000, 10**4, 3 * 10**4, 10**5, 10**6)
SWEEP_SHAPES = {"1": "256x1048576", "0": "1048576x256"}
# A `min_count` of 1 makes the kernel count, and its array has 5% NaN.
SWEEP_CALLS = (("move_mean", ""), ("move_max", ""), ("move_std", ""))
SWEEP_CALLS += (("move_mean", " 1"), ("move_std", " 1"))


class Case(formulas.Case):
    """A row of windows.csv. Its argument is the window, and perhaps then `min_count`."""

    @property
    def arguments(self):
        return tuple(map(int, self.argument.split()))

    def operands(self):
        import cupy

        has_nans = self.function == "push" or len(self.arguments) > 1
        x = self.workload._replace(function="nansum" if has_nans else "sum").array()
        if self.function != "linear_recurrence":
            return (x,)
        return cupy.random.RandomState(1).random_sample(x.shape, "f4").astype(x.dtype), x

    def call(self, module, operands):
        function = getattr(module, self.function)
        return functools.partial(function, *operands, *self.arguments, axis=int(self.axis))


def table():
    with Path(__file__).with_name("windows.csv").open() as file:
        return [Case(*row) for row in list(csv.reader(file))[1:]]


def sweep():
    return [
        Case("sweep", function, "float32", shape, axis, f"{window}{min_count}")
        for function, min_count in SWEEP_CALLS
        for axis, shape in SWEEP_SHAPES.items()
        for window in SWEEP_WINDOWS
    ]
