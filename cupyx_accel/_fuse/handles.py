"""The state of a stand-in, and which arrays can have one."""

import math
import operator
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from cupyx_accel._dispatch.operands import ARRAY_TYPES, RecordedArray, is_dask_array
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import gpu, is_device_array

# NumPy's own are left out, so that it asks `__array__`, which gives it the real array.
_PROTOCOLS = "__cuda", "__dask", "__dlpack"

# The types of the arrays that have had stand-ins.
MIRRORED: set[type] = set()


class Handle(RecordedArray):
    __slots__ = ("__weakref__", "_array", "_recording", "_root", "_value", "_view")

    def __init__(self, recording: Any, value: Any, array: Array = None) -> None:
        self._recording, self._array = recording, array
        self._value: Any = value  # a stored one has a value only while it has a slot
        self._root: Handle | None = None  # of a pending view, which is `_view` of that
        self._view: Callable[[Array], Array]
        recording.handles.append(weakref.ref(self))

    def _attribute(self, name: str) -> Any:
        """Return an attribute of the real array."""
        raise NotImplementedError


def _mirror(kind: type) -> None:
    """Give stand-ins the attributes of a class. `__getattr__` would slow all their own down."""
    for name in dir(kind):
        if not hasattr(Handle, name) and (name[:2] != "__" or name.startswith(_PROTOCOLS)):
            setattr(Handle, name, property(operator.methodcaller("_attribute", name)))
    MIRRORED.add(kind)


def can_stand_in_for(value: Any) -> bool:
    if (kind := type(value)) not in MIRRORED:
        if is_device_array(value) and kind is gpu().cupy.ndarray:
            ARRAY_TYPES.add(kind)
        elif not (kind is np.ndarray or is_dask_array(value)):
            return False
        _mirror(kind)
    if kind not in ARRAY_TYPES and math.isnan(value.size):
        return False
    return dtypes.is_numeric(value.dtype) and (kind is not np.ndarray or value.ndim > 0)
