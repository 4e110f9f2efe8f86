"""The arrays that benchmarks run on: kinds of values, offsets, labels and sparse matrices."""

MEAN_RUN = 50


def _steps(xp, x):
    """Positions along axis 1, as a share of its length."""
    return (xp.arange(x.shape[1], dtype="f4") / x.shape[1]).reshape(-1, *[1] * (x.ndim - 2))


# From standard normal values to data that could send a kernel down a slower path.
KINDS = {
    "sorted": lambda xp, x: xp.broadcast_to(3 * _steps(xp, x), x.shape).copy(),
    "ties": lambda xp, x: x.round(),
    "half_zero": lambda xp, x: xp.maximum(x, 0) ** 3,
    "some_nan": lambda xp, x: xp.where(abs(x) < 0.06, xp.nan, x),
    "mostly_nan": lambda xp, x: xp.where(x < 1.645, xp.nan, x),
}
MAKERS = KINDS | {"gates": lambda xp, x: x % 1}


def offsets(xp, rng, length, kind, mean):
    """`giant` is one segment of half the axis among short ones; `empty`, 999 of each 1000."""
    count = max(length // int(mean), 1)
    sizes = rng.random_sample(count)
    sizes = sizes**-0.9 if kind == "skewed" else sizes + 0.5
    if kind == "giant":
        sizes = sizes[: count // 2]
        sizes[count // 4] = sizes.sum()
    elif kind == "empty":
        sizes[xp.arange(count) % 1000 > 0] = 0
    ends = xp.cumsum(sizes)
    return xp.append(0, xp.rint(ends * (length / ends[-1]))).astype("i8")


def labels(xp, rng, length, size, kind="uniform"):
    """`runs` are as in a labelled image; `skewed` labels follow Zipf's law."""
    size = int(size)
    if kind == "same":
        return xp.full(length, size - 1, "i4")
    if kind == "skewed":
        return (size ** rng.random_sample(length, "f4") - 1).astype("i4")
    uniform = rng.randint(0, size, length, "i4")
    if kind == "runs":
        starts = rng.random_sample(length, "f4") < 1 / MEAN_RUN
        return uniform[xp.cumsum(starts, dtype="i4")]
    return uniform


def csr(xp, rng, rows, columns, entries=10**8):
    """Every row has as many entries, one at a random place in each of so many even stretches."""
    from cupyx.scipy import sparse

    each = int(entries) // rows
    stretch = columns // each
    indices = rng.randint(0, stretch, (rows, each), "i4") + xp.arange(each, dtype="i4") * stretch
    indptr = xp.arange(rows + 1, dtype="i4") * each
    data = rng.standard_normal(rows * each, "f4")
    return sparse.csr_matrix((data, indices.ravel(), indptr), (rows, columns))


STRUCTURES = {each.__name__: each for each in (offsets, labels, csr)}
