"""Seeded random calls of every family of kernels, on every kind of data. They guide no tuning."""

import math

import numpy as np

from bench.workloads.data import KINDS
from bench.workloads.unchanged import Line

# Tune on other seeds: `pytest bench/runs/test_unseen.py --seed 1`.
PUBLISHED_SEED, COUNT = 2027, 30
LEAST_BYTES = 2**28

FLOATS = ["f2", "f4", "f4", "f4", "f8"]
REALS = [*FLOATS, "u1", "i2", "u2", "i4"]


def _log_uniform(rng, low, high):
    return round(math.exp(rng.uniform(math.log(low), math.log(max(high, low)))))


def _array(rng, dtypes, shortest, longest=math.inf):
    """Return an input whose axis 1 of three has any length, and that length.

    A third of them are rows and a third columns. Half hold other data than normal values.
    """
    dtype = rng.choice(dtypes)
    size = int(LEAST_BYTES * rng.uniform(1, 2)) // np.dtype(dtype).itemsize
    length = _log_uniform(rng, shortest, min(size, longest))
    inner = rng.choice([1, size // length, int((size // length) ** rng.random())])
    kinds = [kind for kind in KINDS if dtype in FLOATS or "nan" not in kind]
    kind = f":{rng.choice(kinds)}" if rng.random() < 0.5 else ""
    return f"x={dtype}:{size // (length * inner)}x{length}x{inner}{kind}", length


def _cumsum(rng):
    return _array(rng, REALS, 2)[0], "ca.cumsum(x, 1)"


def _order(rng):
    x, length = _array(rng, REALS, 4)
    fractions = rng.random(rng.integers(1, 6)).round(2).tolist()
    calls = ["median(x, 1)", "nanmedian(x, 1)", f"quantile(x, {fractions}, 1)"]
    calls.append(f"top_k(x, {_log_uniform(rng, 1, min(length // 2, 1000))}, axis=1)")
    return x, f"ca.{rng.choice(calls)}"


def _function(rng):
    return rng.choice(["sum", "sum", "mean", "max", "nanmean", "var", "argmin"])


def _segments(rng):
    x, length = _array(rng, REALS, 100)
    lengths = f"{rng.choice(['even', 'skewed'])},{_log_uniform(rng, 3, min(length // 2, 10**5))}"
    return (
        f"{x} offsets=offsets:{length}:{lengths}",
        f"ca.segment_reduce(x, offsets, '{_function(rng)}', axis=1)",
    )


def _groups(rng):
    x, length = _array(rng, REALS, 100)
    size = _log_uniform(rng, 2, min(length // 8, 10**5))
    spread = f"{size},{rng.choice(['uniform', 'uniform', 'runs', 'skewed'])}"
    if (draw := rng.random()) < 0.1:
        return f"x=labels:{LEAST_BYTES // 4}:{spread}", f"ca.bincount(x, minlength={size})"
    if draw < 0.2:
        return x, f"ca.histogram(x, {size}, (-4, 64))"
    return (
        f"{x} labels=labels:{length}:{spread}",
        f"ca.group_reduce(x, labels, '{_function(rng)}', axis=1, size={size})",
    )


def _normalisers(rng):
    function = rng.choice(["softmax", "log_softmax", "standardize", "standardize"])
    return _array(rng, FLOATS, 4, 2**17)[0], f"ca.{function}(x, 1)"


def _windows(rng):
    function = rng.choice(["sum", "mean", "max", "std", "push", "recurrence"])
    x, length = _array(rng, FLOATS if function in ("push", "recurrence") else REALS, 16)
    if function == "push":
        return x, "ca.push(x, axis=1)"
    if function == "recurrence":
        gates = ":".join(x.removeprefix("x=").split(":")[:2])
        return f"a={gates}:gates {x}", "ca.linear_recurrence(a, x, axis=1)"
    window, least = _log_uniform(rng, 2, length // 2), rng.choice([None, 1])
    return x, f"ca.move_{function}(x, {window}, {least}, axis=1)"


FAMILIES = {
    "`cumsum`": _cumsum,
    "order statistics": _order,
    "segments": _segments,
    "groups and bins": _groups,
    "`softmax` and `standardize`": _normalisers,
    "windows and recurrences": _windows,
}


def lines(seed=PUBLISHED_SEED, count=COUNT):
    for place, (family, draw) in enumerate(FAMILIES.items()):
        for number in range(count):
            yield Line(family, *draw(np.random.default_rng([seed, place, number])))
