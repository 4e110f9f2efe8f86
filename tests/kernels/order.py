"""Calls that reach every kernel of order statistics."""

import functools
from typing import NamedTuple

import numpy as np

import cupyx_accel as ca
from tests.layouts import VIEWS
from tests.unbacked import unbacked

FRACTIONS = [0.5, 0, 0.1, 0.999, 1]

# From standard normal values to those that send a selection down each of its paths.
KINDS = {
    "normal": lambda x: x * 20,
    "sorted": lambda x: np.sort(x * 20, None).reshape(x.shape),
    "reversed": lambda x: -np.sort(x * 20, None).reshape(x.shape),
    "constant": lambda x: np.full_like(x, 3),
    "two-valued": lambda x: np.indices(x.shape).sum(0) % 2 * 70.0,
    "rounded": np.rint,  # with both zeros
    "half zero": lambda x: np.maximum(x, 0) ** 3,
    "clustered": lambda x: np.where(abs(x) < 1, 1 + x * 1e-6, x * 30),
    "mostly NaN": lambda x: np.where(x < 1.5, np.nan, x),
    "every magnitude": lambda x: np.copysign(np.exp(x * 7 % 1 * 200 - 105), x),
    "infinite": lambda x: np.where(abs(x) > 0.8, x * np.inf, x),
}


def values_of(kind, shape, dtype):
    x = KINDS[kind](np.random.default_rng(0).normal(size=shape))
    with np.errstate(all="ignore"):
        return x.astype(dtype) if np.dtype(dtype).kind not in "iu" else x.astype("i8").astype(dtype)


def best_indices(x, k, axis=-1, mode="largest"):
    if x.dtype.kind not in "biu":
        x = x.astype("f8")
    keys = x if mode == "smallest" else -x if x.dtype.kind == "f" else ~x
    return np.argsort(keys, axis, kind="stable").take(range(k), axis)


class Case(NamedTuple):
    strategy: str  # a part of what `explain` says, on an H100 and on the emulator alike
    dtype: str
    shape: tuple
    axis: int | tuple
    k: int | None = None  # without it, the call is for quantiles
    view: str = "plain"

    def __str__(self):
        return "-".join(map(str, (self.dtype, *self.shape, self.axis, self.k, self.view)))

    def bound(self, x, **options):
        function, argument = (ca.nanquantile, FRACTIONS) if self.k is None else (ca.top_k, self.k)
        return functools.partial(function, VIEWS[self.view](x), argument, axis=self.axis, **options)

    def explain(self, x):
        call = self.bound(x)
        return ca.explain(call.func, *call.args, **call.keywords)


QUANTILE_CASES = [
    Case("registers, 1 threads", "f4", (300, 15), 1),
    Case("registers, 4 threads", "f4", (100, 70), 0),
    Case("registers, 64 threads", "f8", (5, 1000), 1, view="mirrored"),
    Case("slices for each block", "f4", (5, 3001), 1),
    Case("slices for each block", "f4", (1500, 19), 0, view="upside_down"),
    Case("slices for each block", "i2", (52, 5, 42), (0, 2), view="cropped"),
    Case("candidates", "f4", (70_001,), 0),
    Case("candidates", "f4", (50_001, 3), 0),
    Case("candidates", "f8", (2, 40_001), 1),
]
TOP_K_CASES = [
    Case("best 8 in", "f4", (70, 100), 1, 7),
    Case("best 64 in", "f4", (300, 9), 0, 50, "upside_down"),
    Case("of every", "f4", (2, 20_003), 1, 5),
    Case("of every", "f4", (3001, 5), 0, 6),
    Case("listing", "f4", (2, 5001), 1, 300),
    Case("listing", "f4", (1301, 9), 0, 100),
    Case("merging", "f4", (20_001,), 0, 9001),
    Case("merging", "i8", (4500, 2), 0, 4500),
]


def large_calls():
    """Calls on `unbacked` arrays, whose kernels NVRTC must compile."""
    return [
        lambda: ca.median(unbacked((1000, 3), "f2"), 1),
        lambda: ca.quantile(unbacked((5000, 3000), "u1"), FRACTIONS, 1),
        lambda: ca.median(unbacked((300, 10**6), "f2"), 0),
        lambda: ca.top_k(unbacked((2**32,), "f8"), 10**6),
    ]


# A dtype, the shape and the axis. Tests lift the least number of slices, and the sanitizer's runs
# repeat these slices until they are enough.
PLANE_CASES = [
    ("u1", (100, 24), 0),
    ("i1", (31, 23), 0),
    ("?", (3, 257, 8), 1),
    ("f2", (261, 6), 0),
    ("u2", (7, 700), 1),
    ("f4", (129, 9), 0),
    ("f4", (3, 4096), 1),
    ("i4", (130, 96), 1),
    ("f8", (5, 130), 1),
    ("i8", (64, 5), 0),
]


def pairs(to_device):
    """Results on the device, each with the exact answer. The sanitizer runs these."""
    for kind in ("normal", "two-valued", "clustered"):
        for case in QUANTILE_CASES + TOP_K_CASES:
            x = values_of(kind, case.shape, case.dtype)
            got, expected = case.bound(to_device(x))(), case.bound(x)()
            yield from zip(got, expected, strict=True) if case.k else [(got, expected)]
    for dtype, shape, axis in PLANE_CASES:
        x = values_of("normal", shape, dtype)
        many = np.tile(x, (2**25 // x.nbytes, *[1] * x.ndim))
        yield ca.median(to_device(many), axis + 1)[-1], ca.median(x, axis)
