"""A new shape binds its extents to a plan of its class, and gets what the planner would give it."""

import logging
import random

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.plans import forget_runners, runners
from cupyx_accel._model.plan import Device
from cupyx_accel._model.replay import replay_of
from tests.unbacked import launching_through, unbacked

mean_square = ca.fuse(lambda a: ((a - 0.5) ** 2).mean(axis=1))
squares = ca.ReductionKernel("T x", "T y", "x * x", "a + b", "y = a", "0", "squares")


def stencil(u):
    u[1:-1] += u[2:] - u[:-2]


# Each takes a matrix.
CALLS = {
    "sum": ca.sum,
    "max of rows": lambda x: ca.max(x, 1),
    "var of columns": lambda x: ca.var(x, 0),
    "masked mean": lambda x: ca.mean(x, 1, where=unbacked(x.shape, "?")),
    "cumsum of rows": lambda x: ca.cumsum(x, 1),
    "cumsum of columns": lambda x: ca.cumsum(x, 0),
    "vecdot": lambda x: ca.vecdot(x, x),
    "median": ca.median,
    "quantiles of columns": lambda x: ca.quantile(x, [0.1, 0.9], axis=0),
    "top_k": lambda x: ca.top_k(x, 1),
    "histogram": lambda x: ca.histogram(x, 10, (0, 1)),
    "segments": lambda x: ca.segment_reduce(x, unbacked((50,), "i8"), "sum"),
    "groups": lambda x: ca.group_reduce(x, unbacked(x.shape[:1], "i4"), "max", size=100),
    "move_mean": lambda x: ca.move_mean(x, min(40, len(x)), axis=0),
    "push": ca.push,
    "softmax": lambda x: ca.softmax(x, 1),
    "fuse": mean_square,
    "a store": ca.fuse(stencil),
    "ReductionKernel": lambda x: squares(x, axis=1),
    "product with a pass": lambda x: ca.matmul(x, unbacked((x.shape[1], 64)), activation="silu"),
}


@pytest.fixture
def launched(emulator, monkeypatch):
    """Returns what a call launches on an H100, and the layout of what it returns."""
    memory, found = unbacked((1,)).data, []
    emulator.facts = lambda device: Device(132, 90, 50 << 20, 228 << 10)
    emulator.scratch = lambda *_: memory
    emulator.to_device = lambda values: unbacked(values.shape, values.dtype)
    emulator.cupy.cuda.set_allocator(lambda nbytes: memory)
    monkeypatch.setattr(emulator.cupy, "matmul", lambda a, b, out: None)

    def launcher(launch, device):
        return lambda grid, *operands: found.append(
            (launch.program, launch.threads, grid, repr(operands))
        )

    def run(call, *args):
        found.clear()
        with ca.accelerators("native", "default", strict=True):
            results = call(*args)
        arrays = results if isinstance(results, tuple) else [results]
        return found.copy(), [(each.shape, each.strides) for each in arrays if each is not None]

    with launching_through(monkeypatch, launcher):
        yield run


def near(rng, bits):
    """An extent with so many bits: at an edge of its class, or anywhere in it."""
    least = 1 << bits >> 1
    return min(rng.choice([0, 1, least - 1, rng.randrange(least)]), least - 1) + least


@pytest.mark.parametrize("name", CALLS)
def test_a_bound_plan_is_the_planners_own(launched, name):
    rng, call = random.Random(name), CALLS[name]
    for row_bits, column_bits in (4, 7), (12, 10), (22, 2), (3, 21):
        columns = [near(rng, column_bits) for _ in range(3)]
        crops = [
            (near(rng, row_bits), rng.choice(columns), rng.choice([0, 0, 3])) for _ in range(12)
        ]
        matrices = [unbacked((rows, width + gap))[:, :width] for rows, width, gap in crops]
        bound = [launched(call, x) for x in matrices]
        for x, got in zip(matrices, bound, strict=True):
            forget_runners()
            assert got == launched(call, x), x.shape


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("name", CALLS)
def test_new_lengths_are_seldom_planned(launched, caplog, name, rows):
    caplog.set_level(logging.DEBUG, "cupyx_accel")
    for more in range(100):
        launched(CALLS[name], unbacked((rows + more, 512)))
    assert not [each for each in caplog.messages if each.startswith("no plan")]
    assert 1 <= len(caplog.messages) <= 12


def programs(launched, calls):
    """Return the most programs that one kernel has had."""
    found = {program for call in calls for program, *_ in launched(*call)[0]}
    names = [program.name for program in found]
    return max(map(names.count, names))


@pytest.mark.parametrize("name", CALLS)
def test_all_lengths_share_a_handful_of_programs(launched, name):
    lengths = np.geomspace(40, 400_000, 60).astype(int).tolist()
    assert programs(launched, [(CALLS[name], unbacked((n, 512))) for n in lengths]) <= 6


@pytest.mark.parametrize("shape", [(100_000,), (2000, 300)])
def test_all_windows_share_a_handful_of_programs(launched, shape):
    x = unbacked(shape)
    assert programs(launched, [(ca.move_mean, x, w, None, 0) for w in range(2, 32)]) <= 5


def test_a_replay_gives_what_its_function_would_or_nothing():
    def function(shapes):
        a, b = shapes
        blocks = -(-a * 3 // b)
        return (blocks, min(a, b) % 7, a.bit_length(), "few" if blocks < 4 else [0] * (b & 1) == [])

    replay, outcomes = replay_of(function, (100, 70), (64, 64)), set()
    for shapes in np.random.default_rng(0).integers(64, 128, (300, 2)).tolist():
        outcomes.add((found := replay(tuple(shapes))) is None)
        assert found in (None, function(shapes))
    assert outcomes == {False, True}


def test_a_stream_of_new_shapes_evicts_no_plan(launched, monkeypatch, caplog):
    monkeypatch.setattr("cupyx_accel._backends.runners.CAPACITY", 8)
    hot = unbacked((7, 7))
    for n in range(1100, 1200):
        launched(ca.sum, unbacked((n,)))
        launched(ca.sum, hot)
        caplog.set_level(logging.DEBUG if n > 1105 else logging.INFO, "cupyx_accel")
    assert not caplog.messages
    assert len(runners) <= 16
