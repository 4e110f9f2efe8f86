"""A reduction of a `sliding_window_view`, planned as the moving window that it is."""

from collections.abc import Sequence

from cupyx_accel._kernels.window import tuning
from cupyx_accel._kernels.window.tiles import plan_window
from cupyx_accel._model.arrays import ArraySpec, replaced
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.window import WindowRequest
from cupyx_accel._ops.moving import WINDOWS, window_formula

# For a window of only NaN, a moving window gives NaN. Of the `nan` forms, these agree.
_FUNCTIONS = "sum", "mean", "min", "max", "var", "std", "nanmean", "nanmin", "nanmax"


def plan_sliding(
    request: ReduceRequest, outputs: Sequence[ArraySpec], device: Device
) -> Launch | None:
    """Return None unless a kept axis steps through memory just as the one reduced axis does."""
    formula, function, a, (output, *_) = request.formula, request.function, request.a, outputs
    if len(request.axes) != 1 or request.length < tuning.MIN_SLIDING_WINDOW:
        return None
    is_plain = formula.operator and not formula.is_partial and len(formula.inputs) == 1
    if not (is_plain and function in _FUNCTIONS and {*formula.options} <= {"ddof"}):
        return None
    if a.dtype.kind != "f" or not a.dtype == formula.element == output.dtype:
        return None
    (reduced,), window = request.axes, request.length
    shape, strides = replaced(a.shape, reduced), replaced(a.strides, reduced)
    steps = (k for k, stride in enumerate(strides) if stride == a.strides[reduced] != 0)
    axis = max(steps, key=shape.__getitem__, default=None)
    if axis is None or shape[axis] < window:
        return None

    length = shape[axis] + window - 1
    base = a._replace(shape=replaced(shape, axis, length), strides=strides)
    target = output.with_unit_axes(shape)
    # A result with gaps could have room for the partial windows, and the kernel would then take
    # its rows for one, and write them.
    low, high = target.byte_bounds
    if base.memory_order != target.memory_order or high - low != target.footprint:
        return None
    name = function if function in WINDOWS else f"move_{function.removeprefix('nan')}"
    skips_nan = function.startswith("nan")
    moving = window_formula(name, a.dtype, skips_nan, window, has_ddof=bool(formula.scalars))
    least = 1 if skips_nan else window
    whole = WindowRequest(
        name, moving, (base,), base.shape, (axis,), window=window, min_count=least
    )
    return plan_window(whole, target._replace(shape=base.shape), device, is_clipped=True)
