"""Each scan in NumPy calls. Results are not yet rounded."""

import math

import numpy as np

from cupyx_accel._backends.host.log_sums import running_log_sum
from cupyx_accel._backends.host.precision import LONGEST_CHAIN, as_elements
from cupyx_accel._model import dtypes, formulas
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests import Scan


def _accumulate(ufunc: np.ufunc, values: Array, out: Array, in_blocks: bool) -> None:
    """Along the last axis. Blocks keep each chain near the square root of the length."""
    length = values.shape[-1]
    block = max(LONGEST_CHAIN, math.isqrt(length)) if in_blocks else max(length, 1)
    for start in range(0, length, block):
        part = out[..., start : start + block]
        ufunc.accumulate(values[..., start : start + block], -1, out.dtype, part)
        if start:
            ufunc(out[..., start - 1 : start], part, out=part)


def scan_on_host(request: Scan, a: Array) -> Array:
    name, element = request.operator.name, request.element_dtype
    dtype = dtypes.arithmetic(element) if name in ("min", "max") else dtypes.wide(element)
    identity = formulas.identity(name, dtype)
    given = a.reshape(-1) if request.flattens else a
    values = as_elements(given, element)
    if request.operator.skips_nan:
        values = np.where(np.isnan(given), identity, values)

    result = np.empty_like(values, dtype, shape=request.result_shape)
    source, target = (np.moveaxis(array, request.result_axis, -1) for array in (values, result))
    if request.reverse:
        source, target = source[..., ::-1], target[..., ::-1]
    if request.exclusive or request.include_initial:
        target[..., :1] = identity
        target = target[..., 1:]
        source = source[..., : target.shape[-1]]

    # A narrow result has digits to spare in `dtype`, and can take the plain serial scan.
    drifts = dtypes.is_inexact(dtype) and dtype == element
    with np.errstate(all="ignore"):
        if name == "logsumexp" and (drifts or dtype.kind == "c"):
            target[...] = running_log_sum(source.astype(dtype))
        else:
            _accumulate(formulas.UFUNCS[name], source, target, in_blocks=drifts and name == "sum")
    return result
