"""Every name of CuPy that is overridden. NumPy's functions and ufuncs look these up per call."""

import importlib
from functools import partial
from typing import Any

from cupyx_accel._ops.registry import UFUNC_METHODS
from cupyx_accel._overrides import groups, order, reduceat, signatures
from cupyx_accel._overrides.compositions import COMPOSITIONS
from cupyx_accel._overrides.names import (
    Replacement,
    forwarding_members,
    picklable,
    under_every_name,
)
from cupyx_accel._overrides.patches import Seams, require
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
    signatures.extreme: ("min", "max", "nanmin", "nanmax"),
    signatures.peak_to_peak: ("ptp",),
    signatures.truth: ("any", "all"),
    signatures.count: ("count_nonzero",),
    signatures.mean: ("mean", "nanmean"),
    signatures.spread: ("var", "std", "nanvar", "nanstd"),
    signatures.position: ("argmin", "argmax", "nanargmin", "nanargmax"),
    signatures.running: ("cumsum", "cumprod", "nancumsum", "nancumprod"),
}
# CuPy 14.0 lacks them.
_NEWER_FUNCTIONS = "cumulative_sum", "cumulative_prod"
_COMPOSITIONS = COMPOSITIONS | groups.COMPOSITIONS


def _method(maker: Maker, name: str, cupy: Any) -> list[Replacement]:
    override = make_override(name, maker(name), require(cupy.ndarray, name))
    # Only a plain function binds to its array at no cost. Pickle finds one by these.
    override.__module__, override.__qualname__ = "cupy", f"ndarray.{name}"
    return [Replacement(cupy.ndarray, name, override)]


def _function(maker: Maker, name: str, module: Any) -> list[Replacement]:
    override = make_override(name, maker(name), require(module, name))
    return under_every_name(module, name, picklable(override, f"{module.__name__}:{name}"))


def function_seams(table: dict[Maker, tuple[str, ...]]) -> Seams:
    return {name: partial(_function, maker, name) for maker in table for name in table[maker]}


def _composition(module_name: str, name: str, _: Any) -> list[Replacement]:
    module, (bind, run) = importlib.import_module(module_name), _COMPOSITIONS[module_name, name]
    override = make_override(name, bind, require(module, name), is_composed=True, run=run)
    return under_every_name(module, name, picklable(override, f"{module_name}:{name}"))


def composition_seams(module_name: str, prefix: str = "") -> Seams:
    names = (name for owner, name in _COMPOSITIONS if owner == module_name)
    return {prefix + name: partial(_composition, module_name, name) for name in names}


def _ufunc(name: str, cupy: Any) -> list[Replacement]:
    """CuPy's ufuncs cannot be changed, so an equal one of a subclass takes the name."""
    original, methods = require(cupy, name), UFUNC_METHODS[name]
    members = forwarding_members(original, f"cupy:{name}")
    for method, function in methods.items():
        maker = signatures.ufunc_reduce if method == "reduce" else signatures.ufunc_accumulate
        in_stock = name in ("add", "multiply")
        override = make_override(function, maker(function), getattr(original, method), in_stock)
        members[method] = picklable(override, f"cupy:{name}.{method}")
    if name in reduceat.UFUNCS:
        bind = reduceat.bind_reduceat(name, methods["reduce"])
        in_stock = name == "add"
        override = make_override(
            "reduceat", bind, original.reduceat, in_stock, in_stock, reduceat.run_reduceat
        )
        members["reduceat"] = picklable(override, f"cupy:{name}.reduceat")
    # Fusion and cupyx.jit read these fields instead of calling the ufunc.
    twin = type("ufunc", (cupy.ufunc,), members)(
        original.name, original.nin, original.nout, original._ops, original._preamble,
        original._loop_prep, original._doc, original._default_casting,
        out_ops=original._out_ops, scatter_op=original._scatter_op,
    )  # fmt: skip
    return under_every_name(cupy, name, twin)


# These three import modules that use CuPy's private names, and so may fail to load.
def _reduction_kernel(cupy: Any) -> list[Replacement]:
    from cupyx_accel._overrides.kernels import ReductionKernel, check_kernel_class

    check_kernel_class()
    return [Replacement(cupy, "ReductionKernel", ReductionKernel)]


def _convolution(cupy: Any) -> list[Replacement]:
    from cupyx_accel._overrides.kernels import adopted, check_kernel_class

    check_kernel_class()
    kernel = require(cupy, "_math.misc._dot_kernel")
    return [Replacement(cupy._math.misc, "_dot_kernel", adopted(kernel))]


def _fusion(cupy: Any) -> list[Replacement]:
    from cupyx_accel._overrides.fusion import fusion_replacements

    return fusion_replacements()


def cupy_seams() -> Seams:
    """Each goes around whatever its name stands for when it is applied."""
    newer = tuple(name for name in _NEWER_FUNCTIONS if hasattr(gpu().cupy, name))
    methods = ((maker, name) for maker, names in _METHODS.items() for name in names)
    return {
        **{f"ndarray.{name}": partial(_method, maker, name) for maker, name in methods},
        "ReductionKernel": _reduction_kernel,
        "convolve": _convolution,
        "fuse": _fusion,
        **function_seams(_FUNCTIONS | {signatures.cumulative: newer}),
        **composition_seams("cupy"),
        **composition_seams("cupy.linalg", "linalg."),
        **order.SEAMS,
        **{name: partial(_ufunc, name) for name in UFUNC_METHODS},
    }
