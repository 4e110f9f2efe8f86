"""Every row of reductions.csv: the floor, each accelerator, and the peers."""

import functools

import pytest

from bench.contenders.reductions import ACCELERATORS, PEERS, contender
from bench.timing import clock, floor
from bench.workloads import reductions

SMALL = [each for each in reductions.table() if each.group in reductions.SMALL_GROUPS]
LARGE = [each for each in reductions.table() if each not in SMALL]


@pytest.mark.parametrize("name", ACCELERATORS + PEERS)
@pytest.mark.parametrize("workload", LARGE, ids=str)
def test_workload(measure, row, workload, name):
    x = workload.array()
    with contender(name, workload, x) as call:
        if name == "native":
            row(workload)["floor"] = floor.of_workload(workload, x, call())
        row(workload)[name] = measure(call)


@pytest.mark.parametrize("workload", SMALL, ids=str)
def test_small_workload(row, workload):
    x = workload.array()
    with contender("native", workload, x) as call:
        row(workload)["floor"] = floor.of_workload(workload, x, call())
    timed = functools.partial(contender, workload=workload, x=x)
    row(workload).update(clock.in_turn(("native", "torch", "overridden", "cupy"), timed, turns=4))
    row(workload).update(clock.in_turn((*ACCELERATORS[1:], "jax"), timed, turns=1))
