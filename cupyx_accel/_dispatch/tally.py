"""Calls by function and accelerator, counted and timed only once somebody asks for it."""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.call_sites import Site, call_site
from cupyx_accel._dispatch.choice import Choice
from cupyx_accel._runtime.gpu import gpu

# This name replaces the accelerator's for a call that an override left to the original.
ORIGINAL = "stock CuPy"

_UNTIMED = contextlib.nullcontext()


class Row(NamedTuple):
    function: str
    accelerator: str
    reason: str  # why the call went to stock CuPy, if it did


# Such a function returns a context that times one call, given its row, line and device.
Charging = Callable[[Row, Site, int], contextlib.AbstractContextManager[None]]


class Tally:
    def __init__(self, charging: Charging | None) -> None:
        self.charging = charging
        self._calls: Counter[Row] = Counter()
        # This maps each line, and then each remark's text, to the functions that it is about.
        self._remarks: defaultdict[Site, dict[str, set[str]]] = defaultdict(dict)
        self._lock = threading.RLock()

    def add(self, row: Row) -> None:
        with self._lock:
            self._calls[row] += 1

    def remark(self, site: Site, text: str, functions: tuple[str, ...]) -> None:
        with self._lock:
            self._remarks[site].setdefault(text, set()).update(functions)

    def calls(self) -> Counter[Row]:
        with self._lock:
            return self._calls.copy()

    def remarks_on(self, site: Site) -> list[str]:
        with self._lock:
            remarks = self._remarks[site].items()
            return [f"{', '.join(sorted(about))} {text}".lstrip() for text, about in remarks]


# A call counts in each of these, so that a block's tally takes nothing from the whole run's.
_tallies: list[Tally] = []
# These are called whenever counting starts or ends, since earlier runners are then wrong.
on_change: list[Callable[[], None]] = []
# `_handed_over.row` is the row of the call that this thread is about to give to the original.
_handed_over = threading.local()


@contextlib.contextmanager
def counting_calls(charging: Charging | None = None) -> Iterator[Tally]:
    """Count calls within a `with`. Only runners made inside it count, so no other call pays."""
    tally = Tally(charging)
    _tallies.append(tally)
    _notify()
    try:
        yield tally
    finally:
        _tallies.remove(tally)
        _notify()


def _notify() -> None:
    for callback in on_change:
        callback()


def remark(text: str, *functions: str) -> None:
    """Note something that the report says under the user's line."""
    for tally in _tallies:
        tally.remark(call_site(), text, functions)


def _count(row: Row) -> None:
    for tally in _tallies:
        tally.add(row)
    if row.reason:
        remark(f"went to CuPy: {row.reason}", row.function)


@contextlib.contextmanager
def _timing(row: Row, device: int | None) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for tally in _tallies:
            if tally.charging and device is not None:
                stack.enter_context(tally.charging(row, call_site(), device))
        yield


def counted(runner: Runner, choice: Choice) -> Runner:
    """Return a runner that also counts and times its calls, if calls are being counted."""
    if not _tallies:
        return runner
    reason = ""
    if choice.accelerator == "default":
        refusals = (f"{name} declined: {why}" for name, why in choice.declined.items())
        reason = "; ".join(refusals) or "it is first in the priority list"
    row, device = Row(choice.request.function, choice.accelerator, reason), choice.request.device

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
        _handed_over.row = Row(function, ORIGINAL, reason)
        _count(_handed_over.row)


def timing_original() -> contextlib.AbstractContextManager[None]:
    """Return a context that times the call which this thread has just left to the original."""
    row = vars(_handed_over).pop("row", None) if _tallies else None
    return _UNTIMED if row is None else _timing(row, gpu().current_device())
