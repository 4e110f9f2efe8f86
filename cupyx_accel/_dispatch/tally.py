"""A count of calls by function and accelerator, kept only once somebody asks for it."""

import threading
from collections import Counter, defaultdict

# Stands in the accelerator's place for a call that an override left to the original.
ORIGINAL = "stock CuPy"


class Tally:
    def __init__(self) -> None:
        self._calls: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._lock = threading.Lock()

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
