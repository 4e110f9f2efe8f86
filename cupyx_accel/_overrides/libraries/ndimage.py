"""cupyx's statistics by label, for which it searches the index at each pixel, or sorts them all."""

from types import ModuleType
from typing import Any

import numpy as np

from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import run_step
from cupyx_accel._api.groups import group_reduce
from cupyx_accel._model import dtypes, small
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries.seams import Function, divert_function, on_gpu
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

# SciPy sorts NaN last, so its minimum skips NaN and its maximum does not.
_EXTREMES = {"minimum": "nanmin", "maximum": "max"}
_SUMS = {"sum_labels": "sum", "mean": "mean", "variance": "var", "standard_deviation": "std"}

# For these cupyx has one kernel, which wins on a small image with a short index.
_ATOMIC_DTYPES = frozenset(map(np.dtype, ("i4", "u4", "u8", "f2", "f4", "f8")))
_MAX_CHEAP_COMPARISONS = 2**28
# Every label up to the greatest in the index gets a result, so that may not be too far out.
_MAX_UNUSED_LABELS = 2**20


def _label_count(index: Array) -> int:
    """Wait for the GPU, and return the greatest label plus one."""
    stream = gpu().current_stream().ptr
    if stream and gpu().is_capturing(stream):
        raise QuirkError("the index cannot be read during a capture")
    least, greatest = map(int, map(gpu().to_host, run_step(bind_reduction("minmax", index))))
    if least < 0 or greatest > index.size + _MAX_UNUSED_LABELS:
        raise QuirkError("the index has labels that are negative or far apart")
    return greatest + 1


def _check(image: Array, labels: Any, index: Any) -> None:
    if not (on_gpu(labels) and on_gpu(index) and index.ndim == 1 and index.size and image.size):
        raise QuirkError("it has no list of labels")
    if labels.dtype.kind not in "iu" or index.dtype.kind not in "iu":
        raise QuirkError("the labels are not integers")
    if image.dtype.kind not in "biuf":
        raise QuirkError(f"the image has dtype {image.dtype}")


def _by_label(function: str, image: Array, labels: Array, index: Array, **options: Any) -> Array:
    size, (image, labels) = _label_count(index), gpu().cupy.broadcast_arrays(image, labels)
    return group_reduce(image, labels, function, axis=None, size=size, **options)[index]


def _extreme(function: str) -> Function:
    def attempt(input: Any, labels: Any = None, index: Any = None) -> Any:
        if not on_gpu(input) or labels is None:
            return NotImplemented
        if np.iterable(index):
            index = gpu().cupy.asarray(index)
        _check(input, labels, index)
        return _by_label(function, input, labels, index, fill_value=0)

    return attempt


def _sum(function: str) -> Function:
    def attempt(input: Any, labels: Any = None, index: Any = None) -> Any:
        if not on_gpu(input) or labels is None:
            return NotImplemented
        _check(input, labels, index)
        is_small = input.size <= small.MAX_REDUCED_SIZE and input.dtype in _ATOMIC_DTYPES
        if is_small and input.size * index.size <= _MAX_CHEAP_COMPARISONS:
            raise QuirkError("cupyx's one kernel is quicker for so small an image")
        # Narrow integers are summed exactly as they are. All else is summed in float64.
        is_exact = input.dtype.kind != "f" and input.dtype.itemsize <= 4
        values = input if is_exact else input.astype(dtypes.FLOAT64, copy=False)
        return _by_label(function, values, labels, index).astype(dtypes.FLOAT64, copy=False)

    return attempt


def patch(module: ModuleType) -> list[Replacement]:
    attempts = {name: _extreme(function) for name, function in _EXTREMES.items()}
    attempts |= {name: _sum(function) for name, function in _SUMS.items()}
    return [
        replacement
        for name, attempt in attempts.items()
        for replacement in divert_function(module, name, f"ndimage.{name}", attempt)
    ]
