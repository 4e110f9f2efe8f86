"""One call for each kernel family and path, for the hazard tests to share."""

from typing import Any, NamedTuple

import cupyx_accel as ca
from tests.layouts import VIEWS
from tests.reference import assert_right, sample


class Family(NamedTuple):
    strategy: str  # a part of what `explain` says, on an H100 and on the emulator alike
    function: str
    dtype: str
    shape: tuple
    axis: Any
    view: str = "plain"

    def __str__(self):
        return f"{self.function}-{self.dtype}-{self.strategy}".replace(" ", "_")

    def values(self, seed=0):
        return sample(self.function, self.shape, self.dtype, seed)

    def __call__(self, x, **options):
        return getattr(ca, self.function)(VIEWS[self.view](x), self.axis, **options)

    def explain(self, x):
        return ca.explain(getattr(ca, self.function), VIEWS[self.view](x), self.axis)

    def check(self, got, values):
        assert_right(self.function, got, VIEWS[self.view](values), self.axis)


FAMILIES = [
    Family("rows", "sum", "f4", (300, 127), 1),
    Family("splits", "sum", "f4", (200_003,), None),
    Family("splits", "argmax", "f8", (9, 40, 301), None, "cropped"),
    Family("rows", "logsumexp", "f2", (40, 900), 1, "stepped"),
    Family("4-byte loads", "sum", "f4", (5, 900, 9), (1, 2), "cropped"),
    Family("columns", "var", "f4", (5000, 3), 1),
    Family("splits", "nanstd", "f4", (3000, 67), 0),
    Family("folded", "mean", "u1", (90_001, 3), 0),
    Family("tiles", "cumsum", "f4", (3000, 16), 1),
    Family("tree", "logcumsumexp", "f4", (150_001,), 0),
    Family("tree", "cumsum", "u1", (30_001, 3), 0),
    Family("tree", "logcumsumexp", "c8", (700, 70), 0, "upside_down"),
    Family("whole scans", "cummax", "f2", (5, 3001), 0),
]
