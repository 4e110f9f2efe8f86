"""The same input gives the same bits, however the blocks are scheduled."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.families import FAMILIES
from tests.hazards.load import fill_gpu


@pytest.mark.gpu
@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_100_runs_beside_other_work(family, each_route):
    import cupy

    # Large enough for several waves of blocks.
    x = cupy.array(np.concatenate([family.values()] * 32))
    first = family(x).reshape(-1).view("u1")
    with fill_gpu(), cupy.cuda.Stream(non_blocking=True):
        same = cupy.empty(100, "?")
        for run in range(100):
            ca.all(family(x).reshape(-1).view("u1") == first, out=same[run, ...])
        assert same.get().all()


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_blocks_in_either_order(emulator, family):
    x, waits = emulator.to_device(family.values()), emulator.waits
    first, second = emulator.in_either_order(lambda: family(x))
    assert first == second
    assert emulator.waits > waits or family.strategy != "tree"


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_the_families_reach_the_paths_that_they_are_named_for(native, family):
    assert family.strategy in family.explain(native.array(family.values())).strategy
