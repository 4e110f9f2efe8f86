"""Shapes that were never seen before, with the overrides on and in stock CuPy."""

import contextlib
import itertools
import statistics
import time
from typing import NamedTuple

import cupy
import cupyx.scipy.special
import pytest

import cupyx_accel as ca

CALLS, TURNS = 300, 5


class Case(NamedTuple):
    call: str
    views: str


def views_of(name, n):
    """The view with number `n`, of an array that is made once."""
    return {
        "slices of 2,000 to 5,000": lambda x: x.reshape(-1)[: 2000 + n],
        "crops of 10x10 to 70x70": lambda x: x[5 : 15 + n % 60, 7 : 17 + n // 60],
        "batches of 1 to 3,000 rows of 64": lambda x: x.reshape(-1, 64)[: 1 + n],
        "slices of 2 million": lambda x: x.reshape(-1)[: 2_000_000 + n],
        "batches of 4,000 to 7,000 rows of 512": lambda x: x.reshape(-1, 512)[: 4000 + n],
        "the same slice of 2,000": lambda x: x.reshape(-1)[:2000],
        "slices of 8 million": lambda x: x.reshape(-1)[: 8_000_000 + n],
        "crops of 3000x3000": lambda x: x[: 3000 + n % 60, : 3000 + n // 60],
    }[name]


CALLERS = {
    "x.sum()": lambda x: x.sum(),
    "x.max()": lambda x: x.max(),
    "x.std()": lambda x: x.std(),
    "x.mean(axis=0)": lambda x: x.mean(axis=0),
    "x.argmax(axis=1)": lambda x: x.argmax(axis=1),
    "x.cumsum(axis=0)": lambda x: x.cumsum(axis=0),
    "x.max(axis=1)": lambda x: x.max(axis=1),
    "median(x)": lambda x: cupy.median(x),
    "bincount(x)": lambda x: cupy.bincount(x),
    "histogram(x)": lambda x: cupy.histogram(x),
    "softmax(x, axis=1)": lambda x: cupyx.scipy.special.softmax(x, axis=1),
}
# These are fused for us, and left as they are for stock CuPy.
FORMULAS = {
    "fuse(((x - 0.5) ** 2).mean(axis=1))": lambda x: ((x - 0.5) ** 2).mean(axis=1),
    "fuse of 8 operations": lambda x: ((x * 2.0 + 1.0) * (x - 3.0) + 0.5) / (x * x + 4.0),
}


def caller(call):
    """Return what stock CuPy runs, and what we run."""
    if call in FORMULAS:
        return FORMULAS[call], ca.fuse(FORMULAS[call])
    if call == "ReductionKernel":
        arguments = "T x", "T y", "x * x", "a + b", "y = a", "0", "squares"
        return cupy.ReductionKernel(*arguments), ca.ReductionKernel(*arguments)
    return CALLERS[call], CALLERS[call]


CASES = [
    Case(call, views)
    for views, calls in {
        "slices of 2,000 to 5,000": (
            *("x.sum()", "x.std()", "x.cumsum(axis=0)", "median(x)", "bincount(x)"),
            *("histogram(x)", "ReductionKernel"),
        ),
        "crops of 10x10 to 70x70": ("x.max()", "x.mean(axis=0)", "x.cumsum(axis=0)"),
        "batches of 1 to 3,000 rows of 64": ("x.mean(axis=0)", "x.argmax(axis=1)"),
        "slices of 2 million": ("x.sum()", "x.cumsum(axis=0)"),
        "batches of 4,000 to 7,000 rows of 512": (
            *("x.max(axis=1)", "softmax(x, axis=1)", "fuse(((x - 0.5) ** 2).mean(axis=1))"),
        ),
        "the same slice of 2,000": ("fuse of 8 operations",),
        "slices of 8 million": ("x.sum()", "x.cumsum(axis=0)"),
        "crops of 3000x3000": ("x.mean(axis=0)", "x.argmax(axis=1)"),
    }.items()
    for call in calls
]


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_new_shapes(row, case):
    x = cupy.random.RandomState(0).standard_normal((4096, 4096), "f4")
    x = abs(20 * x).astype("i4") if case.call == "bincount(x)" else x
    calls = dict(zip(("cupy", "overridden"), caller(case.call), strict=True))
    numbers = {name: itertools.count() for name in ("cupy", "overridden")}
    times = {name: [] for name in numbers}
    # The first turn compiles.
    for _, name in itertools.product(range(1 + TURNS), numbers):
        views = [views_of(case.views, 2 * next(numbers[name]) % 3001)(x) for _ in range(CALLS)]
        with ca.overrides() if name == "overridden" else contextlib.nullcontext():
            call, start = calls[name], time.perf_counter()
            for view in views:
                call(view)
            cupy.cuda.runtime.deviceSynchronize()
            times[name].append((time.perf_counter() - start) / CALLS * 1e6)
    row(case).update({name: round(statistics.median(each[1:]), 1) for name, each in times.items()})
