"""Random large calls, off the table that the kernels were tuned on."""

import cupy
import cupyx.scipy.special
import pytest

import cupyx_accel as ca
from bench import floor, sample
from bench.contenders import only

SEED = 100  # tune on others


@pytest.mark.parametrize("case", sample.cases(SEED), ids=str)
def test_ours(measure, row, case):
    with only("native"):
        call = case.call(ca, case.array(), cupy)
        arrays = call(), call.keywords.get("where")
        moved = case.touched_bytes() + sum(each.nbytes for each in arrays if each is not None)
        rate = floor.rates()["copy" if case.workload.is_scan else "read"]
        row(case).update(floor=round(moved / rate, 1), native=measure(call))


@pytest.mark.parametrize("case", sample.cases(SEED), ids=str)
def test_cupy(measure, row, case):
    module = cupyx.scipy.special if case.function == "logsumexp" else cupy
    if not hasattr(module, case.function) or case.argument in ("where", "reverse", "exclusive"):
        pytest.skip("CuPy lacks it")
    row(case)["cupy"] = measure(case.call(module, case.array(), cupy))
