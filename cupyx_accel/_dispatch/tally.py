"""A count of calls by function and accelerator, kept only once somebody asks for it."""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.choice import Choice
from cupyx_accel._dispatch.plans import forget_runners

# Stands in the accelerator's place for a call that an override left to the original.
_ORIGINAL = "stock CuPy"


class Tally:
    def __init__(self) -> None:
        self._calls: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._lock = threading.RLock()

    def add(self, function: str, accelerator: str, reason: str = "") -> None:
        """`reason` says why the call went to stock CuPy, if it did."""
        with self._lock:
            self._calls[function, accelerator][reason] += 1

    def __str__(self) -> str:
        with self._lock:
            rows = [
                (function, accelerator, str(calls), reason)
                for (function, accelerator), reasons in sorted(self._calls.items())
                for reason, calls in reasons.most_common()
            ]
        if not rows:
            return "cupyx_accel: no call reached the package"
        rows.insert(0, ("function", "accelerator", "calls", "why stock CuPy"))
        first, second, third = (max(len(row[column]) for row in rows) for column in range(3))
        lines = (
            f"  {function:<{first}}  {accelerator:<{second}}  {calls:>{third}}  {reason}".rstrip()
            for function, accelerator, calls, reason in rows
        )
        return "\n".join(["cupyx_accel: calls by function and accelerator", *lines])


_tally: Tally | None = None


@contextlib.contextmanager
def counting_calls() -> Iterator[Tally]:
    """Only runners made within this count their calls, so no other call pays for it."""
    global _tally
    outer, _tally = _tally, Tally()
    forget_runners()
    try:
        yield _tally
    finally:
        _tally = outer
        forget_runners()


def counted(runner: Runner, choice: Choice) -> Runner:
    """Return the runner itself, unless calls are being counted."""
    tally, reason = _tally, ""
    if tally is None:
        return runner
    if choice.accelerator == "default":
        refusals = (f"{name} declined: {why}" for name, why in choice.declined.items())
        reason = "; ".join(refusals) or "it is first in the priority list"

    def run(*arrays: Any) -> Any:
        tally.add(choice.request.function, choice.accelerator, reason)
        return runner(*arrays)

    return run


def count_left_to_original(function: str, reason: str) -> None:
    if _tally is not None:
        _tally.add(function, _ORIGINAL, reason)
