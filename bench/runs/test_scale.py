"""The same calls on 1 GB and on 10 GB, where indices no longer fit 32 bits."""

import cupy
import pytest

from bench.contenders.reductions import our_call
from bench.timing import clock
from bench.workloads.reductions import Workload

CALLS = [
    ("sum", "all"),
    ("sum", "0"),
    ("argmax", "1"),
    ("argmax", "0"),
    ("var", "0"),
    ("cumsum", "0"),
    ("logcumsumexp", "1"),
]
COLUMNS = 50_000
ROWS_IN_A_GIGABYTE = 10**9 // (4 * COLUMNS)


@pytest.fixture(scope="module")
def values():
    clock.release()
    if cupy.cuda.Device().mem_info[0] < 32 * 10**9:
        pytest.skip("needs 32 GB of free GPU memory")
    gigabyte = cupy.random.RandomState(0).standard_normal((ROWS_IN_A_GIGABYTE, COLUMNS), "f4")
    return cupy.concatenate([gigabyte] * 10)


@pytest.mark.parametrize("gigabytes", [1, 10])
@pytest.mark.parametrize(("function", "axis"), CALLS)
def test_scale(measure, row, values, function, axis, gigabytes):
    workload = Workload("scale", function, "float32", f"Nx{COLUMNS}", axis)
    x = values[: gigabytes * ROWS_IN_A_GIGABYTE]
    row(workload)[f"{gigabytes} GB"] = measure(our_call(workload, x))
