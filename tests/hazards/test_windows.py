"""Moving windows, fills and recurrences: beside other work, in graphs, and past 2^31 elements."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.hazards.load import fill_gpu
from tests.hazards.test_graphs import assert_replays_right
from tests.kernels.windows import CASES


def inexact_values(case):
    """Thirds, whose sums depend on their order."""
    values = case.values()
    return values / 3 if values.dtype.kind == "f" else values


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_cases_reach_their_paths_and_give_the_hosts_answer(native, case):
    x = native.array(case.values())
    assert case.strategy in case.explain(x).strategy
    np.testing.assert_array_equal(native.get(case(x)), case(case.values()), strict=True)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_blocks_in_either_order(emulator, case):
    x, waits = emulator.to_device(inexact_values(case)), emulator.waits
    first, second = emulator.in_either_order(lambda: case(x))
    assert first == second
    assert emulator.waits > waits or case.strategy != "tree"


@pytest.mark.gpu
@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.gpu_memory(2.5)
def test_100_runs_beside_other_work(case):
    import cupy

    # Large enough for several waves of blocks.
    x = cupy.array(np.concatenate([inexact_values(case)] * 64))
    first = case(x).reshape(-1).view("u1")
    with fill_gpu(), cupy.cuda.Stream(non_blocking=True):
        same = cupy.empty(100, "?")
        for run in range(100):
            ca.all(case(x).reshape(-1).view("u1") == first, out=same[run, ...])
        assert same.get().all()


@pytest.mark.gpu
@pytest.mark.parametrize("case", CASES, ids=str)
def test_in_a_graph(case):
    import cupy

    x = cupy.empty(case.shape, case.dtype)
    assert_replays_right(lambda: case(x), x, [case.values(seed) for seed in (0, 1)])


@pytest.mark.gpu
@pytest.mark.parametrize("window", [40, 2**24 + 3, 2**31 + 5])
@pytest.mark.parametrize("shape", [(2**31 + 2**12,), (2**25 + 2**6, 64)])
@pytest.mark.gpu_memory
def test_past_2_to_the_31(shape, window):
    import cupy

    x, window = cupy.zeros(shape, "f2"), min(window, shape[0] - 9)
    x[-window - 1], x[-3] = 1, 2
    sums = ca.move_sum(x, window, axis=0)
    np.testing.assert_array_equal(sums[-4:].get().reshape(4, -1)[:, -1], [1, 3, 3, 2])
    ends = sums[window - 2 : window].get().reshape(2, -1)
    assert np.isnan(ends).all(1).tolist() == [True, False]


@pytest.mark.gpu
@pytest.mark.gpu_memory
def test_a_fill_reaches_further_than_2_to_the_31():
    import cupy

    x = cupy.full(2**31 + 9, np.nan, "f2")
    x[0] = 7
    np.testing.assert_array_equal(ca.push(x, 2**31 + 7)[-2:].get(), [7, np.nan])
    np.testing.assert_array_equal(ca.push(x, 2**31 - 2)[-11:].get(), [7] + [np.nan] * 10)
