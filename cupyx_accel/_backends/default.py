"""Whatever stock CuPy does, quirks included."""

import importlib
from functools import partial
from typing import Any

from cupyx_accel._backends.base import Backend, Plan, Refusal, Runner
from cupyx_accel._backends.default_products import plan_plain_product
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.operators import SIGNED_LOGSUMEXP
from cupyx_accel._model.products import Product
from cupyx_accel._model.requests import Reduction, Scan
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy

_OPTIONS_OFFERED = ("b", "include_initial")


class StockCupy(Backend):
    name = "default"
    serves = (Reduction, Scan, Product)

    def probe(self) -> str:
        return f"CuPy {gpu().cupy.__version__}"

    def plan(self, request: Reduction | Scan | Product) -> Plan | Refusal:
        if isinstance(request, Product):
            return plan_plain_product(request)
        is_scipys = request.function == "logsumexp"
        module = "cupyx.scipy.special" if is_scipys else "cupy"
        if not is_scipys and not hasattr(gpu().cupy, request.function):
            return Refusal(f"CuPy has no {request.function}")
        lacking = [option for option in request.options if option not in _OPTIONS_OFFERED]
        if request.function == "count_nonzero" and getattr(request, "keepdims", False):
            lacking.append("keepdims")
        if request.requested_dtype is not None and (is_scipys or not request.operator.has_identity):
            lacking.append("dtype")
        if request.out is not None and is_scipys:
            lacking.append("out")
        if lacking:
            return Refusal(f"CuPy's {request.function} has no {lacking[0]}=")
        return Plan(f"{module}.{request.function}", partial(_runner, module, request))


def _keywords(request: Reduction | Scan) -> dict[str, Any]:
    """Only those that differ from their defaults, since not every function has them all."""
    axes = request.axes
    axis = axes[0] if len(axes) == 1 else None if len(axes) == request.a.ndim else axes
    keywords: dict[str, Any] = {"axis": axis}
    if request.requested_dtype is not None:
        keywords["dtype"] = request.requested_dtype
    if isinstance(request, Scan):
        flags: dict[str, Any] = {"include_initial": request.include_initial}
    else:
        flags = {"keepdims": request.keepdims, "ddof": request.ddof}
        flags["return_sign"] = request.operator.name == SIGNED_LOGSUMEXP.name
    return keywords | {name: value for name, value in flags.items() if value}


def _runner(module_name: str, request: Reduction | Scan) -> Runner:
    module, keywords = importlib.import_module(module_name), _keywords(request)
    weights = getattr(request, "companion", None)

    def run(a: Array, out: Array, where: None = None, companion: Array = None) -> Any:
        arrays = {} if out is None else {"out": out}
        if weights is not None:
            constant = companion is None
            arrays["b"] = (
                gpu().cupy.full((), weights, request.element_dtype) if constant else companion
            )
        with stock_cupy():
            result = getattr(module, request.function)(a, **keywords, **arrays)
        return result if out is None else out

    return run
