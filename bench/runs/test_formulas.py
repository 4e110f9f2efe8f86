"""Every row of formulas.csv: the floor, our call, and the peers."""

import contextlib

import pytest

from bench.contenders import only
from bench.contenders.formulas import CALLS
from bench.timing import floor
from bench.workloads import formulas


def floor_microseconds(case, operands, results):
    moved = sum(a.nbytes for a in (*operands, *(results if type(results) is tuple else [results])))
    return moved / floor.rates()["copy" if case.group == "normalise" else "read"]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("case", formulas.table(), ids=str)
def test_formula(measure, row, case, name):
    operands = case.operands()
    with only("native") if name == "native" else contextlib.nullcontext():
        call = CALLS[name](case, operands)
        if name == "native":
            row(case)["floor"] = round(floor_microseconds(case, operands, call()), 1)
        row(case)[name] = measure(call)
