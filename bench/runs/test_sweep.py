"""2^28 float32 as rows by columns, at many widths, along both axes."""

import pytest

from bench.contenders.reductions import contender
from bench.timing import clock, floor
from bench.workloads import reductions

# Some peers take a minute at some widths. A thin slice is tried first, and if it predicts more
# than this, under 1% of the floor, the point is left out.
LONGEST_MICROSECONDS = 70_000
SLICES = 256


def is_hopeless(name, workload, x):
    rows, columns = x.shape
    shape = (rows // SLICES, columns) if rows > columns else (rows, columns // SLICES)
    with contender(name, workload, x.reshape(-1)[: shape[0] * shape[1]].reshape(shape)) as call:
        return clock.microseconds(call, seconds=0) * SLICES > LONGEST_MICROSECONDS


@pytest.mark.parametrize("name", ["native", "cupy", "torch"])
@pytest.mark.parametrize("workload", reductions.sweep(), ids=str)
def test_width(measure, row, workload, name):
    if name != "native" and workload.extents[1] not in reductions.PEER_WIDTHS:
        pytest.skip("not one of the peers' widths")
    x = workload.array()
    if name != "native" and is_hopeless(name, workload, x):
        pytest.skip("under 1% of the floor")
    with contender(name, workload, x) as call:
        if name == "native":
            row(workload)["floor"] = floor.of_workload(workload, x, call())
        row(workload)[name] = measure(call)
