"""The overrides of the ufuncs' `reduce`, `accumulate` and `reduceat`."""

from typing import Any

from cupyx_accel._ops.registry import UFUNC_METHODS
from cupyx_accel._overrides import reduceat, signatures
from cupyx_accel._overrides.names import picklable
from cupyx_accel._overrides.routing import make_override


def overridden_methods(name: str, original: Any) -> dict[str, Any]:
    """Return the overrides for the methods of CuPy's ufunc with this name."""
    methods, members = UFUNC_METHODS.get(name, {}), {}
    for method, function in methods.items():
        maker = signatures.ufunc_reduce if method == "reduce" else signatures.ufunc_accumulate
        in_stock = name in ("add", "multiply")
        members[method] = make_override(
            function, maker(function), getattr(original, method), in_stock
        )
    if name in reduceat.UFUNCS:
        bind, in_stock = reduceat.bind_reduceat(name, methods["reduce"]), name == "add"
        members["reduceat"] = make_override(
            "reduceat", bind, original.reduceat, in_stock, in_stock, reduceat.run_reduceat
        )
    return {method: picklable(each, f"cupy:{name}.{method}") for method, each in members.items()}
