"""Offsets and labels of many distributions, and the check of each group by itself."""

import numpy as np

from tests.reference import assert_right


def _from_lengths(lengths, length):
    return np.minimum(np.append(0, np.cumsum(lengths)), length).astype(np.int64)


def offsets_of(kind, length, count, seed=0):
    random = np.random.default_rng(seed)
    if kind == "even":
        return np.linspace(0, length, count + 1).astype(np.int64)
    if kind == "inner":  # the axis has elements before the first segment and after the last
        return np.sort(random.integers(length // 3, 2 * length // 3 + 1, count + 1))
    lengths = random.integers(0, 3, count) if kind == "giant" else np.zeros(count, int)
    if kind == "empty":
        lengths[[count // 4, -2]] = length // 3
    lengths[count // 2] += max(length - lengths.sum(), 0)
    return _from_lengths(lengths, length)


def labels_of(kind, length, size, seed=0):
    """Some labels belong to no group."""
    random = np.random.default_rng(seed)
    if kind == "same":
        return np.full(length, size - 1, np.int32)
    labels = random.integers(-1, size + 1, length, np.int32)
    return np.repeat(labels, random.integers(1, 90, length))[:length] if kind == "runs" else labels


def members_of_segments(offsets):
    return list(map(np.arange, offsets[:-1], offsets[1:]))


def members_of_groups(labels, size):
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(size + 1))
    return np.split(order, bounds)[1:-1]


def _empty_answer(func, dtype):
    name = func.removeprefix("nan")
    if name.startswith("arg"):
        return -1
    if name in ("min", "max", "ptp") and dtype.kind in "iu":
        return np.iinfo(dtype).max if name == "min" else np.iinfo(dtype).min
    if name in ("min", "max") and dtype.kind == "b":
        return name == "min"
    answers = {"sum": 0, "prod": 1, "any": 0, "all": 1, "count_nonzero": 0, "logsumexp": -np.inf}
    return answers.get(name, np.nan)


def assert_groups_right(func, got, x, members, axis=0, **options):
    """Groups of one size are checked together, as the rows of a table."""
    got, x = np.moveaxis(got, axis, 0), np.moveaxis(x, axis, 0)
    assert got.shape == (len(members), *x.shape[1:])
    sizes = np.array(list(map(len, members)))
    for size in np.unique(sizes):
        chosen = np.flatnonzero(sizes == size)
        rows = np.array([members[i] for i in chosen])
        if size == 0:
            empty = np.full_like(got[chosen], _empty_answer(func, got.dtype))
            np.testing.assert_array_equal(got[chosen], empty)
        elif "arg" in func:
            table = x[rows]
            is_skipped = (table != table).all(1, keepdims=True) & func.startswith("nan")
            steps = getattr(np, func)(np.where(is_skipped, 0, table), 1, keepdims=True)
            rows = rows.reshape(rows.shape + (1,) * (x.ndim - 1))
            expected = np.where(is_skipped, -1, np.take_along_axis(rows, steps, 1))[:, 0]
            np.testing.assert_array_equal(got[chosen], expected, strict=True)
        else:
            assert_right(func, got[chosen], x[rows], 1, **options)
