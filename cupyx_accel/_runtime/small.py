"""The runner of plans that fit any small shape. It passes `Geometry` at each call."""

import functools
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from cupyx_accel._model.arrays import Array, ArraySpec, check_aligned, kept_shape, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._model.small import MAX_RANK
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import Launcher, launcher

_Shape: TypeAlias = tuple[int, ...]
# For one shape and its strides: the launcher, the bytes of `Geometry`, and the result's allocator.
_Fit: TypeAlias = tuple[Launcher, bytes, Callable[[], Array]]

# Shapes whose fit a runner remembers, which spares a warm call a microsecond.
_MAX_FITS = 64


def kept_extents(axes: Sequence[int], reduced: Sequence[int]) -> Callable[[_Shape], _Shape]:
    """Return what gives a reduction's shape from its input's, of which it has these `axes`."""
    if set(axes) & set(reduced):
        return functools.partial(kept_shape, axes=reduced)
    if len(axes) > 1:
        return operator.itemgetter(*axes)
    return operator.itemgetter(slice(axes[0], axes[0] + 1) if axes else slice(0))


def scanned_extents(request: ScanRequest) -> Callable[[_Shape], _Shape]:
    """Return what gives a scan's shape from its input's."""
    return (lambda shape: (math.prod(shape),)) if request.flattens else tuple


def small_runner(
    request: FormulaRequest,
    plan: Callable[[int, int], Launch],
    result_shape: Callable[[_Shape], _Shape],
    output_axes: Sequence[int],
    measure: Callable[[_Shape], int] = math.prod,
) -> Callable[..., Any]:
    """Return the runner for all small arrays of the request's rank and dtype.

    `plan` takes the bit lengths of the input's size and of the `measure` of the result's shape.
    `output_axes` are the axes of the input behind those of the result.
    """
    device, itemsize, cuda = request.device, request.a.dtype.itemsize, gpu()
    assert device is not None
    ndarray, (dtype, *further_dtypes) = cuda.cupy.ndarray, request.formula.result_dtypes
    fields = range(request.ndim), range(request.ndim), output_axes
    formats = ("q" if axis in axes else "8x" for axes in fields for axis in range(MAX_RANK))
    pack_geometry = struct.Struct("".join(formats)).pack
    unit_strides: _Shape = (dtype.itemsize,)
    launchers: dict[tuple[int, int], Launcher] = {}
    fits: dict[tuple[_Shape, _Shape], _Fit] = {}

    def new_result(a: Array, dtype: DType) -> ArraySpec:
        order = None
        if request.order == "K" and not a.flags.c_contiguous:
            whole = ArraySpec(a.shape, a.strides, a.dtype).memory_order
            order = [output_axes.index(axis) for axis in whole if axis in output_axes]
        return packed(result_shape(a.shape), dtype, device, order)

    def fit(a: Array, shape: _Shape, strides: _Shape) -> _Fit:
        if math.gcd(itemsize, *strides) != itemsize:
            check_aligned(ArraySpec(shape, strides, a.dtype), "a")
        own_shape = result_shape(shape)
        # Most arrays, crops among them, lie in C order, which is quick to tell.
        if len(own_shape) > 1 and (strides[-1] < 0 or [*strides] != sorted(strides, reverse=True)):
            result = new_result(a, dtype)
            own_strides, allocate = result.strides, cuda.allocator(result)
        else:
            own_strides = unit_strides if own_shape else ()
            for extent in own_shape[:0:-1]:
                own_strides = (own_strides[0] * extent, *own_strides)
            allocate = functools.partial(ndarray.__new__, ndarray, own_shape, dtype)
        sizes = a.size.bit_length(), measure(own_shape).bit_length()
        if sizes not in launchers:
            launchers[sizes] = launcher(plan(*sizes), device, takes_geometry=True)
        if len(fits) >= _MAX_FITS:
            fits.clear()
        found = launchers[sizes], pack_geometry(*shape, *strides, *own_strides), allocate
        fits[shape, strides] = found
        return found

    def launch_for_several(launch: Launcher, a: Array, first: Array, *numbers: Any) -> Any:
        results = first, *[cuda.allocator(new_result(a, each))() for each in further_dtypes]
        launch(a.data.ptr, *[result.data.ptr for result in results], *numbers)
        return results

    def run(out: None, a: Array, *scalars: Any) -> Any:
        shape, strides, address = a.shape, a.strides, a.data.ptr
        launch, geometry, allocate = fits.get((shape, strides)) or fit(a, shape, strides)
        if address % itemsize:
            check_aligned(ArraySpec(shape, strides, a.dtype, address), "a")
        result = allocate()
        if further_dtypes:
            return launch_for_several(launch, a, result, *scalars, geometry)
        if scalars:
            launch(address, result.data.ptr, *scalars, geometry)
        else:  # unpacking nothing shows in a small call
            launch(address, result.data.ptr, geometry)
        return result

    return run
