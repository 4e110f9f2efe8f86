"""Calls that reach every kernel of moving windows, fills and recurrences."""

import functools
from typing import NamedTuple

import numpy as np

import cupyx_accel as ca
from tests.layouts import VIEWS
from tests.unbacked import unbacked


class Case(NamedTuple):
    strategy: str  # a part of what `explain` says, on an H100 and on the emulator alike
    function: str
    dtype: str
    shape: tuple
    axis: int
    arguments: tuple = ()
    view: str = "plain"

    def __str__(self):
        return "-".join(map(str, (self.function, self.dtype, *self.shape, *self.arguments)))

    def values(self, seed=0):
        """Small whole numbers, whose sums are exact; and NaNs, unless they would spoil all."""
        generator = np.random.default_rng(seed)
        values = generator.integers(-9, 10, self.shape).astype(self.dtype)
        if values.dtype.kind == "f" and (self.function == "push" or self.arguments[1:]):
            values[generator.random(self.shape) < 0.3] = np.nan
        return values

    def bound(self, x):
        x, function = VIEWS[self.view](x), getattr(ca, self.function)
        if self.function == "linear_recurrence":
            return functools.partial(function, -1.0, x, axis=self.axis, initial=3)
        return functools.partial(function, x, *self.arguments, axis=self.axis)

    def __call__(self, x):
        return self.bound(x)()

    def explain(self, x):
        call = self.bound(x)
        return ca.explain(call.func, *call.args, **call.keywords)


CASES = [
    Case("runs of 2", "move_sum", "f4", (2000, 23), 1, (3,)),
    Case("runs of 8", "move_max", "f2", (300, 523), 0, (12, 2)),
    Case("spans", "move_sum", "f4", (3, 20_001), 1, (700, 1), "offset"),
    Case("spans", "move_min", "i2", (9, 150, 11), 1, (100,), "cropped"),
    Case("gap", "move_sum", "f4", (150_001,), 0, (70_001,)),
    Case("gap", "move_sum", "f4", (4001, 40), 0, (3001, 1)),
    Case("gap", "move_max", "f8", (2, 9001, 3), 1, (5000, 9), "mirrored"),
    Case("tree", "push", "f4", (300_001,), 0, (1,)),
    Case("tree", "linear_recurrence", "f4", (7001, 40), 0),
    Case("whole scans", "linear_recurrence", "f4", (27, 53_001), 0),
]


def large_calls():
    """Calls on `unbacked` arrays, whose kernels NVRTC must compile."""
    return [
        lambda: ca.move_std(unbacked((2**17, 2**15)), 5000, 1, 0),
        lambda: ca.move_mean(unbacked((1000, 999), "f2"), 3, axis=0),
        lambda: ca.push(unbacked((1000, 999), "f8"), 3),
        lambda: ca.linear_recurrence(unbacked((999,)), unbacked((1000, 999), "c8"), initial=1),
    ]


def pairs(to_device):
    """Results on the device, each with the exact answer. The sanitizer runs these."""
    found = [(case(to_device(case.values())), case(case.values())) for case in CASES]
    # Only constants have an exact variance. Their NaNs leave some middles too thin to centre on.
    x = np.where(np.arange(60_001) % 30_000 < 100, 0.1, np.nan).astype("f4")
    return found + [(ca.move_var(to_device(x), n, 1), ca.move_var(x, n, 1)) for n in (99, 20_001)]
