"""The report's times, lines and shares, and `explain` of what the overrides cover."""

import contextlib
import functools
import inspect
import io
import re
import sys

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._report.stopwatch import Stopwatch
from cupyx_accel._runtime import compiler
from tests.emulator.stock_kernels import HostEvent, emulate_stock_kernels

VALUES = np.arange(12, dtype="f4").reshape(3, 4)


class Clock:
    """Time passes only when the test says so, and the GPU is behind until it is waited for."""

    def __init__(self, emulator, monkeypatch):
        emulate_stock_kernels(emulator, monkeypatch)
        self.now, self.waits = 0.0, 0
        monkeypatch.setattr(HostEvent, "record", lambda e, _: setattr(e, "milliseconds", self.now))
        monkeypatch.setattr(HostEvent, "done", property(lambda event: self.waits > 0))
        monkeypatch.setattr(HostEvent, "synchronize", lambda event: self._wait())
        monkeypatch.setattr("time.perf_counter", lambda: self.now / 1e3)

    def _wait(self):
        self.waits += 1

    def advance(self, milliseconds):
        self.now += milliseconds


@pytest.fixture
def clock(emulator, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupti", None)
    return Clock(emulator, monkeypatch)


def lines_of(printed):
    return [" ".join(line.split()) for line in printed.getvalue().splitlines()]


def test_times_lines_and_shares(emulator, clock, monkeypatch):
    x, printed = emulator.to_device(VALUES), io.StringIO()
    monkeypatch.setattr(emulator, "launch", lambda *arguments: clock.advance(5))
    monkeypatch.setattr(emulator.cupy, "argmax", lambda *arguments: clock.advance(60))
    line = inspect.currentframe().f_lineno
    with ca.report(printed):
        x.sum(0)
        x.sum(0), np.sum(x, 0)
        np.argmax(x, (0, 1))
        clock.advance(25)
        assert clock.waits == 0
    reason = "only CuPy finds an index over several axes"
    assert [each for each in lines_of(printed) if not each.startswith("No statement")] == [
        "cupyx_accel: the run took 100.0 ms",
        "75.0 ms 75% calls that reached the package",
        "0.0 ms 0% waiting for kernels to compile",
        "25.0 ms 25% all else",
        "FFTs, products, your own kernels and the GPU's idle time cannot be seen.",
        "To see them, install the `report` extra, which has NVIDIA's CUPTI.",
        "",
        "cupyx_accel: your lines, by time",
        "line GPU ms run by",
        f"test_report.py:{line + 4} 60.000 argmax (stock CuPy)",
        "np.argmax(x, (0, 1))",
        f"- argmax went to CuPy: {reason}",
        f"test_report.py:{line + 3} 10.000 sum (native)",
        "x.sum(0), np.sum(x, 0)",
        f"test_report.py:{line + 2} 5.000 sum (native)",
        "x.sum(0)",
        "",
        "cupyx_accel: calls by function and accelerator",
        "function accelerator calls GPU ms most from why stock CuPy",
        f"argmax stock CuPy 1 60.000 test_report.py:{line + 4} {reason}",
        f"sum native 3 15.000 test_report.py:{line + 3}",
    ]


def times_of(stopwatch):
    stopwatch.wait()
    return {each.row: each.milliseconds for each in stopwatch.stop().work}


def test_no_time_is_counted_twice(clock):
    stopwatch = Stopwatch()
    outer, inner = stopwatch.charging("outer", "", 0), stopwatch.charging("inner", "", 0)
    for step in (outer.__enter__, inner.__enter__):
        step()
        clock.advance(1)
    for context in (outer, inner):  # in the order of two threads
        context.__exit__(None, None, None)
        clock.advance(10)
    assert times_of(stopwatch) == {"outer": 1, "inner": 11}


def test_nothing_is_recorded_in_a_capture(emulator, clock):
    stopwatch, emulator.stream.ptr, emulator.is_capturing = Stopwatch(), 7, lambda stream: True
    with stopwatch.charging("captured", "", 0):
        clock.advance(1)
    assert times_of(stopwatch) == {}


def test_a_block_takes_nothing_from_the_report_around_it():
    outer, inner = io.StringIO(), io.StringIO()
    with ca.report(outer):
        ca.sum(VALUES)
        with pytest.raises(KeyError), ca.report(inner):
            raise KeyError(ca.sum(VALUES))
    assert (lines_of(outer)[2:], lines_of(inner)[2:]) == (["sum numpy 2"], ["sum numpy 1"])


def test_a_kernel_from_before_the_overrides_is_named(cupy, monkeypatch):
    kernel = cupy.ReductionKernel("T x", "T z", "x", "a + b", "z = a", "0", "total")
    monkeypatch.setattr(sys.modules["__main__"], "distances", kernel, raising=False)
    with ca.report(printed := io.StringIO()):
        pass
    assert lines_of(printed)[-1].startswith("distances is not in the table")


@pytest.mark.gpu
def test_kernels_that_stay_with_cupy_are_timed():
    import cupy

    x = cupy.ones((2**20, 8), "f4")
    with ca.report(printed := io.StringIO()):
        cupy.ReductionKernel("T x", "T z", "x", "a + b", "z = a", "1", "odd")(x, axis=0)
        cupy.fuse(kernel_name="centre")(lambda x: x - cupy.sum(x, axis=0))(x)
        x.sum(0)
    for row in (r"ReductionKernel\(odd\) default", r"cupy.fuse\(centre\) stock CuPy", "sum native"):
        found = re.search(rf"{row} 1 ([\d.]+) test_report.py:", "\n".join(lines_of(printed)))
        assert float(found[1]) > 0


def test_explain_follows_every_spelling(cupy):
    x = cupy.asarray(VALUES)
    with ca.overrides():
        expected = ca.explain(ca.sum, x, axis=0)
        for function in (cupy.sum, np.sum, cupy.ndarray.sum, cupy.add.reduce, np.add.reduce):
            assert ca.explain(function, x, axis=0) == expected
        assert ca.explain(x.sum, 0) == expected
        assert ca.explain(x.cumsum, 1) == ca.explain(ca.cumsum, x, 1)
        assert ca.explain(np.linalg.norm, x).call.startswith("vector_norm of")


def test_explain_says_why_a_call_is_left_to_cupy(cupy):
    x = cupy.asarray(VALUES)
    with ca.overrides():
        kept, explanation = cupy.sum, ca.explain(x.argmax, (0, 1))
        assert "only CuPy arrays" in ca.explain(np.sum, VALUES).strategy
        assert ca.explain(functools.partial(ca.sum, axis=0), x).accelerator == "native"
        assert ca.explain(np.unique, VALUES).accelerator == "none"
        assert ca.explain(np.fft.fft, x).accelerator == "none"
        assert ca.explain(np.unique, x).accelerator == "undecided"
    assert str(explanation).splitlines() == [
        "argmax of float32[3, 4]",
        "  stock CuPy: only CuPy finds an index over several axes",
    ]
    assert ca.explain(kept, x).strategy == "the overrides are off"
    assert "not accelerated" in str(ca.explain(x.sum))
    assert ca.explain(np.unique, x).accelerator == "none"


def test_explain_knows_what_reaches_an_override_indirectly(cupy):
    x, da = cupy.asarray(VALUES), pytest.importorskip("dask.array")
    xarray = pytest.importorskip("xarray")

    def answers(a):
        chunked = da.from_array(a, 2, asarray=False, name=False)
        calls = [
            (np.concatenate, [a, a]), (np.stack, (a, a)), (np.dot, a, a.T), (np.matmul, a, a.T),
            (np.roll, a, 1), (a.astype, "f8"), (np.sum, chunked), (np.exp, chunked),
            (np.concatenate, [chunked]), (np.sum, xarray.DataArray(a)),
            (np.sum, xarray.DataArray(chunked)), (xarray.core.duck_array_ops.push, a, 1, 0),
        ]  # fmt: skip
        return {ca.explain(*call).accelerator for call in calls}

    with ca.overrides():
        assert (answers(x), answers(VALUES)) == ({"undecided"}, {"none"})
        assert ca.explain(np.exp, VALUES).accelerator == "none"
        kept = cupy.unique
    assert answers(x) == {ca.explain(kept, x).accelerator} == {"none"}
    assert not hasattr(cupy.concatenate, "explain_override")


def test_explain_leads_with_what_a_call_costs(cupy):
    x = cupy.asarray(np.ones((40, 70_000), "f4"))
    assert str(ca.explain(ca.softmax, x[:, :64], 1)).splitlines()[1:2] == [
        "  native: 1 read of the data, 1 launch, no temporaries"
    ]
    assert re.fullmatch(
        r"2 reads of the data, \d+ launches, [\d,]+ bytes of temporaries",
        ca.explain(ca.median, x).cost,
    )


def test_a_program_that_closed_its_output_still_gets_a_report(monkeypatch):
    closed, table = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with monkeypatch.context() as patch, ca.report(table):
        patch.setattr("sys.stdout", closed)
        closed.close()
        ca.sum(np.ones(3))
    assert "sum" in table.getvalue()


def test_the_programs_error_outlasts_a_lost_gpu_and_output(emulator, clock, monkeypatch):
    def fail(event):
        raise RuntimeError("an illegal address")

    x = emulator.to_device(VALUES)
    monkeypatch.setattr(HostEvent, "synchronize", fail)
    monkeypatch.setattr("sys.stdout", None)
    with pytest.raises(KeyError), ca.report(printed := io.StringIO()):
        raise KeyError(x.sum())
    assert "sum native 1" in lines_of(printed)


def test_reports_that_overlap_leave_nothing_behind():
    before, first = compiler.compile_program, contextlib.ExitStack()
    first.enter_context(ca.report(io.StringIO()))
    with ca.report(io.StringIO()):
        first.close()
        assert compiler.compile_program is not before
    assert compiler.compile_program is before
