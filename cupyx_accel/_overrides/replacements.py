"""Every name of CuPy that is overridden. NumPy's functions and ufuncs look these up per call."""

import functools
import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any, NamedTuple

from cupyx_accel._overrides import signatures
from cupyx_accel._overrides.routing import make_override
from cupyx_accel._overrides.signatures import Maker
from cupyx_accel._runtime.gpu import gpu

# The methods cumsum and cumprod are not here, since they call the functions of those names.
_METHODS: dict[Maker, tuple[str, ...]] = {
    signatures.total: ("sum", "prod"),
    signatures.extreme: ("min", "max"),
    signatures.peak_to_peak: ("ptp",),
    signatures.truth: ("any", "all"),
    signatures.mean: ("mean",),
    signatures.spread: ("var", "std"),
    signatures.position_method: ("argmin", "argmax"),
}
_FUNCTIONS: dict[Maker, tuple[str, ...]] = {
    signatures.total: ("sum", "prod", "nansum", "nanprod"),
    signatures.extreme: ("min", "max", "amin", "amax", "nanmin", "nanmax"),
    signatures.peak_to_peak: ("ptp",),
    signatures.truth: ("any", "all"),
    signatures.count: ("count_nonzero",),
    signatures.mean: ("mean", "nanmean"),
    signatures.spread: ("var", "std", "nanvar", "nanstd"),
    signatures.position: ("argmin", "argmax", "nanargmin", "nanargmax"),
    signatures.running: ("cumsum", "cumprod", "nancumsum", "nancumprod"),
    signatures.cumulative: ("cumulative_sum", "cumulative_prod"),
}
_SPECIAL_FUNCTIONS: dict[Maker, tuple[str, ...]] = {signatures.log_sum: ("logsumexp",)}
_ALIASES = {"amin": "min", "amax": "max"}

_UFUNCS = {
    "add": {"reduce": "sum", "accumulate": "cumsum"},
    "multiply": {"reduce": "prod", "accumulate": "cumprod"},
    "minimum": {"reduce": "min", "accumulate": "cummin"},
    "maximum": {"reduce": "max", "accumulate": "cummax"},
    "logaddexp": {"reduce": "logsumexp", "accumulate": "logcumsumexp"},
    "logical_and": {"reduce": "all"},
    "logical_or": {"reduce": "any"},
    "fmin": {"reduce": "nanmin"},
    "fmax": {"reduce": "nanmax"},
}


class Replacement(NamedTuple):
    owner: Any  # a module or a class
    name: str
    value: Any


def _functions(
    owner: Any, table: dict[Maker, tuple[str, ...]], module: str, prefix: str = ""
) -> Iterator[Replacement]:
    for maker, names in table.items():
        # CuPy 14.0 lacks cumulative_sum and cumulative_prod.
        for name in filter(functools.partial(hasattr, owner), names):
            function = _ALIASES.get(name, name)
            override = make_override(function, maker(function), getattr(owner, name))
            # Pickle finds a function by these, and must find this one.
            override.__module__, override.__qualname__ = module, prefix + name
            yield Replacement(owner, name, override)


def _ufunc(cupy: Any, name: str, methods: dict[str, str]) -> Replacement:
    """CuPy's ufuncs cannot be changed, so an equal one of a subclass takes the name."""
    original = getattr(cupy, name)
    members: dict[str, Any] = {
        "__call__": staticmethod(original),
        "__doc__": original.__doc__,
        "__reduce__": lambda self: (pkgutil.resolve_name, (f"cupy:{name}",)),
    }
    for method, function in methods.items():
        maker = signatures.ufunc_reduce if method == "reduce" else signatures.ufunc_accumulate
        in_stock = name in ("add", "multiply")
        members[method] = staticmethod(
            make_override(function, maker(function), getattr(original, method), in_stock)
        )
    # Fusion and cupyx.jit read these fields instead of calling the ufunc.
    twin = type("ufunc", (cupy.ufunc,), members)(
        original.name, original.nin, original.nout, original._ops, original._preamble,
        original._loop_prep, original._doc, original._default_casting,
        out_ops=original._out_ops, scatter_op=original._scatter_op,
    )  # fmt: skip
    return Replacement(cupy, name, twin)


def replacements() -> list[Replacement]:
    """Around whatever the names stand for now."""
    cupy, special = gpu().cupy, importlib.import_module("cupyx.scipy.special")
    return [
        *_functions(cupy.ndarray, _METHODS, "cupy", "ndarray."),
        *_functions(cupy, _FUNCTIONS, "cupy"),
        *_functions(special, _SPECIAL_FUNCTIONS, special.__name__),
        *(_ufunc(cupy, name, methods) for name, methods in _UFUNCS.items()),
    ]
