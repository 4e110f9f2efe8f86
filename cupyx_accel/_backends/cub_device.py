"""CUB's device-wide and segmented algorithms, as compiled into CuPy."""

import math
from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from cupyx_accel._backends.base import UNNAMED, Backend, Plan, Planners, Refusal, Runner
from cupyx_accel._backends.kernel_plans import copier, finisher
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.layout import count, reduce_layout
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._runtime import cub
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.library_calls import calling_cupy

# CuPy passes sizes to CUB as int.
_MAX_ELEMENTS = 2**31 - 1

_REDUCTIONS = {"sum": "SUM", "mean": "SUM", "prod": "PROD", "min": "MIN", "max": "MAX"}
_REDUCTIONS |= {"argmin": "ARGMIN", "argmax": "ARGMAX"}
_BOOL_REDUCTIONS = {"any": "MAX", "max": "MAX", "all": "MIN", "min": "MIN"}
_SCANS = {"sum": "CUMSUM", "prod": "CUMPROD"}

# One block adds up a whole segment, each thread in a single chain. Sums longer than these would
# drift, so they are done in stages. The key is the size of a real element.
_MAX_SEGMENT = {4: 2**15, 8: 2**21}
_MIN_STAGE = 64


def _refusal(request: FormulaRequest) -> Refusal | None:
    operator = request.formula.operator
    if operator is None:
        return Refusal(UNNAMED)
    if request.options:
        return Refusal(f"it has no {request.options[0]}=")
    if operator.skips_nan:
        return Refusal("it cannot skip NaN")
    if not 0 < request.a.size <= _MAX_ELEMENTS:
        return Refusal("it takes from 1 to 2^31 - 1 elements")
    return None


def _plan_reduction(request: ReduceRequest) -> Plan | Refusal:
    if refusal := _refusal(request):
        return refusal
    dtype, operator = request.a.dtype, request.formula.operator
    assert operator is not None
    operation = (_BOOL_REDUCTIONS if dtype.kind == "b" else _REDUCTIONS).get(operator.name)
    if operation is None or dtypes.is_bfloat16(dtype):
        return Refusal(f"it has no {request.function} of {dtype}")
    if request.formula.element != dtype:
        return Refusal(f"it cannot cast {dtype} to {request.formula.element}")
    if dtypes.is_inexact(dtype) and operation == "PROD":
        return Refusal("a partial product could overflow where the result does not")
    if dtypes.is_half(dtype) and operation == "SUM":
        return Refusal("it would accumulate in float16")
    if operator.averages and not dtypes.is_inexact(dtype):
        return Refusal("it has no mean in an integer dtype")
    if operator.yields_index and dtypes.is_inexact(dtype):
        return Refusal("it does not pick the first of several NaNs")

    _, origin, kept, reduced = reduce_layout(request, request.new_results())
    rows, length = count(kept), count(reduced)
    if (
        any(origin)
        or [axis.strides[0] for axis in reduced] not in ([], [1])
        or [axis.strides[:2] for axis in kept] not in ([], [(length, 1)])
    ):
        return Refusal("it needs a contiguous array, reduced along its fastest axes")
    if operator.yields_index and (kept or any(axis.strides[-1] != 1 for axis in reduced)):
        return Refusal("it finds an index only over the whole of a C-contiguous array")
    divisor = length if operator.averages else 1
    strategy = "device-wide reduction" if rows == 1 else f"{rows} segments of {length}"
    return Plan(strategy, partial(_reduction_runner, request, operation, rows, length, divisor))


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
    """Return a function that reduces `rows * length` contiguous elements to `rows` results."""
    if rows == 1:
        return lambda array: _reduce(operation, array.reshape(-1), None)
    drifts = operation == "SUM" and dtypes.is_inexact(dtype)
    longest = _MAX_SEGMENT[dtypes.real_part(dtype).itemsize] if drifts else length
    if length <= longest:
        return lambda array: _reduce(operation, array.reshape(rows, length), 1)

    stage = math.gcd(length, longest)
    if stage < _MIN_STAGE:
        factors = (n for n in range(_MIN_STAGE, math.isqrt(length) + 1) if length % n == 0)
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


def _reduction_runner(
    request: ReduceRequest, operation: str, rows: int, length: int, divisor: int
) -> Runner:
    view = gpu().cupy.ndarray
    dtype = np.dtype(np.uint8) if request.a.dtype.kind == "b" else request.a.dtype
    (result,) = request.new_results()
    reduce_rows = _row_reducer(operation, dtype, rows, length)
    finish = finisher(request, result, divisor)

    def run(out: Array, a: Array) -> Array:
        totals = reduce_rows(view((rows * length,), dtype, a.data))
        return finish(out, view(result.shape, result.dtype, totals.data, result.strides))

    assert request.device is not None
    return calling_cupy(run, request.device)


def _plan_scan(request: ScanRequest) -> Plan | Refusal:
    if refusal := _refusal(request):
        return refusal
    operation = _SCANS.get(request.reducer.name)
    if operation is None:
        return Refusal(f"it has no {request.function}")
    if request.formula.element.kind not in "iu":
        return Refusal("it scans only integers; its float scan gives other bits on each run")
    if request.length != request.a.size:
        return Refusal("it scans only a whole array")
    return Plan("device-wide scan, of a copy", partial(_scan_runner, request, operation))


def _scan_runner(request: ScanRequest, operation: str) -> Runner:
    algorithms = cub.algorithms()
    code = getattr(algorithms, f"CUPY_CUB_{operation}")
    staged = packed(request.a.shape, request.formula.element, request.device)
    new_staged, copy = gpu().allocator(staged), copier(request.a, staged)
    finish = finisher(request, packed(request.result_shape, staged.dtype, request.device))

    def run(out: Array, a: Array) -> Array:
        values = new_staged()
        copy(a, values)
        if algorithms.cub_scan(values.reshape(-1), code) is None:
            raise RuntimeError(f"CuPy's CUB refused {operation} of {staged}")
        return finish(out, values.reshape(request.result_shape))

    assert request.device is not None
    return calling_cupy(run, request.device)


class CubDevice(Backend):
    name = "cub_device"
    planners: ClassVar[Planners] = {ReduceRequest: _plan_reduction, ScanRequest: _plan_scan}

    def probe(self) -> str:
        gpu()  # reports a missing CuPy first
        return f"CUB {cub.version()}"
