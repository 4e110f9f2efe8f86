"""Whatever stock CuPy does, quirks included."""

import importlib
from functools import partial
from typing import Any, ClassVar

from cupyx_accel._backends.base import UNNAMED, Backend, Plan, Planners, Refusal, Runner
from cupyx_accel._backends.default_matmul import plan_plain_matmul
from cupyx_accel._backends.user_kernels import plan_for_stock
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.matmul import MatmulRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._model.requests.user_kernel import UserKernelRequest
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.library_calls import calling_cupy
from cupyx_accel._runtime.stock import stock_cupy

_OPTIONS_OFFERED = ("b", "include_initial")
_WITHOUT_DTYPE = ("min", "max", "nanmin", "nanmax", "logsumexp")


def _plan(request: FormulaRequest, flags: dict[str, bool]) -> Plan | Refusal:
    """Plan CuPy's own call. Only `flags` that are set are passed, since a function may lack one."""
    function, dtype, axes = request.function, request.formula.requested_dtype, request.axes
    is_scipys = function == "logsumexp"
    module = "cupyx.scipy.special" if is_scipys else "cupy"
    if request.formula.operator is None:
        return Refusal(UNNAMED)
    if not (is_scipys or hasattr(gpu().cupy, function)):
        return Refusal(f"CuPy has no {function}")
    keywords: dict[str, Any] = {name: True for name, is_set in flags.items() if is_set}
    lacking = [option for option in request.options if option not in _OPTIONS_OFFERED]
    if function == "count_nonzero" and "keepdims" in keywords:
        lacking.append("keepdims")
    if dtype is not None and function in _WITHOUT_DTYPE:
        lacking.append("dtype")
    if request.out is not None and is_scipys:
        lacking.append("out")
    if lacking:
        return Refusal(f"CuPy's {function} has no {lacking[0]}=")
    keywords["axis"] = axes[0] if len(axes) == 1 else None if len(axes) == request.ndim else axes
    if dtype is not None:
        keywords["dtype"] = dtype
    return Plan(f"{module}.{function}", partial(_runner, module, request, keywords))


def _plan_reduction(request: ReduceRequest) -> Plan | Refusal:
    returns_sign = getattr(request.formula.operator, "returns_sign", False)
    return _plan(request, {"keepdims": request.keepdims, "return_sign": returns_sign})


def _plan_scan(request: ScanRequest) -> Plan | Refusal:
    return _plan(request, {"include_initial": request.include_initial})


def _runner(module_name: str, request: FormulaRequest, keywords: dict[str, Any]) -> Runner:
    module, cupy = importlib.import_module(module_name), gpu().cupy
    names = ["b"] * (len(request.inputs) - 1) + [scalar.name for scalar in request.scalars]

    def run(out: Array, a: Array, *others: Any) -> Any:
        given = dict(zip(names, others, strict=True))
        if "b" in given:
            a = cupy.broadcast_to(a, request.shape)
            if request.scalars:
                given["b"] = cupy.full((), given["b"], request.formula.element)
        if out is not None:
            given["out"] = out
        with stock_cupy():
            result = getattr(module, request.function)(a, **keywords, **given)
        if out is not None:
            return out
        return _in_c_order(result) if request.order == "C" else result

    assert request.device is not None
    return calling_cupy(run, request.device)


def _in_c_order(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_in_c_order, result))
    return result if result.flags.c_contiguous else result.copy()


class StockCupy(Backend):
    name = "default"
    takes_old_gpus = True
    planners: ClassVar[Planners] = {
        ReduceRequest: _plan_reduction,
        ScanRequest: _plan_scan,
        MatmulRequest: plan_plain_matmul,
        UserKernelRequest: plan_for_stock,
    }

    def probe(self) -> str:
        return f"CuPy {gpu().cupy.__version__}"
