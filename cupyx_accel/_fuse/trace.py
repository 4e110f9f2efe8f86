"""One run of a function on stand-ins for its arrays."""

from collections.abc import Hashable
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
        self.values: list[Any] = []  # of the scalars: a `Number`, or a constant
        self.checks: list[tuple[Any, str]] = []  # a traced bool, and the ValueError if it is true
        self._places: dict[Hashable, int] = {}

    def scalar(self, value: Any, dtype: DType) -> Expression:
        """Return the expression of a `Number` or a constant, cast to `dtype`."""
        key: Hashable
        if isinstance(value, Number):
            own, key = np.dtype(value.type), id(value)
        else:
            with np.errstate(over="ignore"):
                constant = cast_scalar(value, repr(value), dtype)
            # Python's own numbers are quicker to pass to a kernel.
            own, key, value = dtype, (dtype, constant.tobytes()), constant.item()
        place = self._places.setdefault(key, len(self.values))
        if place == len(self.values):
            self.values.append(value)
            self.scalars.append(ScalarSpec("a number", own, always_fits=True))
        return node(Scalar(place), own).astype(dtype)
