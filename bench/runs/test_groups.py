"""Segments, groups and bins: the rows of groups.csv, and a sweep of the number of groups."""

import pytest

from bench.contenders import only
from bench.contenders.groups import PEERS
from bench.timing import floor
from bench.workloads import groups


@pytest.mark.parametrize("case", [*groups.table(), *groups.sweep()], ids=str)
def test_ours(measure, row, case):
    operands = case.operands()
    with only("native"):
        call = case.our_call(operands)
        row(case)["floor"] = floor.of_call(operands, call(), "read")
        row(case)["native"] = measure(call)


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("case", [c for c in groups.table() if c.group in groups.MAIN], ids=str)
def test_peer(measure, row, case, name):
    row(case)[name] = measure(PEERS[name](case, *case.operands()))
