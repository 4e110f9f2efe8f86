"""Moving windows, fills and recurrences: windows.csv with the peers, and a sweep."""

import pytest

import cupyx_accel as ca
from bench.contenders import only
from bench.contenders.windows import PEERS
from bench.timing import floor
from bench.workloads import windows


@pytest.mark.parametrize("case", windows.table() + windows.sweep(), ids=str)
def test_ours(measure, row, case):
    operands = case.operands()
    call = case.call(ca, operands)
    with only("native"):
        line = row(case, "windows" if case.group == "windows" else "window_shapes")
        line.update(floor=floor.of_call(operands, call(), "copy"), native=measure(call))


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("case", windows.table(), ids=str)
def test_peer(measure, row, case, name):
    row(case)[name] = measure(PEERS[name](case, case.operands()))
