"""Lines of plain CuPy code, with the overrides on, in stock CuPy and in PyTorch."""

import contextlib
import functools
import itertools
import math
import statistics
import time

import cupy
import pytest

import cupyx_accel as ca
from bench.timing import clock, floor
from bench.workloads import unchanged
from bench.workloads.unchanged import Line, function_of
from cupyx_accel._dispatch.plans import forget_runners
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._overrides.contractions import products, subscripts

TABLE = unchanged.table()
CALLS, TURNS = 300, 9
# A statement's proof is compiled into a guard within so many runs.
GUARDED_AFTER = 4


@pytest.fixture(autouse=True)
def waiting_for_the_compiler(monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")


def torch_call(source, arrays, compiles):
    torch = pytest.importorskip("torch")
    clock.release(torch.cuda.empty_cache)
    tensors = map(torch.from_dlpack, arrays.values())
    function = function_of(source, arrays, torch=torch)
    return functools.partial(torch.compile(function) if compiles else function, *tensors)


@pytest.mark.parametrize("name", ["overridden", "cupy", "torch", "torch_compile"])
@pytest.mark.parametrize(
    "case", [*TABLE, *unchanged.random_maps(), *unchanged.random_selections()], ids=str
)
def test_line(measure, row, case, name):
    if name == "torch" and not TABLE.get(case):
        pytest.skip("the line is only written for CuPy")
    if name == "torch_compile" and case.group != "statements":
        pytest.skip("it has nothing to fuse")
    arrays = case.arrays(cupy)
    call = functools.partial(function_of(case.call, arrays, cp=cupy), *arrays.values())
    with ca.overrides() if name == "overridden" else contextlib.nullcontext():
        if name == "overridden":
            for _ in range(GUARDED_AFTER):
                call()
            row(case)["floor"] = round(floor.of_line(arrays, call()), 1)
        elif name != "cupy":
            call = torch_call(TABLE[case], arrays, compiles=name == "torch_compile")
        row(case)[name] = measure(call)


@pytest.mark.parametrize(
    "case",
    [
        *(Line("small", "", line) for line in unchanged.SMALL_LINES),
        *(Line("new shapes", "", line) for line in unchanged.NEW_SHAPE_LINES),
        *(Line("passed on", "", line) for line in unchanged.PASSED_LINES),
    ],
    ids=str,
)
def test_small_line(row, case):
    names = Line("", "x=f4:100x100 y=f4:100x100 z=f4:100x100 m=b1:100x100", "").arrays(cupy)
    names |= {"s": names["x"].view(type=type("Own", (cupy.ndarray,), {})), "rows": cupy.arange(100)}
    line, flat = function_of(case.call, [*names, "v"], cp=cupy), cupy.ones(2**16, "f4")
    lengths, times = itertools.count(33_000), {"cupy": [], "overridden": []}
    # The first turn compiles.
    for _, name in itertools.product(range(1 + TURNS), times):
        views, arrays = [flat[: next(lengths)] for _ in range(CALLS)], names.values()
        with ca.overrides() if name == "overridden" else contextlib.nullcontext():
            start = time.perf_counter()
            for view in views:
                line(*arrays, view)
            cupy.cuda.runtime.deviceSynchronize()
            times[name].append((time.perf_counter() - start) / CALLS * 1e6)
    medians = {name: round(statistics.median(each[1:]), 1) for name, each in times.items()}
    row(case, "unchanged_small").update(medians)


@pytest.mark.parametrize(
    "case",
    [
        Line("products", each, call)
        for call, inputs in unchanged.PRODUCTS.items()
        for each in inputs
    ],
    ids=str,
)
def test_product(monkeypatch, row, case):
    arrays, found = case.arrays(cupy), row(case, "products")
    call = functools.partial(function_of(case.call, arrays, cp=cupy), *arrays.values())
    found["cupy"] = round(clock.microseconds(call), 1)
    with ca.overrides():
        with counting_calls() as tally:
            call()
        found["is_taken"] = int(
            any(each[:2] in [("einsum", "native"), ("matmul", "native")] for each in tally.calls())
        )
        monkeypatch.setattr(products, "MAX_SMALL_PRODUCT", math.inf)
        for name in "MAX_REUSE", "MAX_SMALL_REUSE":
            monkeypatch.setattr(subscripts, name, 100)
        forget_runners()
        found["ours"] = round(clock.microseconds(call), 1)
