"""Keeps a stream of ever new shapes from spending more on tracing than fused kernels save.

Each new shape runs up a debt, and each call that repeats a shape pays off what a fused kernel saves
on it. While the debt is too high, new shapes are left to stock CuPy.
"""

from collections.abc import Hashable

from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.quirks import ChurnError

MAX_DEBT = 16  # in traces, of a millisecond or two each
# On so many elements one fused call saves as much as its trace costs.
REPAYING_SIZE = 2**26
MIN_REPAYMENT = 1 / 64  # from the launches that it saves
MAX_SHAPES = 4096


class TracingBudget:
    """It has no lock: the worst that a race does is to miscount."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._debt = 0.0
        self._is_traced: dict[Hashable, bool] = {}

    def check(self, function: Hashable, a: Array) -> None:
        """Raise `ChurnError` if the fused function should not be traced for this array."""
        key, saving = (function, a.shape), max(a.size / REPAYING_SIZE, MIN_REPAYMENT)
        is_traced = self._is_traced.get(key)
        if is_traced is not None:
            self._debt = max(self._debt - saving, 0)
        if is_traced:
            return
        if len(self._is_traced) >= MAX_SHAPES:
            self._is_traced = {}
        is_traced = self._is_traced[key] = saving >= 1 or self._debt + 1 <= MAX_DEBT
        if not is_traced:
            raise ChurnError("its shapes change too often to repay tracing")
        self._debt += max(1 - saving, 0)


budget = TracingBudget()
