"""Order statistics past 2^32 elements, in graphs, beside other work, and in little memory."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._api.call import BINDERS, request_of_call
from cupyx_accel._kernels.order.selection import plan_quantiles
from cupyx_accel._kernels.order.top_k import plan_top_k
from tests.kernels.order import FRACTIONS, QUANTILE_CASES, TOP_K_CASES, values_of
from tests.unbacked import unbacked

LENGTHS = [2, 257, 1000, 4097, 20_000, 70_001, 300_000, 2**21 + 1, 2**24, 2**28 // 3, 2**28]


def schedule_of(emulator, function, *arguments, **options):
    request = request_of_call(BINDERS[function](function.__name__, *arguments, **options))
    plan = plan_top_k if function is ca.top_k else plan_quantiles
    return plan(request, emulator.facts(0)._replace(multiprocessors=132))


def scratch_bytes(schedule):
    own = (step.launch.scratch_bytes + step.launch.zeroed_bytes for step in schedule.steps)
    return sum(spec.footprint for spec in schedule.temporaries) + max(own)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_scratch_is_under_a_quarter_of_the_input(emulator, dtype):
    for length in LENGTHS:
        for axis, step in enumerate((1, -1)):
            x = unbacked((length, 2**28 // length)[::step], dtype)
            allowed = x.nbytes / 4 + 2**22
            for q in (0.5, np.linspace(0, 1, 101)):
                assert scratch_bytes(schedule_of(emulator, ca.quantile, x, q, axis)) < allowed
            for k in {1, length // 1000 + 1, length // 32 + 1, length // 5 + 1, length}:
                schedule = schedule_of(emulator, ca.top_k, x, k, axis=axis)
                results = sum(spec.footprint for spec in schedule.results)
                assert scratch_bytes(schedule) < allowed + 3 * results, (x.shape, axis, k)


@pytest.mark.parametrize(("shared_bytes", "blocks"), [(64 * 1024, 1), (228 * 1024, 2)])
def test_blocks_fit_shared_memory(emulator, monkeypatch, shared_bytes, blocks):
    device = emulator.facts(0)._replace(shared_bytes=shared_bytes)
    monkeypatch.setattr(emulator, "facts", lambda _: device)
    for length in LENGTHS:
        for axis, step in enumerate((1, -1)):
            for count in (1, 3, 8, 20, 64):
                x = unbacked((length, 2**28 // length)[::step], "u1")
                steps = schedule_of(emulator, ca.quantile, x, [0.5] * count, axis).steps
                assert max(step.launch.shared_bytes for step in steps) * blocks <= shared_bytes


@pytest.mark.gpu
@pytest.mark.gpu_memory
def test_past_2_to_the_32():
    import cupy

    size, ones = 2**32 + 2**21, 2**32 + 5
    x = cupy.ones(size, "u1")
    x[ones:] = 2
    x[-3], x[7] = 9, 0
    ranks = np.array([0, 1, ones - 1, ones, size - 1])
    got = ca.quantile(x, np.minimum((ranks + 0.25) / (size - 1), 1), method="lower")
    assert got.tolist() == [0, 1, 1, 2, 9]
    assert ca.top_k(x, 3)[1].tolist() == [size - 3, ones, ones + 1]
    assert ca.top_k(x, 9000)[1].tolist() == [size - 3, *range(ones, ones + 8999)]
    assert ca.median(x.reshape(-1, 4096), 1)[[0, -1]].tolist() == [1, 2]
    assert ca.median(x.reshape(-1, 16), 1)[[0, -1]].tolist() == [1, 2]


@pytest.mark.gpu
@pytest.mark.parametrize("case", QUANTILE_CASES + TOP_K_CASES, ids=str)
def test_a_graph_replays_on_new_values(case):
    import cupy

    x = cupy.array(values_of("normal", case.shape, case.dtype))
    call = case.bound(x)
    call()
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        result = call()
        graph = stream.end_capture()
        for kind in ("clustered", "two-valued", "normal"):
            values = values_of(kind, case.shape, case.dtype)
            x.set(values)
            graph.launch()
            np.testing.assert_array_equal(result[-1].get(), case.bound(values)()[-1])


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["normal", "half zero", "clustered", "mostly NaN"])
@pytest.mark.parametrize("shape", [(2**23, 1), (2**18, 40), (2000, 5000)])
def test_racing_blocks_give_the_same_bits(kind, shape):
    import cupy

    values = values_of(kind, shape, "f4")
    x, expected = cupy.array(values), ca.nanquantile(values, FRACTIONS, 0)
    streams = [cupy.cuda.Stream() for _ in range(4)]
    results = []
    for stream in streams * 5:
        with stream:
            results.append(ca.nanquantile(x, FRACTIONS, 0))
    cupy.cuda.Device().synchronize()
    for result in results:
        np.testing.assert_array_equal(result.get(), expected)
