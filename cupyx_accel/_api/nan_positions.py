"""nanargmin and nanargmax, the two functions that must look at their result on the host."""

from typing import Any

from cupyx_accel._api import operands
from cupyx_accel._api.dask_arrays import is_dask_array
from cupyx_accel._api.reduce_call import reduce
from cupyx_accel._dispatch.priority import INTERNAL, current_priority, using
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.operators import REDUCTIONS
from cupyx_accel._runtime.gpu import gpu


def checked_positions(function: str, a: Any, axis: Any, out: Array | None, keepdims: Any) -> Any:
    """Back ends give -1 for a slice that is all NaN. That raises here, before `out` is written."""
    if type(a) not in operands.ARRAY_TYPES:
        if is_dask_array(a):
            return reduce(function, a, axis, None, out, keepdims)
        a = operands.as_array(a, "a")
    if current_priority().rehearsal or not dtypes.is_inexact(a.dtype):
        return reduce(function, a, axis, None, out, keepdims)

    spec = operands.describe(a, "a")
    out_spec = None if out is None else operands.describe_out(operands.as_out(out), spec)
    if out_spec is not None:
        REDUCTIONS[function].typing(spec.dtype, None, out_spec.dtype)
    if spec.device is not None:
        _refuse_capture(function, spec.device)

    positions = reduce(function, a, axis, None, None, keepdims)
    operands.check_out_shape(out_spec, positions.shape)
    with using(INTERNAL):
        lowest = reduce("min", positions, initial=0)
        if (lowest if spec.device is None else gpu().to_host(lowest)) < 0:
            raise ValueError("All-NaN slice encountered")
        return positions if out is None else reduce("min", positions, (), None, out)


def _refuse_capture(function: str, device: int) -> None:
    cuda = gpu()
    stream = cuda.current_stream().ptr
    if stream and cuda.current_device() == device and cuda.is_capturing(stream):
        raise RuntimeError(
            f"{function} waits on the host to look for an all-NaN slice, "
            "so it cannot be captured in a CUDA graph"
        )
