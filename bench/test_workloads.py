"""Every row of workloads.csv: the floor, each accelerator, and the peers."""

import pytest

from bench import workloads
from bench.contenders import ACCELERATORS, PEERS, contender
from bench.floor import floor_microseconds


@pytest.mark.parametrize("name", ACCELERATORS + PEERS)
@pytest.mark.parametrize("workload", workloads.table(), ids=str)
def test_workload(measure, row, workload, name):
    x = workload.array()
    with contender(name, workload, x) as call:
        if name == "native":
            row(workload)["floor"] = round(floor_microseconds(workload, x, call()), 1)
        row(workload)[name] = measure(call)
