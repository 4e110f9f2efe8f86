"""One run of a function on stand-ins for its arrays."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from cupyx_accel._dispatch.operands import cast_scalar
from cupyx_accel._fuse.numbers import Number
from cupyx_accel._model.arrays import ScalarSpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression, Scalar, node


class Trace:
    """It numbers the scalars that the kernels will be given, so that none is in their source."""

    def __init__(self) -> None:
        self.is_running = True
        self.scalars: list[ScalarSpec] = []
        self.checks: list[tuple[Any, str]] = []  # a traced bool, and the ValueError if it is true
        self._values: list[Any] = []
        self._places: dict[Hashable, int] = {}

    def scalar(self, value: Any, dtype: DType) -> Expression:
        """Return the expression of a `Number` or a constant, cast to `dtype`."""
        if isinstance(value, Number):
            own, key = np.dtype(value.type), (id(value),)
        else:
            with np.errstate(over="ignore"):
                own, value = dtype, cast_scalar(value, repr(value), dtype)
            key = dtype, value.tobytes()  # type: ignore[assignment]
        place = self._places.setdefault(key, len(self._values))
        if place == len(self._values):
            self._values.append(value)
            self.scalars.append(ScalarSpec("a number", own, always_fits=True))
        return node(Scalar(place), own).astype(dtype)

    def scalar_values(self) -> Callable[[Sequence[Any]], Sequence[Any]]:
        """Return what gives the scalars' values from the floats of a call."""
        # Python's own numbers are quicker to pass to a kernel.
        constants = [x.item() if isinstance(x, np.generic) else x for x in self._values]
        varying = [(i, x.compute) for i, x in enumerate(constants) if isinstance(x, Number)]

        def values(floats: Sequence[Any]) -> Sequence[Any]:
            found = constants.copy()
            for place, compute in varying:
                found[place] = compute(floats)
            return found

        return values


def float_argument(place: int, kind: type) -> Number:
    return Number(operator.itemgetter(place), kind(1))
