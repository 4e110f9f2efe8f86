"""CUB's device-wide and segmented algorithms, as compiled into CuPy."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cupyx_accel._backends.base import Backend, Plan, Refusal, Runner
from cupyx_accel._backends.kernel_runners import copier, finisher
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.layout import Offsets, count, reduction_layout
from cupyx_accel._model.requests import Reduction, Scan
from cupyx_accel._runtime import cub
from cupyx_accel._runtime.gpu import gpu

# CuPy passes sizes to CUB as int.
_MOST_ELEMENTS = 2**31 - 1

_REDUCTIONS = {"sum": "SUM", "mean": "SUM", "prod": "PROD", "min": "MIN", "max": "MAX"}
_REDUCTIONS |= {"argmin": "ARGMIN", "argmax": "ARGMAX"}
_BOOL_REDUCTIONS = {"any": "MAX", "max": "MAX", "all": "MIN", "min": "MIN"}
_SCANS = {"sum": "CUMSUM", "prod": "CUMPROD"}

# One block adds up a whole segment, each thread in a single chain. Longer sums would drift, by the
# size of their real part, so they are done in stages.
_LONGEST_SEGMENT = {4: 2**15, 8: 2**21}
_SHORTEST_STAGE = 64


class CubDevice(Backend):
    name = "cub_device"
    serves = (Reduction, Scan)

    def probe(self) -> str:
        gpu()  # reports a missing CuPy first
        return f"CUB {cub.version()}"

    def plan(self, request: Reduction | Scan) -> Plan | Refusal:
        if request.options:
            return Refusal(f"it has no {request.options[0]}=")
        if request.operator.skips_nan:
            return Refusal("it cannot skip NaN")
        if not 0 < request.a.size <= _MOST_ELEMENTS:
            return Refusal("it takes from 1 to 2^31 - 1 elements")
        return _plan_reduction(request) if isinstance(request, Reduction) else _plan_scan(request)


def _plan_reduction(request: Reduction) -> Plan | Refusal:
    dtype, operator = request.a.dtype, request.operator
    operation = (_BOOL_REDUCTIONS if dtype.kind == "b" else _REDUCTIONS).get(operator.name)
    if operation is None or dtypes.is_bfloat16(dtype):
        return Refusal(f"it has no {request.function} of {dtype}")
    if request.element_dtype != dtype:
        return Refusal(f"it cannot cast {dtype} to {request.element_dtype}")
    if dtypes.is_half(dtype) and operation in ("SUM", "PROD"):
        return Refusal("it would accumulate in float16")
    if operator.counts and not dtypes.is_inexact(dtype):
        return Refusal("it has no mean in an integer dtype")
    if operator.yields_index and dtypes.is_inexact(dtype):
        return Refusal("it does not pick the first of several NaNs")

    origin, kept, reduced = reduction_layout(request, request.new_result(request.result_dtypes[0]))
    rows, length = count(kept), count(reduced)
    if (
        origin != Offsets()
        or [axis.step.input for axis in reduced] not in ([], [1])
        or [axis.step[:2] for axis in kept] not in ([], [(length, 1)])
    ):
        return Refusal("it needs a contiguous array, reduced along its fastest axes")
    if operator.yields_index and (kept or any(axis.step.position != 1 for axis in reduced)):
        return Refusal("it finds an index only over the whole of a C-contiguous array")
    strategy = "device-wide reduction" if rows == 1 else f"{rows} segments of {length}"
    return Plan(strategy, partial(_reduction_runner, request, operation, rows, length))


def _reduce(operation: str, array: Array, axis: int | None, out: Array = None) -> Array:
    algorithms = cub.algorithms()
    # Without a dtype CuPy refuses to add narrow integers; with one, to find an index.
    dtype = None if operation.startswith("ARG") else array.dtype
    code = getattr(algorithms, f"CUPY_CUB_{operation}")
    result = algorithms.cub_reduction(array, code, axis, dtype, out)
    if result is None:
        raise RuntimeError(f"CuPy's CUB refused {operation} of {array.dtype}{list(array.shape)}")
    return result


def _row_reducer(operation: str, dtype: DType, rows: int, length: int) -> Callable[[Array], Array]:
    """From any contiguous array of `rows * length` elements to its `rows` results."""
    if rows == 1:
        return lambda array: _reduce(operation, array.reshape(-1), None)
    drifts = operation == "SUM" and dtypes.is_inexact(dtype)
    longest = _LONGEST_SEGMENT[dtypes.real_part(dtype).itemsize] if drifts else length
    if length <= longest:
        return lambda array: _reduce(operation, array.reshape(rows, length), 1)

    stage = math.gcd(length, longest)
    if stage < _SHORTEST_STAGE:
        factors = (n for n in range(_SHORTEST_STAGE, math.isqrt(length) + 1) if length % n == 0)
        stage = next(factors, 0)
    if stage:
        first = _row_reducer(operation, dtype, rows * length // stage, stage)
        second = _row_reducer(operation, dtype, rows, length // stage)
        return lambda array: second(first(array))

    def row_by_row(array: Array) -> Array:
        totals = gpu().cupy.ndarray((rows,), dtype)
        for index, row in enumerate(array.reshape(rows, length)):
            _reduce(operation, row, None, totals[index, ...])
        return totals

    return row_by_row


def _reduction_runner(request: Reduction, operation: str, rows: int, length: int) -> Runner:
    view = gpu().cupy.ndarray
    dtype = np.dtype(np.uint8) if request.a.dtype.kind == "b" else request.a.dtype
    result = request.new_result(request.result_dtypes[0])
    reduce_rows = _row_reducer(operation, dtype, rows, length)
    finish = finisher(request, result, length if request.operator.counts else 1)

    def run(a: Array, out: Array, where: None, companion: None) -> Array:
        totals = reduce_rows(view((rows * length,), dtype, a.data))
        return finish(view(result.shape, result.dtype, totals.data, result.strides), out)

    return run


def _plan_scan(request: Scan) -> Plan | Refusal:
    operation = _SCANS.get(request.operator.name)
    if operation is None:
        return Refusal(f"it has no {request.function}")
    if request.element_dtype.kind not in "iu":
        return Refusal("it scans only integers; its float scan gives other bits on each run")
    if request.length != request.a.size:
        return Refusal("it scans only a whole array")
    return Plan("device-wide scan, of a copy", partial(_scan_runner, request, operation))


def _scan_runner(request: Scan, operation: str) -> Runner:
    algorithms = cub.algorithms()
    code = getattr(algorithms, f"CUPY_CUB_{operation}")
    staged = packed(request.a.shape, request.element_dtype, request.device)
    new_staged, copy = gpu().allocator(staged), copier(request.a, staged)
    finish = finisher(request, packed(request.result_shape, staged.dtype, request.device))

    def run(a: Array, out: Array) -> Array:
        values = new_staged()
        copy(a, values)
        if algorithms.cub_scan(values.reshape(-1), code) is None:
            raise RuntimeError(f"CuPy's CUB refused {operation} of {staged}")
        return finish(values.reshape(request.result_shape), out)

    return run
