"""The map kernels on seeded random layouts, against NumPy."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.plans import runners
from cupyx_accel._kernels.map import tuning
from tests.stock_bench import values
from tests.unbacked import launches_of

EXTENTS = [1, 2, 3, 5, 8, 12, 33, 70, 260, 1031]


def random_view(rng, shape, dtype, may_broadcast):
    """Values, and a view of them that has the shape or broadcasts to it."""
    kind = rng.choice(["plain", "plain", "offset", "crop", "flip", "step", "turn", "thin"])
    size, rank = int(np.prod(shape)), len(shape)
    if kind == "offset":
        start = int(rng.integers(1, 9))
        return values(size + start, dtype, size), lambda x: x[start:].reshape(shape)
    if kind == "crop":
        starts = rng.integers(0, 4, rank)
        index = tuple(slice(start, start + n) for start, n in zip(starts, shape, strict=True))
        return values(shape + starts + rng.integers(0, 3, rank), dtype), lambda x: x[index]
    if kind in ("flip", "step"):
        axis, step = rng.integers(rank), -1 if kind == "flip" else 2
        stored = [n * abs(step) if i == axis else n for i, n in enumerate(shape)]
        return values(stored, dtype, 1), lambda x: x[(slice(None),) * axis + np.s_[::step,]]
    if kind == "turn":
        order = rng.permutation(rank)
        back = np.argsort(order).tolist()
        return values([shape[i] for i in order], dtype, 2), lambda x: x.transpose(back)
    if kind == "thin" and may_broadcast:
        shape = [n if rng.random() < 0.5 else 1 for n in shape]
    return values(shape, dtype, 3), lambda x: x


@pytest.mark.cover(share=0.25)
@pytest.mark.parametrize("seed", range(160))
def test_any_layout(bench, monkeypatch, seed):
    monkeypatch.setattr(tuning, "MIN_TRANSPOSED_SIZE", 2**9)
    monkeypatch.setattr(tuning, "MIN_PACKS_BESIDE_FRINGE", 8)
    rng = np.random.default_rng(seed)
    while np.prod(shape := rng.choice(EXTENTS, rng.integers(1, 4)).tolist()) > 40_000:
        pass
    usual = rng.choice(["u1", "i2", "i4", "i8"])
    dtypes = [usual if rng.random() < 0.75 else rng.choice(["i1", "i2", "i4"]) for _ in range(3)]
    x, y, out = (random_view(rng, shape, dtypes[k], k == 1) for k in range(3))
    axes = rng.integers(len(shape), size=2).tolist()
    line = rng.choice(
        [
            "r = x - y",
            "r = x > y",
            "cp.subtract(x, y, out=out, casting='unsafe')",
            "cp.subtract(x, y, out=x, casting='unsafe')",
            "out[...] = y",
            f"r = cp.roll(x, {rng.integers(-9, 9, 2).tolist()}, {axes})",
            f"r = cp.concatenate([x, out, x], {axes[0]})",
        ]
    )
    assert bench.check(line, x=x, y=y, out=out) is None
    assert bench.launches or 1 in shape


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize(
    "line",
    [
        "r = x[:n] - x[3 : n + 3]",
        "r = (x[: 9 * n].reshape(9, n) - x[:n]) * 2",
        "r = x[: 3 * n].reshape(n, 3) > x[:3]",
        "r = cp.roll(x[: 5 * n].reshape(5, n), n // 3, 1)",
        "r = cp.concatenate([x[:n], x[n : 2 * n + 1]])",
    ],
)
def test_new_lengths_share_plans_and_kernels(bench, monkeypatch, line):
    plans, programs = [], set()
    monkeypatch.setattr(runners, "_plan", spied(runners._plan, plans))
    for n in range(1100, 1500, 7):
        assert bench.check(line, n=n, x=values(16_000, "i2")) is None
    for plan in plans:
        programs |= {step.launch.program for step in plan.awaited[0].steps}
    assert 0 < len(programs) <= 4
    assert len(plans) <= 25


def spied(function, results):
    def spy(*arguments):
        results.append(function(*arguments))
        return results[-1]

    return spy


@pytest.mark.parametrize(
    ("dtype", "line"),
    [("f2", "r = x ** 3"), ("u1", "r = x ** 3.0"), ("f2", "x **= 3")],
)
def test_a_costly_map_of_narrow_numbers_is_looked_up(bench, monkeypatch, dtype, line):
    monkeypatch.setattr(tuning, "MIN_TABULATED_SIZE", 0)
    bench.check(line, launches=2, x=values(100_003, dtype))


@pytest.mark.parametrize(
    ("dtype", "line", "shape", "parts"),
    [
        ("u1", "x[1:] - x[:-1]", (5000,), "kShifted"),
        ("i2", "x[1:, 2:] - x[:-1, 1:-1]", (70, 1031), "kShifted"),
        ("u1", "x - x[0]", (3001, 3), "true>"),
        ("i4", "x - x[:, :1]", (301, 12), "kUniform"),
        ("i4", "x - x.T", (150, 150), "Transpose"),
    ],
)
def test_each_way_of_loading_is_reached(bench, monkeypatch, dtype, line, shape, parts):
    bench.check(f"r = {line}", launches=1, x=values(shape, dtype))
    names = {"x": bench.to_device(values(shape, dtype))}
    with ca.overrides():
        (launch,) = launches_of(monkeypatch, lambda: eval(line, names))
    assert parts in launch.program.source.partition("using Kernel")[2]
