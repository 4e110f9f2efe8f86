"""The time that calls take on their streams, from events that nobody waits for until the end.

Each start and end of a call leaves a mark on the stream. The time between two marks belongs to the
latest call that was open then, so nested calls and threads never count the same time twice.
"""

import contextlib
import threading
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Any

from cupyx_accel._dispatch.call_sites import NOWHERE, Site
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.tally import Row
from cupyx_accel._report.usage import Usage, Work
from cupyx_accel._runtime.gpu import gpu

_COMPILING = Row("compiling", "", "")


class _Timeline:
    def __init__(self) -> None:
        self.open: list[Hashable] = []
        # Each mark is an event, with the account that is charged for the time leading up to it.
        self.marks: deque[tuple[Any, Hashable | None]] = deque()

    def mark(self, event: Any, stream: Any) -> None:
        event.record(stream)
        self.marks.append((event, self.open[-1] if self.open else None))


class Stopwatch:
    def __init__(self) -> None:
        self._milliseconds: defaultdict[Any, float] = defaultdict(float)
        self._timelines: defaultdict[tuple[int, int], _Timeline] = defaultdict(_Timeline)
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def charging(self, row: Row, site: Site, device: int) -> Iterator[None]:
        """Charge the work that is queued within this on the device's current stream."""
        account, stream = (site, row), on_device(device, gpu().current_stream)()
        if stream.ptr and gpu().is_capturing(stream.ptr):  # nothing runs now
            yield
            return
        with self._lock:  # `wait` may be iterating over the timelines
            timeline = self._timelines[device, stream.ptr]
        # The slow steps come before the first mark, since an idle GPU's clock runs between marks.
        mark, new_event = on_device(device, timeline.mark), on_device(device, gpu().cupy.cuda.Event)
        start, end = new_event(), new_event()
        with self._lock:
            self._settle(timeline)
            mark(start, stream)
            timeline.open.append(account)
        try:
            yield
        finally:
            with self._lock:
                mark(end, stream)
                timeline.open.remove(account)

    def _settle(self, timeline: _Timeline) -> None:
        """Book the marks that the GPU has passed."""
        marks = timeline.marks
        while len(marks) > 1 and marks[1][0].done and marks[0][0].done:
            (start, _), (end, account) = marks.popleft(), marks[0]
            if account is not None:
                self._milliseconds[account] += gpu().cupy.cuda.get_elapsed_time(start, end)

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Charge the time in this block to no call, although an idle GPU's clock keeps running."""
        with self.charging(_COMPILING, NOWHERE, gpu().current_device()):
            yield

    def wait(self) -> None:
        with self._lock:
            for timeline in self._timelines.values():
                for event, _ in timeline.marks:
                    event.synchronize()
                self._settle(timeline)

    def stop(self) -> Usage:
        with self._lock:
            times = self._milliseconds.items()
            return Usage(
                [Work(at, row, "", time) for (at, row), time in times if row != _COMPILING]
            )
