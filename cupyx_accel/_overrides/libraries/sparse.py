"""Reductions of CSR and CSC matrices: segments along the compressed axis, and groups across it."""

from typing import Any

import numpy as np

from cupyx_accel._api.bind_bins import bind_bincount
from cupyx_accel._api.bind_groups import bind_groups, bind_segments
from cupyx_accel._api.call import run, run_step
from cupyx_accel._dispatch.operands import describe_all, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.groups import SparseExtremeRequest
from cupyx_accel._overrides.libraries.seams import diverted
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

_TITLE = "a sparse reduction"
# With fewer entries, converting a matrix takes less time than the launches for its groups.
_MIN_GROUPED_ENTRIES = 2**22


def _checked_axis(matrix: Any, axis: Any, dtype_codes: str) -> Any:
    if matrix.dtype.char not in dtype_codes:
        raise QuirkError(f"CuPy has its own ways with a sparse matrix of {matrix.dtype}")
    if len(matrix.shape) != 2 or not matrix.data.size:
        raise QuirkError("it has one axis, or no entries")
    if matrix.indices.dtype != matrix.indptr.dtype:
        raise QuirkError("its indices and offsets have different dtypes")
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
    return run(bind_groups("group_reduce", data, matrix.indices, func, 0, count, dtype=dtype))


def _is_matrix(matrix: Any) -> bool:
    """Unlike a sparse array, a matrix keeps both its axes."""
    from cupyx.scipy import sparse

    return not isinstance(matrix, getattr(sparse, "sparray", ()))


def _shaped(matrix: Any, axis: int, result: Array) -> Array:
    return result.reshape((-1, 1) if axis else (1, -1)) if _is_matrix(matrix) else result


def _sum(self: Any, axis: Any = None) -> Array:
    if (axis := _checked_axis(self, axis, "fdFD")) != 0:
        self.sum_duplicates()  # CuPy's own `sum` does this to the matrix too
    return self.data.sum() if axis is None else _shaped(self, axis, _of_entries(self, axis, "sum"))


def _mean(self: Any, axis: Any = None) -> Array:
    axis, wide = _checked_axis(self, axis, "fdFD"), dtypes.wide(self.dtype)
    if axis is None:
        total, count = self.data.sum(dtype=wide), self.shape[0] * self.shape[1]
    else:
        total, count = _shaped(self, axis, _of_entries(self, axis, "sum", wide)), self.shape[axis]
    dtype, divisor = self.dtype, float(count)
    return (total / divisor).astype(dtype)


def _slices_request(function: str, shapes: Shapes) -> SparseExtremeRequest:
    data, *others = describe_all(shapes[1:])
    assert data.device is not None
    return SparseExtremeRequest(function, (data, *others), data.device, (), shapes[0])


def _of_slices(self: Any, axis: int, func: str) -> Array:
    """Reduce each slice with its implicit zeros. Across the compressed axis, that takes a copy."""
    matrix = self.tocsr() if axis else self.tocsc()
    matrix.sum_duplicates()
    arrays = matrix.data, matrix.indices, matrix.indptr
    key = (self.shape[axis], *map(fingerprint, arrays)), (current_priority(), _slices_request, func)
    return run((key, None, (None, *arrays)))


def _of_groups(self: Any, axis: int, func: str) -> Array:
    """Return the same as `_of_slices` across the compressed axis, without converting the matrix."""
    matrix, count = self if self.has_canonical_format else self.copy(), self.shape[1 - axis]
    matrix.sum_duplicates()
    entries = run_step(bind_bincount(_TITLE, matrix.indices, None, count, is_bounded=True))
    values, length = _of_entries(matrix, axis, func), self.shape[axis]
    loses = values <= 0 if func == "max" else values >= 0
    return gpu().cupy.where((entries == 0) | (loses & (entries < length)), 0, values)


def _extreme(func: str, self: Any, axis: Any) -> Any:
    axis, cupy = _checked_axis(self, axis, "fd"), gpu().cupy
    is_grouped = not _is_compressed(self, axis) and self.data.size >= _MIN_GROUPED_ENTRIES
    values = (_of_groups if is_grouped else _of_slices)(self, axis, func)
    count, places = len(values), cupy.flatnonzero(values)
    values, places = values[places], places.astype(np.int32 if count < 2**31 else np.int64)
    zeros, build = cupy.zeros(places.shape, places.dtype), self._coo_container._from_parts
    if not _is_matrix(self):
        return build(values, zeros, places, shape=(count,))
    if axis == 0:
        return build(values, zeros, places, shape=(1, count))
    return build(values, places, zeros, shape=(count, 1))


def _position(func: str, self: Any, axis: Any) -> Array:
    found = _of_slices(self, axis := _checked_axis(self, axis, "fd"), func)
    return (found[:, None] if axis else found[None, :]) if _is_matrix(self) else found


def _for(func: str, attempt: Any) -> Any:
    """Skip calls with no axis. CuPy then reduces the entries by a call that is overridden."""
    return lambda self, axis=None: NotImplemented if axis is None else attempt(func, self, axis)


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
