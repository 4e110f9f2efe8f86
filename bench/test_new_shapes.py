"""Shapes that were never seen before, with the overrides on and in stock CuPy."""

import contextlib
import itertools
import statistics
import time
from typing import NamedTuple

import cupy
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
}
CASES = [
    Case(call, views)
    for views, calls in {
        "slices of 2,000 to 5,000": ("x.sum()", "x.std()", "x.cumsum(axis=0)"),
        "crops of 10x10 to 70x70": ("x.max()", "x.mean(axis=0)", "x.cumsum(axis=0)"),
        "batches of 1 to 3,000 rows of 64": ("x.mean(axis=0)", "x.argmax(axis=1)"),
        "slices of 8 million": ("x.sum()", "x.cumsum(axis=0)"),
        "crops of 3000x3000": ("x.mean(axis=0)", "x.argmax(axis=1)"),
    }.items()
    for call in calls
]


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_new_shapes(row, case):
    x, call = cupy.random.RandomState(0).standard_normal((4096, 4096), "f4"), CALLERS[case.call]
    numbers = {name: itertools.count() for name in ("cupy", "overridden")}
    times = {name: [] for name in numbers}
    # The first turn compiles.
    for _, name in itertools.product(range(1 + TURNS), numbers):
        views = [views_of(case.views, 2 * next(numbers[name]) % 3001)(x) for _ in range(CALLS)]
        with ca.overrides() if name == "overridden" else contextlib.nullcontext():
            start = time.perf_counter()
            for view in views:
                call(view)
            cupy.cuda.runtime.deviceSynchronize()
            times[name].append((time.perf_counter() - start) / CALLS * 1e6)
    row(case).update({name: round(statistics.median(each[1:]), 1) for name, each in times.items()})
