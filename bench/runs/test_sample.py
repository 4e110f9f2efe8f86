"""Random large calls, which guided no tuning, and chosen hard ones; each beside stock CuPy."""

import contextlib

import cupy
import cupyx.scipy.special
import pytest

import cupyx_accel as ca
from bench.contenders import only
from bench.timing import floor
from bench.workloads import sample

SEED = 100  # tune on others
TABLES = dict.fromkeys(sample.cases(SEED), "sample") | dict.fromkeys(sample.cliffs(), "cliffs")


def time_ours(measure, line, case):
    with only("native"):
        call = case.call(ca, case.array(), cupy)
        arrays = call(), call.keywords.get("where")
        moved = case.touched_bytes() + sum(each.nbytes for each in arrays if each is not None)
        rate = floor.rates()["copy" if case.workload.is_scan else "read"]
        line.update(floor=round(moved / rate, 1), native=measure(call))


def time_cupy(measure, case):
    module = cupyx.scipy.special if case.function == "logsumexp" else cupy
    if not hasattr(module, case.function) or case.argument in ("where", "reverse", "exclusive"):
        pytest.skip("CuPy lacks it")
    try:
        return measure(case.call(module, case.array(), cupy))
    except (TypeError, NotImplementedError, cupy.cuda.compiler.CompileException) as error:
        pytest.skip(f"CuPy refuses it: {error}")


@pytest.mark.parametrize("name", ["native", "overridden", "cupy"])
@pytest.mark.parametrize("case", TABLES, ids=str)
def test_call(measure, row, case, name):
    line = row(case, TABLES[case])
    if name == "native":
        time_ours(measure, line, case)
    else:
        with ca.overrides() if name == "overridden" else contextlib.nullcontext():
            line[name] = time_cupy(measure, case)
