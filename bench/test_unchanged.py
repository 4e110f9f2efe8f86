"""Lines of plain CuPy code, with the overrides on, in stock CuPy and in PyTorch."""

import contextlib
import functools
import itertools
import statistics
import time

import cupy
import pytest

import cupyx_accel as ca
from bench import floor, timing, unchanged
from bench.unchanged import Line, function_of, touched_bytes

TABLE = unchanged.table()
CALLS, TURNS = 300, 9


@pytest.fixture(autouse=True)
def waiting_for_the_compiler(monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")


def floor_microseconds(arrays, result):
    read = sum(map(touched_bytes, arrays.values()))
    results = result if isinstance(result, tuple) else [result]
    written = sum(getattr(each, "nbytes", 0) for each in results)
    return (read + written) / floor.rates()["read" if written < read / 10 else "copy"]


def torch_call(source, arrays):
    torch = pytest.importorskip("torch")
    timing.release(torch.cuda.empty_cache)
    tensors = map(torch.from_dlpack, arrays.values())
    return functools.partial(function_of(source, arrays, torch=torch), *tensors)


@pytest.mark.parametrize("name", ["overridden", "cupy", "torch"])
@pytest.mark.parametrize(
    "case", [*TABLE, *unchanged.random_maps(), *unchanged.random_selections()], ids=str
)
def test_line(measure, row, case, name):
    if name == "torch" and not TABLE.get(case):
        pytest.skip("the line is only written for CuPy")
    arrays = case.arrays(cupy)
    call = functools.partial(function_of(case.call, arrays, cp=cupy), *arrays.values())
    with ca.overrides() if name == "overridden" else contextlib.nullcontext():
        if name == "overridden":
            row(case)["floor"] = round(floor_microseconds(arrays, call()), 1)
        row(case)[name] = measure(torch_call(TABLE[case], arrays) if name == "torch" else call)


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
