"""Segments, groups and bins: hostile offsets, repeatability, graphs, and sizes past 2^32."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.grouped import assert_groups_right, members_of_segments, offsets_of
from tests.hazards.load import fill_gpu
from tests.hazards.test_graphs import assert_replays_right
from tests.hazards.test_size import HUGE
from tests.kernels.groups import ROUTES, SEGMENT_ROUTES
from tests.unbacked import unbacked


def hostile_offsets(route):
    random, length, count = np.random.default_rng(0), route.shape[0], route.groups + 1
    yield random.integers(0, length, count)
    yield random.integers(-(2**63), 2**63, count)
    yield np.arange(count) % 2 * length
    yield offsets_of("even", length, route.groups)[::-1]
    yield np.roll(offsets_of("giant", length, route.groups), count // 3)


@pytest.mark.parametrize("route", SEGMENT_ROUTES, ids=str)
def test_any_offsets_stay_in_bounds_and_end(native, route):
    """The emulator checks each access."""
    x = native.array(route.values())
    for offsets in hostile_offsets(route):
        got = native.get(native.call(route, x, native.array(offsets)))
        assert got.shape == (route.groups, *route.shape[1:])


@pytest.mark.parametrize("route", SEGMENT_ROUTES, ids=str)
def test_offsets_outside_the_axis_count_as_its_ends(native, route):
    x, length = route.values(), route.shape[0]
    offsets = np.array([-(2**63), -1, 7, length + 1, 2**32 + 9, 2**63 - 1])
    members = members_of_segments(offsets.clip(0, length))
    assert_groups_right("sum", native.run(route, x, offsets), x, members)


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_blocks_in_either_order(emulator, route):
    x, index = map(emulator.to_device, (route.values(), route.index()))
    first, second = emulator.in_either_order(lambda: route(x, index))
    assert first == second


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_100_runs_beside_other_work(route):
    import cupy

    # Large enough for several waves of blocks. float64 hides no difference in its rounding.
    route = route._replace(shape=(route.shape[0] * 100, *route.shape[1:]))
    x, index = cupy.array(route.values() / np.float64(3)), cupy.array(route.index())
    first = route(x, index)
    with fill_gpu(), cupy.cuda.Stream(non_blocking=True):
        assert cupy.stack([(route(x, index) == first).all() for _ in range(100)]).get().all()


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_in_a_graph(route):
    import cupy

    x, index = cupy.empty(route.shape, "f4"), cupy.array(route.index())
    assert_replays_right(lambda: route(x, index), x, [route.values(seed) for seed in (0, 1)])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ca.group_reduce(x, x, "sum"),
        lambda x: ca.segment_reduce(x, [0, 1], "sum"),
        ca.bincount,
        lambda x: ca.histogram(x, 2, (0, 1)),
    ],
)
def test_a_call_that_needs_the_host_says_why_it_cannot_be_captured(emulator, call):
    x = emulator.to_device(np.ones(4, "i4"))
    emulator.stream.ptr, emulator.is_capturing = 9, lambda stream: True
    emulator.scratch = lambda nbytes, stream: emulator.allocate(nbytes)
    with pytest.raises(RuntimeError, match=r"the host.*cannot be captured"):
        call(x)


@pytest.mark.parametrize("route", [ROUTES[0], ROUTES[1], ROUTES[5], ROUTES[6]], ids=str)
def test_64_bit_indices(native, monkeypatch, route):
    x, index = np.rint(route.values()), route.index()
    monkeypatch.setattr("cupyx_accel._kernels.common.parameters._MAX_FOR_32_BITS", 0)
    np.testing.assert_array_equal(native.run(route, x, index), route(x, index))


@pytest.mark.parametrize(
    ("shape", "groups", "has_labels", "share"),
    [
        ((2**28,), 10**7, False, 0.01),
        ((2**22, 64), 10**5, False, 0.1),
        ((2**22, 64), 10**5, True, 0.1 + 17 / 256),
        ((2**28,), 12, True, 0.01),
        ((2**28,), 4000, True, 30e6 / 2**30 + 1 / 8),
        ((2**28,), 10**6, True, 2.3),
        ((2**28,), 10**8, True, 4.3),
    ],
)
def test_scratch_stays_as_documented(emulator, monkeypatch, shape, groups, has_labels, share):
    emulator.multiprocessors, schedules = 132, []
    monkeypatch.setattr(
        "cupyx_accel._backends.kernel_plans.schedule_runner",
        lambda schedule, *_: lambda *operands: schedules.append(schedule),
    )
    x, route = unbacked(shape), ROUTES[0]._replace(groups=groups, has_labels=has_labels)
    route(x, unbacked((shape[0] if has_labels else groups + 1,), "i4"))
    assert sum(each.footprint for each in schedules[0].temporaries) <= share * x.nbytes


@pytest.mark.gpu
@pytest.mark.gpu_memory
def test_counts_past_2_to_the_32():
    import cupy

    x = cupy.ones(HUGE + 1, "u1")
    x[-2] = 3
    assert ca.bincount(x).tolist() == [0, HUGE, 0, 1]
    assert ca.histogram(x, 2, (0, 4))[0].tolist() == [HUGE, 1]
    assert ca.group_reduce(x, x, "sum", size=4).tolist() == [0, HUGE, 0, 3]
    assert ca.segment_reduce(x, [0, 1, HUGE + 1], "argmax").tolist() == [0, HUGE - 1]
    rows = x[:HUGE].reshape(-1, 4096)
    sums = ca.group_reduce(rows, cupy.arange(len(rows)) // (len(rows) - 1), "sum")
    assert sums[:, -2:].tolist() == [[len(rows) - 1] * 2, [1, 3]]


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES, ids=str)
@pytest.mark.parametrize("func", ["sum", "var", "logsumexp"])
@pytest.mark.gpu_memory(2.5)
def test_long_groups_do_not_drift(route, func):
    import cupy

    length = 2**27 // np.prod(route.shape[1:], dtype=int) // 2 * 2
    x = cupy.full((length, *route.shape[1:]), 0.1, "f4")
    x[length // 2 :] = 0.7
    index = cupy.zeros(length, "i4") if route.has_labels else cupy.array([0, length])
    low, high = np.float32([0.1, 0.7]).astype("f8")
    expected = {
        "sum": length * (low + high) / 2,
        "var": (high - low) ** 2 / 4,
        "logsumexp": np.logaddexp(low, high) + np.log(length / 2),
    }
    np.testing.assert_allclose(route(x, index, func)[0].get(), expected[func], rtol=2e-6)
