"""Calls by function and accelerator, counted and timed only once somebody asks for it."""

import contextlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.call_sites import call_site
from cupyx_accel._dispatch.choice import Choice
from cupyx_accel._dispatch.stopwatch import Stopwatch
from cupyx_accel._runtime.gpu import gpu

# Stands in the accelerator's place for a call that an override left to the original.
ORIGINAL = "stock CuPy"

_UNTIMED = contextlib.nullcontext()


class _Row(NamedTuple):
    function: str
    accelerator: str
    reason: str  # why the call went to stock CuPy, if it did


class Tally:
    def __init__(self, is_timed: bool) -> None:
        self.notes: list[str] = []
        self._calls: Counter[_Row] = Counter()
        self._lock = threading.RLock()
        self._stopwatch = Stopwatch() if is_timed else None
        self._start, self._end = time.perf_counter(), 0.0

    def add(self, row: _Row) -> None:
        with self._lock:
            self._calls[row] += 1

    def timing(self, row: _Row, device: int | None) -> contextlib.AbstractContextManager[None]:
        if self._stopwatch is None or device is None:
            return _UNTIMED
        return self._stopwatch.charging((row, call_site()), device)

    def stop(self) -> None:
        self._times()
        self._end = time.perf_counter()

    def _times(self) -> dict[_Row, dict[str, float]]:
        """Wait for the GPU, and return each row's milliseconds by the user's line."""
        times: defaultdict[_Row, dict[str, float]] = defaultdict(dict)
        for (row, line), taken in (self._stopwatch.wait() if self._stopwatch else {}).items():
            times[row][line] = taken
        return dict(times)

    def __repr__(self) -> str:
        with self._lock:
            calls = self._calls.copy()
        if not calls:
            return "\n".join(["cupyx_accel: no call reached the package", *self.notes])
        times = self._times()
        totals = {row: sum(times.get(row, {}).values()) for row in calls}
        table = [["function", "accelerator", "calls", "GPU ms", "most from", "why stock CuPy"]]
        for row in sorted(calls, key=lambda row: (-totals[row], *row[:2], -calls[row])):
            lines = times.get(row)
            timed = [f"{totals[row]:.3f}", max(lines, key=lines.__getitem__)] if lines else ["", ""]
            table.append([row.function, row.accelerator, str(calls[row]), *timed, row.reason])
        if not times:
            table = [[*cells[:3], cells[-1]] for cells in table]
        shares = [self._shares()] if times else []
        title = "cupyx_accel: calls by function and accelerator"
        return "\n".join([title, *_aligned(table), *shares, *self.notes])

    def milliseconds(self) -> tuple[float, float]:
        """Return the time that the accelerators have taken on the GPU, and that of stock CuPy."""
        totals = {row: sum(lines.values()) for row, lines in self._times().items()}
        stock = sum(taken for row, taken in totals.items() if row.reason)
        return sum(totals.values()) - stock, stock

    def _shares(self) -> str:
        ours, stock = self.milliseconds()
        whole = 1e3 * ((self._end or time.perf_counter()) - self._start)
        return (
            f"Of the run's {whole:,.1f} ms, the accelerators took {ours / whole:.1%} and the calls "
            f"left to stock CuPy {stock / whole:.1%}.\nThe other "
            f"{max(1 - (ours + stock) / whole, 0):.1%} was spent outside these calls: in other "
            "kernels, copies, compiling or Python."
        )


def _aligned(table: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    justify = [str.rjust if name in ("calls", "GPU ms") else str.ljust for name in table[0]]
    for cells in table:
        padded = (pad(cell, width) for pad, cell, width in zip(justify, cells, widths, strict=True))
        yield f"  {'  '.join(padded)}".rstrip()


# A call counts in each of these, so that a block's tally takes nothing from the whole run's.
_tallies: list[Tally] = []
# Called whenever counting starts or ends, since runners that were made before are then wrong.
on_change: list[Callable[[], None]] = []
# Its `row` is that of the call which this thread is about to give to the original.
_handed_over = threading.local()


@contextlib.contextmanager
def counting_calls(is_timed: bool = False) -> Iterator[Tally]:
    """Only runners made within this count their calls, so no other call pays for it."""
    tally = Tally(is_timed)
    _tallies.append(tally)
    _notify()
    try:
        yield tally
    finally:
        _tallies.remove(tally)
        _notify()
        tally.stop()


def _notify() -> None:
    for callback in on_change:
        callback()


def _count(row: _Row) -> None:
    for tally in _tallies:
        tally.add(row)


@contextlib.contextmanager
def _timing(row: _Row, device: int | None) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for tally in _tallies:
            stack.enter_context(tally.timing(row, device))
        yield


def counted(runner: Runner, choice: Choice) -> Runner:
    """Return the runner itself, unless calls are being counted."""
    if not _tallies:
        return runner
    reason = ""
    if choice.accelerator == "default":
        refusals = (f"{name} declined: {why}" for name, why in choice.declined.items())
        reason = "; ".join(refusals) or "it is first in the priority list"
    row, device = _Row(choice.request.function, choice.accelerator, reason), choice.request.device

    def run(*arrays: Any) -> Any:
        _count(row)
        with _timing(row, device):
            result = runner(*arrays)
        if result is NotImplemented:  # a `ReductionKernel`, which now calls CuPy's
            _handed_over.row = row
        return result

    return run


def count_left_to_original(function: str, reason: str) -> None:
    """Count the call. The original should then run within `timing_original()`."""
    if _tallies:
        _handed_over.row = _Row(function, ORIGINAL, reason)
        _count(_handed_over.row)


def timing_original() -> contextlib.AbstractContextManager[None]:
    """Return a context that times the call which this thread has just left to the original."""
    row = vars(_handed_over).pop("row", None) if _tallies else None
    return _UNTIMED if row is None else _timing(row, gpu().current_device())
