"""Brings the reductions of `cupy.fuse` to our kernels. Importing this module imports CuPy.

`cupy.fuse` has two tracers. The first makes one `ReductionKernel`, which we can run. If it raises,
the second writes a kernel of its own, which we cannot. The first knows `cupy.sum(x)` but not
`x.sum()`, so we lend it the methods, and keep what it makes of them only if the second would have
computed the same.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any

import cupy
from cupy._core import _fusion_trace, fusion, new_fusion

from cupyx_accel._api.reduction_kernel import StockKernel
from cupyx_accel._dispatch.tally import count_left_to_original, timing_original
from cupyx_accel._overrides.kernels import adopted, check_kernel_class
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.patches import SeamError, require

_METHODS = ("sum", "prod", "min", "max", "all", "any")


def _method(name: str) -> Callable[..., Any]:
    # The first tracer would ignore `dtype`. So any argument but `axis` raises here, which sends the
    # function on to the second tracer.
    def method(array: Any, axis: Any = None) -> Any:
        fusion._thread_local.history.borrowed_method = True
        return getattr(cupy, name)(array, axis)

    return method


def _feeds_reduction(history: Any, arrays: set[Any]) -> bool:
    """Return whether all the arrays feed the reduction.

    A `ReductionKernel` broadcasts its inputs together even if some are unused.
    """
    needed = {history.premap_ret}
    for operation in reversed(history.op_list):
        inputs = len(operation.submodule.in_params)
        written = needed.intersection(operation.args[inputs:])
        if written:
            needed = (needed - written).union(operation.args[:inputs])
    return arrays <= needed


def _first_loops(history: Any) -> list[tuple[Any, ...]]:
    """Return the dtypes of each ufunc's loop in turn, and between them the reduction's result."""
    before, after = (
        [tuple(operation.dtypes) for operation in operations]
        for operations in (history.op_list, history.postmap_op_list)
    )
    return [*before, (history.postmap_param.dtype,), *after]


def _second_loops(function: Any, args: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    """Return `_first_loops` for the second tracer, which promotes Python's numbers differently."""
    state, tracer = fusion._thread_local, _fusion_trace.TraceImpl()
    first = state.history
    state.history, state.is_old_fusing, state.is_new_fusing = tracer, False, True
    try:
        tracer.trace(function, args)
    finally:
        state.history, state.is_old_fusing, state.is_new_fusing = first, True, False
    return [
        each.ops[0].compute_dtypes
        if hasattr(each, "ops")
        else tuple(result.dtype for result in each.out_params)
        for each in tracer.op_list
    ]


def _get_fusion(original: Callable[..., Any]) -> Callable[..., Any]:
    def get_fusion(history: Any, function: Any, args: tuple[Any, ...], name: str) -> Any:
        arrays: set[Any] = set()
        returned = []

        def watched(*variables: Any) -> Any:
            arrays.update(v._var for v in variables if isinstance(v, fusion._FusionVarArray))
            returned.append(function(*variables))
            return returned[0]

        name = re.sub(r"\W", "_", name, flags=re.ASCII)  # such as "<lambda>"; it goes into C
        kernel, keywords = original(history, watched, args, name)
        if not isinstance(kernel, StockKernel):
            return kernel, keywords
        ours = adopted(kernel)
        if not getattr(history, "borrowed_method", False):
            return ours, keywords

        is_plain = isinstance(returned[0], fusion._FusionVarScalar) and ours.nin == len(args)
        if not (is_plain and _feeds_reduction(history, arrays)):
            raise NotImplementedError("left to the second tracer")
        second = new_fusion.Fusion(function, name)
        if _first_loops(history) != _second_loops(function, args):
            return second, {}

        def call(*args: Any) -> Any:
            result = ours._attempt(args, keywords)
            return second(*args) if result is NotImplemented else result

        return call, {}

    return get_fusion


def _counted_call(original: Callable[..., Any]) -> Callable[..., Any]:
    def call(fused: Any, *args: Any, **kwargs: Any) -> Any:
        count_left_to_original(f"cupy.fuse({fused.name})", "CuPy's second tracer writes its kernel")
        with timing_original():
            return original(fused, *args, **kwargs)

    return call


def fusion_replacements() -> list[Replacement]:
    """Return our patches. As in stock, any other failure in a trace leads to the second tracer."""
    check_kernel_class()
    history = require(fusion, "_FusionHistory")
    names = list(inspect.signature(require(history, "get_fusion")).parameters)
    if names != ["self", "func", "args", "name"]:
        raise SeamError(f"get_fusion has the parameters {', '.join(names)}")
    require(fusion, "_FusionVarArray")
    require(new_fusion.Fusion(abs), "name")
    return [
        Replacement(history, "get_fusion", _get_fusion(history.get_fusion)),
        Replacement(new_fusion.Fusion, "__call__", _counted_call(new_fusion.Fusion.__call__)),
        *(Replacement(fusion._FusionVarArray, name, _method(name)) for name in _METHODS),
    ]
