"""Values that are fixed when a function is traced, and their form in a key."""

import enum
import types
from typing import Any

import numpy as np

FLOAT_TYPES = (float, complex, np.inexact)
_CONSTANT_TYPES = (
    *FLOAT_TYPES, int, str, bytes, range, np.dtype, np.generic, np.ufunc, enum.Enum,
    types.NoneType, types.EllipsisType,
)  # fmt: skip


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    if isinstance(value, type):
        return value.__module__ == "builtins" or issubclass(value, np.generic)
    return isinstance(value, _CONSTANT_TYPES)


def details_of(value: Any) -> Any:
    """Return what tells apart constants that compare equal: 1, 1.0 and True, or 0.0 and -0.0."""
    if isinstance(value, tuple):
        return type(value), *map(details_of, value)
    return (type(value), repr(value)) if isinstance(value, FLOAT_TYPES) else type(value)
