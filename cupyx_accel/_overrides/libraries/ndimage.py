"""cupyx's statistics by label, for which it searches the index at each pixel, or sorts them all."""

from typing import Any

import numpy as np

from cupyx_accel._dispatch.transfers import on_host, placed_on_gpu_of
from cupyx_accel._model import dtypes, small
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries.grouped import reduce_groups
from cupyx_accel._overrides.libraries.seams import Function, diverted, on_gpu
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

# SciPy sorts NaN last, so its minimum skips NaN and its maximum does not.
_EXTREMES = {"minimum": "nanmin", "maximum": "max"}
_SUMS = {"sum_labels": "sum", "mean": "mean", "variance": "var", "standard_deviation": "std"}

# For sums of these dtypes cupyx has one kernel, which wins on a small image with a short index.
_ATOMIC_DTYPES = frozenset(map(np.dtype, ("i4", "u4", "u8", "f2", "f4", "f8")))
_MAX_CHEAP_COMPARISONS = 2**28
# To spare a search, labels that the index omits may get a result too: as many as the index has
# entries, plus this many.
_MAX_UNUSED_LABELS = 256


def _check(image: Array, labels: Any, index: Any) -> None:
    if not (on_gpu(labels) and on_gpu(index) and index.ndim == 1 and index.size and image.size):
        raise QuirkError("it has no list of labels")
    if labels.dtype.kind not in "iu" or index.dtype.kind not in "iu":
        raise QuirkError("the labels are not integers")
    if image.dtype.kind not in "biuf":
        raise QuirkError(f"the image has dtype {image.dtype}")


def _by_label(function: str, image: Array, labels: Array, index: Array, **options: Any) -> Array:
    """Return the statistic for each label in `index`.

    This waits for the GPU, to see whether the labels can number the groups or must be looked up.
    """
    cupy, wanted = gpu().cupy, on_host(index, "a statistic by label")
    image, labels = cupy.broadcast_arrays(image, labels)
    size = int(wanted.max()) + 1
    if wanted.min() < 0 or size > 2 * wanted.size + _MAX_UNUSED_LABELS:
        limits = np.iinfo(labels.dtype)
        if int(wanted.min()) < limits.min or size - 1 > limits.max:
            raise QuirkError(f"the index has labels that {labels.dtype} cannot hold")
        keys, places = np.unique(wanted.astype(labels.dtype), return_inverse=True)
        size, index = keys.size, placed_on_gpu_of(image, places)
        options["keys"] = placed_on_gpu_of(image, keys)
    return reduce_groups(image, labels, function, None, size, **options)[index]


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
        result = _by_label(
            function, input, labels, index, dtype=None if is_exact else dtypes.FLOAT64
        )
        return result.astype(dtypes.FLOAT64, copy=False)

    return attempt


_ATTEMPTS = {name: _extreme(function) for name, function in _EXTREMES.items()}
_ATTEMPTS |= {name: _sum(function) for name, function in _SUMS.items()}
SEAMS = {name: diverted(f"ndimage.{name}", {name: each})[name] for name, each in _ATTEMPTS.items()}
