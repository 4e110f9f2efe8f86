"""The rows of formulas.csv: each as a function of an array module and of its operands."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from bench.workloads.reductions import Workload


def _squared_error(xp, axis, x, y):
    return xp.mean((xp.astype(x, xp.float32) - xp.astype(y, xp.float32)) ** 2, axis=axis)


def _cosine(xp, axis, x, y):
    return xp.sum(x * y, axis=axis) / xp.sqrt(xp.sum(x * x, axis=axis) * xp.sum(y * y, axis=axis))


def _moments(xp, axis, x):
    return tuple(xp.mean(power, axis=axis) for power in (x * x, x * x * x, x * x * x * x))


def _nearest(xp, axis, x, centres):
    return xp.argmin(xp.sum((x[:, None] - centres[None]) ** 2, axis=2), axis=axis)


def _shifted(xp, axis, x):
    return x - xp.amax(x, axis=axis, keepdims=True)


def _softmax(xp, axis, x):
    terms = xp.exp(_shifted(xp, axis, x))
    return terms / xp.sum(terms, axis=axis, keepdims=True)


def _log_softmax(xp, axis, x):
    shifted = _shifted(xp, axis, x)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=axis, keepdims=True))


def _standardize(xp, axis, x):
    wide = xp.astype(x, xp.float32)
    centred = wide - xp.mean(wide, axis=axis, keepdims=True)
    return xp.astype(centred / xp.sqrt(xp.mean(centred**2, axis=axis, keepdims=True)), x.dtype)


def _logsumexp_b(xp, axis, x, b):
    return xp.log(xp.sum(b * xp.exp(_shifted(xp, axis, x)), axis=axis)) + xp.amax(x, axis=axis)


# As the users of any array library would write them.
FORMULAS = {
    "squared_error": _squared_error,
    "cosine": _cosine,
    "count_between": lambda xp, axis, x: xp.sum((x > -1) & (x < 1.5), axis=axis),
    "moments": _moments,
    "entropy": lambda xp, axis, x: -xp.sum(abs(x) * xp.log(abs(x) + 1e-9), axis=axis),
    "nearest": _nearest,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "standardize": _standardize,
    "vector_norm": lambda xp, axis, x: xp.sqrt(xp.sum(x * x, axis=axis)),
    "vecdot": lambda xp, axis, x, y: xp.sum(x * y, axis=axis),
    "average": lambda xp, axis, x, weights: xp.sum(x * weights, axis=axis) / xp.sum(weights),
    "sum_where": lambda xp, axis, x, mask: xp.sum(xp.where(mask, x, 0), axis=axis),
    "logsumexp_b": _logsumexp_b,
    "var_mean": lambda xp, axis, x, mean: xp.mean((x - mean) ** 2, axis=axis),
}


class Case(NamedTuple):
    """A row of formulas.csv, as it stands there."""

    group: str
    function: str
    dtype: str
    shape: str
    axis: str
    argument: str = ""

    def __str__(self):
        return "-".join(filter(None, self)).replace(" ", "_")

    @property
    def workload(self):
        return Workload(*self[:5])

    def operands(self):
        x, axes = self.workload.array(), self.workload.axes
        if self.function in ("squared_error", "cosine", "vecdot", "logsumexp_b"):
            return x, abs(x[::-1]) if self.function == "logsumexp_b" else x[::-1].copy()
        if self.function == "average":
            shape = [x.shape[axis] for axis in axes]
            return x, 1 + abs(x.reshape(-1)[: math.prod(shape)].reshape(shape))
        further = {
            "nearest": lambda: x[: int(self.argument)].copy(),
            "sum_where": lambda: x[::-1] > 0,
            "var_mean": lambda: x[:1].copy(),
        }
        return (x, further[self.function]()) if self.function in further else (x,)


def table():
    with Path(__file__).with_name("formulas.csv").open() as file:
        return [Case(**row) for row in csv.DictReader(file)]
