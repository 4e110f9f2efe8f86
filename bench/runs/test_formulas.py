"""Every row of formulas.csv: the floor, our call, and the peers."""

import contextlib

import pytest

from bench.contenders import only
from bench.contenders.formulas import CALLS
from bench.timing import floor
from bench.workloads import formulas


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("case", formulas.table(), ids=str)
def test_formula(measure, row, case, name):
    operands = case.operands()
    with only("native") if name == "native" else contextlib.nullcontext():
        call = CALLS[name](case, operands)
        if name == "native":
            rate = "copy" if case.group == "normalise" else "read"
            row(case)["floor"] = floor.of_call(operands, call(), rate)
        row(case)[name] = measure(call)
