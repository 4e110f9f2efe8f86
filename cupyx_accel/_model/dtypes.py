"""Facts about dtypes. bfloat16 is known by its name, so that ml_dtypes stays optional."""

import functools
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INT32: DType = np.dtype(np.int32)
UINT32: DType = np.dtype(np.uint32)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
INTP: DType = np.dtype(np.intp)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

# C's `long` and `long long` give equal dtypes, so a cache would keep whichever came first.
_CANONICAL = {INT64: INT64, UINT64: UINT64}


def canonical(dtype: DType) -> DType:
    return _CANONICAL.get(dtype, dtype)


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


def kind(dtype: DType) -> str:
    """Return NumPy's kind letter, with bfloat16 among the floats."""
    return "f" if is_bfloat16(dtype) else dtype.kind


@functools.lru_cache(maxsize=256)
def is_numeric(dtype: DType) -> bool:
    # ml_dtypes' 8-bit floats claim the kind "f", but are not NumPy numbers.
    return is_bfloat16(dtype) or (dtype.kind in "biufc" and dtype.type.__module__ == "numpy")


def is_inexact(dtype: DType) -> bool:
    return kind(dtype) in "fc"


def is_half(dtype: DType) -> bool:
    return kind(dtype) == "f" and dtype.itemsize == 2


def inexact(dtype: DType) -> DType:
    """Return the dtype itself, or float64 for integers and bool."""
    return dtype if is_inexact(dtype) else FLOAT64


def real_part(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def arithmetic(dtype: DType) -> DType:
    """Return the dtype itself, or float32 for the half types."""
    return FLOAT32 if is_half(dtype) else dtype


def wide(dtype: DType) -> DType:
    """Return the dtype to accumulate in: at least double precision, or the integer itself."""
    return promote(dtype, FLOAT64) if is_inexact(dtype) else dtype


def drops_imaginary_part(source: DType, target: DType) -> bool:
    return source.kind == "c" and target.kind not in "cb"


def casts_within_kind(source: DType, target: DType) -> bool:
    """Apply NumPy's rule "same_kind", with bfloat16 counted as a float."""
    return np.can_cast(arithmetic(source), arithmetic(target), "same_kind")


def promote(first: DType, second: DType) -> DType:
    """Promote as NumPy does. Where NumPy finds no common dtype, bfloat16 counts as float32."""
    try:
        return np.promote_types(first, second)
    except TypeError:
        return np.promote_types(arithmetic(first), arithmetic(second))


def promote_scalar(dtype: DType, scalar_type: type[Any]) -> DType:
    """Promote a dtype with a scalar. A Python number contributes its kind but not its width."""
    if issubclass(scalar_type, np.generic):
        return promote(dtype, np.dtype(scalar_type))
    if is_bfloat16(dtype) and scalar_type is not complex:
        return dtype
    return np.result_type(arithmetic(dtype) if is_bfloat16(dtype) else dtype, scalar_type())
