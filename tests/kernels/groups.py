"""Calls that reach every kernel of segments, groups and bins."""

import functools
from typing import NamedTuple

import numpy as np

import cupyx_accel as ca
from cupyx_accel._api.call import run
from cupyx_accel._dispatch.operands import fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._overrides.libraries.grouped import reduce_groups
from cupyx_accel._overrides.libraries.sparse import _slices_request
from tests.grouped import labels_of, offsets_of
from tests.unbacked import unbacked


class Route(NamedTuple):
    """A sum that takes one way through the kernels, whose plan has `strategy` in its words."""

    name: str
    strategy: str
    shape: tuple[int, ...]
    groups: int
    has_labels: bool
    func: str = "sum"

    def __str__(self):
        return self.name

    def values(self, seed=0):
        return np.random.default_rng(seed).normal(size=self.shape).astype("f4")

    def index(self, kind=None):
        make, usual = (labels_of, "random") if self.has_labels else (offsets_of, "giant")
        return make(kind or usual, self.shape[0], self.groups)

    def bound(self, a, index, func=None):
        """The function, its arguments and its keywords."""
        func = func or self.func
        if self.has_labels:
            return ca.group_reduce, (a, index, func), {"size": self.groups}
        return ca.segment_reduce, (a, index, func), {}

    def __call__(self, a, index, func=None):
        function, arguments, keywords = self.bound(a, index, func)
        return function(*arguments, **keywords)


SEGMENT_ROUTES = [
    Route("rows", "a warp along each line", (70_001,), 700, False),
    Route("columns", "a thread for each 4 lines", (1500, 12), 90, False),
]
LABEL_ROUTES = [
    Route("own bins", "32 of 12 bins", (20_001,), 12, True),
    Route("bins in turns", "8 of 100 bins", (20_001,), 100, True),
    Route("shared bins", "1 of 200 bins", (12_001,), 200, True),
    Route(
        "buckets", "offsets; then a search for the cuts; then 1 of", (40_001,), 9000, True, "ptp"
    ),
    Route("sorted rows", "a stable scatter", (17_001, 12), 16, True),
]
ROUTES = SEGMENT_ROUTES + LABEL_ROUTES


def sparse_extremes(func, length, *arrays):
    key = (length, *map(fingerprint, arrays)), (current_priority(), _slices_request, func)
    return run((key, None, (None, *arrays)))


def large_calls():
    """Calls on `unbacked` arrays, whose kernels NVRTC must compile."""
    x, labels = unbacked((2**28,)), unbacked((2**28,), "i4")
    return [
        functools.partial(ca.segment_reduce, x, unbacked((1001,), "i8"), "argmax"),
        functools.partial(ca.group_reduce, unbacked((2**28, 32)), labels, "nanvar", size=100),
        functools.partial(ca.group_reduce, x, labels, "sum", size=9000),
        functools.partial(ca.group_reduce, x, labels, "argmin", size=9000),
        functools.partial(sparse_extremes, "argmin", 10**6, x, labels, labels[:1000]),
        functools.partial(ca.histogram, x, 10**6, (0, 1)),
        functools.partial(ca.histogram, unbacked((2**28,), "i8"), 1000, (2**60, 2**61)),
        functools.partial(ca.histogram, x, 1000, (0, 1), weights=x),
        functools.partial(ca.histogram, x, 9000, (0, 1), weights=x),
        functools.partial(
            reduce_groups, x, labels, "mean", None, 9000, keys=unbacked((9000,), "i4")
        ),
    ]


def pairs(to_device):
    """Results on the device, each with the exact answer. The sanitizer runs these."""
    found = []
    for route in ROUTES:
        x, index = np.rint(route.values() * 9), route.index()
        found.append((route(to_device(x), to_device(index)), route(x, index)))
    x = np.random.default_rng(0).integers(0, 2**20, 50_001)
    for values in (x.astype("u1"), x.astype("u2"), x):
        found.append((ca.bincount(to_device(values)[1:]), np.bincount(values[1:])))
    for weights in (None, x):
        counts, _ = ca.histogram(to_device(x), 50, (9, 2**19), weights=weights)
        found.append((counts, np.histogram(x, 50, (9, 2**19), weights=weights)[0]))
    sums = ca.group_reduce(to_device(x), x * 16, "max", size=2**24)
    parts = np.array([-1, 0, -2], "f4"), np.array([0, 1, 0]), np.array([0, 2, 2, 3])
    found.append((sparse_extremes("argmax", 3, *map(to_device, parts)), np.array([1, 0, 1])))
    weights, labels = x % 99 * np.where(x % 7, 1, 2.0**-30), x % 30_000
    found.append((ca.bincount(to_device(labels), weights), np.bincount(labels, weights)))
    values, labels = (x % 999).reshape(-1, 3).astype("i2"), x[::3] % 100
    for func in "mean", "min", "argmax":
        got = ca.group_reduce(to_device(values), labels, func)
        found.append((got, ca.group_reduce(values, labels, func)))
    return [*found, (sums, ca.group_reduce(x, x * 16, "max", size=2**24))]
