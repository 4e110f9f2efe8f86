"""Every name of CuPy that is overridden. NumPy's functions and ufuncs look these up per call."""

import functools
import importlib
from functools import partial
from typing import Any

from cupyx_accel._api.explain import MARK
from cupyx_accel._overrides import contractions, elementwise, groups, order, selection, signatures
from cupyx_accel._overrides.compositions import COMPOSITIONS
from cupyx_accel._overrides.names import (
    Replacement,
    as_method,
    picklable,
    under_every_name,
)
from cupyx_accel._overrides.patches import Seams, require
from cupyx_accel._overrides.routing import make_override, mark_of
from cupyx_accel._overrides.signatures import Maker
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements import roles
from cupyx_accel._statements.temporaries import Temporary

_METHODS: dict[Maker, tuple[str, ...]] = {
    signatures.total: ("sum", "prod"),
    signatures.extreme: ("min", "max"),
    signatures.peak_to_peak: ("ptp",),
    signatures.truth: ("any", "all"),
    signatures.mean: ("mean",),
    signatures.spread: ("var", "std"),
    signatures.position_method: ("argmin", "argmax"),
    signatures.running: ("cumsum", "cumprod"),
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
# CuPy 14.0 lacks these functions.
_NEWER_FUNCTIONS = "cumulative_sum", "cumulative_prod"
# CuPy's own functions that hand their work to an override under another name.
_CALLERS = (
    "concatenate", "stack", "hstack", "vstack", "dstack", "column_stack", "append", "copy",
    "copyto", "astype", "ascontiguousarray", "diff", "dot", "matmul", "trace", "convolve",
    "correlate", "unique_all", "unique_counts", "unique_inverse", "unique_values",
)  # fmt: skip
_COMPOSITIONS = COMPOSITIONS | groups.COMPOSITIONS


@functools.cache
def _override(maker: Maker, name: str, original: Any, path: str | None = None) -> Any:
    """Make the override only once, so that what has been learnt about it outlasts `uninstall`."""
    override = make_override(name, maker(name), original)
    return override if path is None else picklable(override, path)


def _method(maker: Maker, name: str, cupy: Any) -> list[Replacement]:
    override = _override(maker, name, require(cupy.ndarray, name))
    roles.assign(override, roles.REDUCTION)
    setattr(Temporary, name, override)
    return [as_method(cupy, name, override)]


def _function(maker: Maker, name: str, module: Any) -> list[Replacement]:
    override = _override(maker, name, require(module, name), f"{module.__name__}:{name}")
    aliases = under_every_name(module, name, override)
    for each in aliases:
        roles.assign(override, roles.REDUCTION, each.name)
    return aliases


def function_seams(table: dict[Maker, tuple[str, ...]]) -> Seams:
    return {name: partial(_function, maker, name) for maker in table for name in table[maker]}


@functools.cache
def _composed_override(module_name: str, name: str, original: Any) -> Any:
    bind, run = _COMPOSITIONS[module_name, name]
    override = make_override(name, bind, original, is_composed=True, run=run)
    return picklable(override, f"{module_name}:{name}")


def _composition(module_name: str, name: str, _: Any) -> list[Replacement]:
    module = importlib.import_module(module_name)
    override = _composed_override(module_name, name, require(module, name))
    if (module_name, name) == ("cupy.linalg", "norm"):
        roles.assign(override, roles.REDUCTION, "linalg.norm")
    return under_every_name(module, name, override)


def composition_seams(module_name: str, prefix: str = "") -> Seams:
    names = (name for owner, name in _COMPOSITIONS if owner == module_name)
    return {prefix + name: partial(_composition, module_name, name) for name in names}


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


def _callers(cupy: Any) -> list[Replacement]:
    found = (getattr(cupy, name) for name in _CALLERS if hasattr(cupy, name))
    return [Replacement(each, MARK, mark_of(each)) for each in found]


def _statements(cupy: Any) -> list[Replacement]:
    roles.assign_stock(cupy)
    return []


def cupy_seams() -> Seams:
    """Return CuPy's seams. Each wraps whatever its name stands for at the time it is applied."""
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
        **elementwise.SEAMS,
        **selection.SEAMS,
        **contractions.SEAMS,
        "explain": _callers,
        "statements": _statements,
    }
