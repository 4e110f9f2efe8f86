"""Order statistics: the rows of order.csv beside the peers, and ours on other shapes and data."""

import pytest

from bench.contenders import only
from bench.contenders.order import PEERS, cupy_call
from bench.timing import clock, floor
from bench.workloads import order


def time_ours(measure, line, call, x):
    with only("native"):
        line.update(floor=floor.of_call([x], call(), "read"), native=measure(call))


@pytest.mark.parametrize("name", ["native", *PEERS])
@pytest.mark.parametrize("case", order.table(), ids=str)
def test_row(measure, row, case, name):
    x = case.array()
    if name == "native":
        time_ours(measure, row(case), case.call(x), x)
    else:
        row(case)[name] = measure(PEERS[name](case, x))


@pytest.mark.parametrize("case", order.sweep(), ids=str)
def test_shape(measure, row, case):
    x = case.array()
    time_ours(measure, row(case, "order_shapes"), case.call(x), x)


@pytest.mark.parametrize(
    "case", [case for case in order.table() if case.dtype == "float32"], ids=str
)
def test_kinds_of_data(row, case):
    for kind in order.KINDS:
        call = case.call(order.of_kind(case.array(), kind, case.workload.axes))
        with only("native"):
            row(case, "order_data")[kind] = round(clock.microseconds(call, 0.003), 1)


@pytest.mark.parametrize("case", order.SMALL_CASES, ids=str)
def test_small_call(row, case):
    x = case.array()
    times = map(clock.microseconds, (case.call(x), cupy_call(case, x)))
    row(case, "order_small").update(
        zip(("native", "cupy"), (round(each, 1) for each in times), strict=True)
    )
