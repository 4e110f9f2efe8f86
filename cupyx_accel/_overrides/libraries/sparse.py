"""Reductions of CSR and CSC matrices: segments along the compressed axis, and groups across it."""

from typing import Any

import numpy as np

from cupyx_accel._api.bind_bins import bind_bincount
from cupyx_accel._api.bind_groups import bind_groups, bind_segments
from cupyx_accel._api.call import run, run_step
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._overrides.libraries.seams import diverted
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

_TITLE = "a sparse reduction"


def _checked_axis(matrix: Any, axis: Any, dtype_codes: str) -> int | None:
    if matrix.dtype.char not in dtype_codes:
        raise QuirkError(f"CuPy has its own ways with a sparse matrix of {matrix.dtype}")
    if len(matrix.shape) != 2 or not matrix.data.size:
        raise QuirkError("it has one axis, or no entries")
    if axis is not None and not (type(axis) is int and -2 <= axis < 2):
        raise QuirkError("the axis is no int within range")
    return None if axis is None else axis % 2


def _is_compressed(matrix: Any, axis: int) -> bool:
    """Return whether the entries of each slice along the axis lie together."""
    return axis == (1 if matrix.format == "csr" else 0)


def _of_entries(matrix: Any, axis: int, func: str, dtype: DType | None = None) -> Array:
    """Reduce the stored entries of each slice."""
    data, count = matrix.data, matrix.shape[1 - axis]
    if _is_compressed(matrix, axis):
        return run(bind_segments("segment_reduce", data, matrix.indptr, func, dtype=dtype))
    return run(
        bind_groups(
            "group_reduce", data, matrix.indices, func, 0, count, dtype=dtype, bounds_scratch=True
        )
    )


def _is_matrix(matrix: Any) -> bool:
    """Unlike a sparse array, a matrix keeps both its axes."""
    from cupyx.scipy import sparse

    return not isinstance(matrix, getattr(sparse, "sparray", ()))


def _shaped(matrix: Any, axis: int, result: Array) -> Array:
    return result.reshape((-1, 1) if axis else (1, -1)) if _is_matrix(matrix) else result


def _sum(self: Any, axis: Any = None) -> Array:
    if (axis := _checked_axis(self, axis, "fdFD")) != 0:
        self.sum_duplicates()  # CuPy leaves the matrix so
    return self.data.sum() if axis is None else _shaped(self, axis, _of_entries(self, axis, "sum"))


def _mean(self: Any, axis: Any = None) -> Array:
    axis, wide = _checked_axis(self, axis, "fdFD"), dtypes.wide(self.dtype)
    if axis is None:
        total, count = self.data.sum(dtype=wide), self.shape[0] * self.shape[1]
    else:
        total, count = _shaped(self, axis, _of_entries(self, axis, "sum", wide)), self.shape[axis]
    dtype, divisor = self.dtype, float(count)
    return (total / divisor).astype(dtype)


def _extreme(func: str, self: Any, axis: Any = None) -> Any:
    """Without an axis, CuPy's own call reduces the entries, which the overrides take."""
    if axis is None:
        return NotImplemented
    axis, matrix, cupy = _checked_axis(self, axis, "fd"), self, gpu().cupy
    assert axis is not None
    count, length = self.shape[1 - axis], self.shape[axis]
    if not (_is_compressed(self, axis) or self.has_canonical_format):
        matrix = self.copy()
    matrix.sum_duplicates()
    if _is_compressed(matrix, axis):
        entries = matrix.indptr[1:] - matrix.indptr[:-1]
    else:
        entries = run_step(bind_bincount(_TITLE, matrix.indices, None, count, is_bounded=True))
    values = _of_entries(matrix, axis, func)
    beats_zero = (values > 0 if func == "max" else values < 0) | (values != values)
    places = cupy.flatnonzero((beats_zero & (entries > 0)) | ((entries == length) & (values != 0)))
    values, places = values[places], places.astype(np.int32 if count < 2**31 else np.int64)
    zeros, build = cupy.zeros_like(places), self._coo_container._from_parts
    if not _is_matrix(self):
        return build(values, zeros, places, shape=(count,))
    if axis == 0:
        return build(values, zeros, places, shape=(1, count))
    return build(values, places, zeros, shape=(count, 1))


def _first_gaps(matrix: Any) -> Array:
    """Return the index of the first implicit zero of each compressed slice, or else its length."""
    cupy, indices, starts, ends = gpu().cupy, matrix.indices, matrix.indptr[:-1], matrix.indptr[1:]
    ends_run = cupy.empty(indices.shape, bool)
    ends_run[:-1] = indices[1:] - indices[:-1] != 1
    ends_run[ends - 1] = True
    last = run(bind_segments("segment_reduce", ends_run, matrix.indptr, "argmax"))
    firsts = indices[cupy.minimum(starts, indices.size - 1)]
    return cupy.where((ends > starts) & (firsts == 0), last - starts + 1, 0)


def _position(func: str, self: Any, axis: Any = None) -> Any:
    """It is the index that a dense array gives, even beside a stored zero or a NaN."""
    if axis is None:
        return NotImplemented
    axis, cupy = _checked_axis(self, axis, "fd"), gpu().cupy
    assert axis is not None
    # Only the slices' own order shows where their first implicit zeros are.
    matrix = self.tocsr() if axis else self.tocsc()
    matrix.sum_duplicates()
    best, gaps = _of_entries(matrix, axis, func), _first_gaps(matrix)
    values, stored = matrix.data[best], matrix.indices[best]
    loses = values < 0 if func == "argmax" else values > 0
    loses = (gaps < self.shape[axis]) & (loses | ((values == 0) & (gaps < stored)))
    is_empty = matrix.indptr[1:] == matrix.indptr[:-1]
    return _shaped(self, axis, cupy.where(loses | is_empty, gaps, stored))


def _for(func: str, attempt: Any) -> Any:
    return lambda self, axis=None: attempt(func, self, axis)


def _seams(attempts: dict[str, Any], *needs: str) -> Any:
    methods = {f"_compressed_sparse_matrix.{name}": each for name, each in attempts.items()}
    return diverted(_TITLE, methods, needs)


SEAMS = {
    **_seams({"sum": _sum, "mean": _mean}),
    **_seams(
        {func: _for(func, _extreme) for func in ("max", "min")},
        "_compressed_sparse_matrix._coo_container",
    ),
    **_seams({func: _for(func, _position) for func in ("argmax", "argmin")}),
}
