"""The random calls of unseen.py."""

import functools

import cupy

import cupyx_accel as ca
from bench.contenders import only
from bench.timing import floor
from bench.workloads import unseen
from bench.workloads.unchanged import function_of


def pytest_generate_tests(metafunc):
    metafunc.parametrize("case", list(unseen.lines(metafunc.config.getoption("--seed"))), ids=str)


def test_call(measure, row, case):
    arrays = case.arrays(cupy)
    call = functools.partial(function_of(case.call, arrays, ca=ca), *arrays.values())
    with only("native"):
        row(case).update(floor=round(floor.of_line(arrays, call()), 1), native=measure(call))
