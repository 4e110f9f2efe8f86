"""Calls that reach the short kernel, folded rows, broadcast axes, every detour and narrow walks."""

from typing import Any, NamedTuple

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.map import tuning as map_tuning
from tests import routes
from tests.layouts import VIEWS
from tests.reference import sample
from tests.unbacked import unbacked

SHORT, FOLDED, TILES = "short, ", "folded", "a copy through tiles"


def treat_all_as_large(monkeypatch):
    routes.choose(monkeypatch, "planned")
    for name in ("SHORT_WAVES", "DETOUR_ELEMENTS", "NARROW_WALKS"):
        monkeypatch.setattr(tuning, f"MIN_{name}", 0)
    monkeypatch.setattr(map_tuning, "MIN_TRANSPOSED_SIZE", 0)


class Case(NamedTuple):
    strategy: str  # a pattern in what `explain` says, on an H100 and on the emulator alike
    function: str
    dtype: str
    shape: tuple  # as stored
    axis: Any
    view: str = "plain"
    option: str = ""  # `out` or `where`, in C order
    broadcast: tuple = ()  # the shape after the view

    def __str__(self):
        return "-".join(filter(None, map(str, self[1:7]))).replace(" ", "")

    def values(self):
        return sample(self.function, self.shape, self.dtype)

    def viewed(self, stored):
        x = VIEWS[self.view](stored)
        return np.broadcast_to(x, self.broadcast) if self.broadcast else x

    def options(self, to_device=np.array):
        x = self.viewed(self.values())
        if self.option == "where":
            return {"where": to_device(np.random.default_rng(1).random(x.shape) < 0.8)}
        if self.option == "out":
            result = getattr(ca, self.function)(x, self.axis)
            return {"out": to_device(np.zeros(result.shape, result.dtype))}
        return {}

    def arguments(self, values, to_device=np.array):
        return (self.viewed(to_device(values)), self.axis), self.options(to_device)


CASES = [
    Case(SHORT + ".*4-byte loads", "any", "?", (2501, 4), 1),
    Case(SHORT + ".*1-byte loads", "sum", "i1", (2501, 3), 1, "offset"),
    Case(SHORT + ".*16-byte loads", "argmax", "u1", (700, 64), 1),
    Case(SHORT, "argmin", "i2", (7, 2104), 0, "upside_down"),
    Case(SHORT, "max", "u1", (5, 30, 2, 41, 2), (2, 4)),
    Case(SHORT, "var", "f2", (2501, 2), 1),
    Case(SHORT, "nanvar", "f4", (601, 3), 1),
    Case(SHORT, "std", "f2", (601, 27), 1, "mirrored"),
    Case(SHORT, "logsumexp", "f8", (9, 601), 0),
    Case(SHORT, "mean", "f2", (3, 1204), 0),
    Case(SHORT, "sum", "i2", (2501, 6), 1, option="where"),
    Case(FOLDED, "sum", "u1", (7, 4001, 3), 1),
    Case(FOLDED, "argmax", "i2", (5, 1003, 5), 1, "mirrored"),
    Case(FOLDED, "sum", "i2", (150, 11, 7, 3), (0, 2)),
    Case(FOLDED, "sum", "i2", (40, 3, 96, 3), (0, 2), option="where"),
    Case(SHORT, "sum", "i4", (2501, 1), 1, broadcast=(2501, 3)),
    Case("rows", "var", "f4", (5, 1, 900), (1, 2), broadcast=(5, 7, 900)),
    Case("columns", "prod", "i8", (1, 90, 70), (0, 1), broadcast=(13, 90, 70)),
    Case("rows.*" + TILES, "sum", "i4", (1, 301, 99), 2, broadcast=(3, 301, 99)),
    Case("rows.*" + TILES, "max", "i2", (301, 1, 99), 2, broadcast=(301, 19, 99)),
    Case("tiles.*" + TILES, "cummax", "u1", (1, 30, 64), 2, broadcast=(5, 30, 64)),
    Case("tiles.*" + TILES, "cumsum", "i4", (1, 70, 1), 1, broadcast=(3, 70, 5)),
    Case(TILES + ".*columns", "sum", "i4", (20, 300, 70), 0, "rotated", "where"),
    Case(SHORT + ".*" + TILES, "min", "i2", (70, 3, 131), 1, "fortran", "out"),
    Case(TILES + ".*tiles", "cumsum", "i2", (131, 70), 0, "fortran", "out"),
    Case("4 whole scans", "cummax", "u1", (29, 2101), 0),
    Case("2 whole scans", "cumprod", "f2", (37, 1101), 0, "upside_down"),
    Case(TILES + ".*tiles", "cummin", "f8", (67, 5, 131), None, "fortran"),
]


def large_calls():
    """Calls on `unbacked` arrays, whose kernels NVRTC must compile."""
    return [
        lambda: ca.var(unbacked((2**31, 3), "f2"), 1),
        lambda: ca.cumsum(unbacked((4000, 4000), "u1").T),
    ]


def pairs(to_device):
    """Results on the device, each with the exact answer. The sanitizer runs these."""
    found = []
    with pytest.MonkeyPatch.context() as monkeypatch:
        treat_all_as_large(monkeypatch)
        for case in CASES:
            if case.dtype[0] != "f":
                function, values = getattr(ca, case.function), case.values()
                both = case.arguments(values, to_device), case.arguments(values)
                found.append([function(*arguments, **options) for arguments, options in both])
    return found
