"""SciPy's `logsumexp`, `softmax` and `log_softmax`, which it composes from many kernels."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from cupyx_accel._api.call import Binder, Call
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides import signatures
from cupyx_accel._overrides.compositions import COMPOSITIONS
from cupyx_accel._overrides.libraries.seams import in_place, require
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.routing import make_override

# With real numbers, SciPy's dtypes and special values are those of cupyx's namesakes.
_BINDERS = {
    "logsumexp": signatures.log_sum("logsumexp"),
    "softmax": COMPOSITIONS["cupyx.scipy.special", "softmax"][0],
    "log_softmax": COMPOSITIONS["cupyx.scipy.special", "log_softmax"][0],
}


def _checked(bind: Binder, array_namespace: Callable[[Array], ModuleType]) -> Binder:
    def call(*args: Any, **kwargs: Any) -> Call:
        a: Any = args[0] if args else kwargs.get("a", kwargs.get("x"))
        if not array_namespace(a).__name__.endswith("cupy"):
            raise QuirkError("SciPy takes CuPy arrays only with SCIPY_ARRAY_API=1")
        if a.dtype.kind not in "iuf" or a.ndim == 0 or a.size == 0:
            raise QuirkError("SciPy has its own ways with all but arrays of real numbers")
        return bind(*args, **kwargs)

    return call


def patch(module: ModuleType) -> list[Replacement]:
    array_namespace, found = require(module, "array_namespace"), []
    for name, bind in _BINDERS.items():
        checked = _checked(bind, array_namespace)
        override_of = functools.partial(make_override, name, checked, is_composed=True)
        found += in_place(module, name, bind, override_of)
    return found
