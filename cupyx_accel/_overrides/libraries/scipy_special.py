"""SciPy's `logsumexp`, `softmax` and `log_softmax`, which it composes from many kernels."""

import functools
from types import ModuleType
from typing import Any

from cupyx_accel._api.call import Binder, Call
from cupyx_accel._api.explain import MARK
from cupyx_accel._overrides import signatures
from cupyx_accel._overrides.compositions import COMPOSITIONS
from cupyx_accel._overrides.libraries.seams import Function, Router, argument_reader, rerouted
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.patches import require
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.routing import make_override
from cupyx_accel._runtime.gpu import is_device_array

# With real numbers, SciPy's dtypes and special values are those of cupyx's namesakes.
_BINDERS = {
    "logsumexp": signatures.log_sum("logsumexp"),
    "softmax": COMPOSITIONS["cupyx.scipy.special", "softmax"][0],
    "log_softmax": COMPOSITIONS["cupyx.scipy.special", "log_softmax"][0],
}


def _checked(bind: Binder, original: Function, array_namespace: Function) -> Binder:
    read = argument_reader(original, bind)

    def call(*args: Any, **kwargs: Any) -> Call:
        if (arguments := read(args, kwargs)) is None:
            raise QuirkError("it has an option that we do not know")
        a: Any = arguments.get("a", arguments.get("x"))
        if not array_namespace(a).__name__.endswith("cupy"):
            raise QuirkError("SciPy takes CuPy arrays only with SCIPY_ARRAY_API=1")
        if a.dtype.kind not in "iuf" or a.ndim == 0 or a.size == 0:
            raise QuirkError("SciPy has its own ways with all but arrays of real numbers")
        return bind(**arguments)

    return call


def _seam(name: str, module: ModuleType) -> list[Replacement]:
    def router_of(original: Function) -> Router:
        bind = _checked(_BINDERS[name], original, require(module, "array_namespace"))
        override = make_override(name, bind, original, is_composed=True)

        def route(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function:
            return override if any(map(is_device_array, (*args, *kwargs.values()))) else original

        vars(route)[MARK] = vars(override)[MARK]
        return route

    return rerouted(module, name, router_of)


SEAMS = {name: functools.partial(_seam, name) for name in _BINDERS}
