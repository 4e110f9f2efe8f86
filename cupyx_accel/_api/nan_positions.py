"""nanargmin and nanargmax, the two functions that must look at their result on the host."""

from typing import Any

from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import request_of_call, run, run_step
from cupyx_accel._dispatch import operands
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import gpu


def checked_positions(function: str, a: Any, axis: Any, out: Array | None, keepdims: Any) -> Any:
    """Back ends give -1 for a slice that is all NaN. That raises here, before `out` is written."""
    a = operands.as_array_or_dask(a, "a")
    call = bind_reduction(function, a, axis, out=out, keepdims=keepdims)
    if type(a) not in operands.ARRAY_TYPES or not dtypes.is_inexact(a.dtype):
        return run(call)

    if out is not None:
        request_of_call(call)
        call = bind_reduction(function, a, axis, keepdims=keepdims)
    device = operands.fingerprint(a)[-1]
    if device is not None and gpu().current_device() == device:
        gpu().refuse_capture(f"{function} waits on the host to look for an all-NaN slice")
    positions = run(call)
    lowest = run_step(bind_reduction("min", positions, initial=0))
    if (lowest if device is None else gpu().to_host(lowest)) < 0:
        raise ValueError("All-NaN slice encountered")
    return positions if out is None else run_step(bind_reduction("min", positions, (), out=out))
