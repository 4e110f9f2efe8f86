"""CuPy's ufuncs. They cannot be changed, so an equal one of a subclass takes each name."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from cupyx_accel._api.explain import MARK
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.operands import overlap
from cupyx_accel._dispatch.plans import request_of
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import ORIGINAL
from cupyx_accel._model.arrays import Overlap
from cupyx_accel._overrides.names import Replacement, forwarding_members
from cupyx_accel._overrides.routing import explain_undecided, switched_on
from cupyx_accel._overrides.ufunc_methods import overridden_methods
from cupyx_accel._runtime.gpu import gpu, is_device_array
from cupyx_accel._statements import roles, temporaries
from cupyx_accel._statements.launching import reason_against, tape_of
from cupyx_accel._statements.stores import apply_into
from cupyx_accel._statements.tapes import map_request
from cupyx_accel._statements.temporaries import (
    Temporary,
    apply,
    real,
    term_with_operands,
)
from cupyx_accel._statements.terms import Operation, ufunc_call

_CASTINGS = "no", "equiv", "safe", "same_kind", "unsafe"


def _bind(
    ufunc: Any,
    args: tuple[Any, ...],
    out: Any = None,
    dtype: Any = None,
    casting: Any = None,
    **others: Any,
) -> tuple[Operation, Any] | None:
    """Return the operation and `out`, unless the call is one for CuPy alone."""
    outs = (*args[ufunc.nin :], *(out if type(out) is tuple else [] if out is None else [out]))
    if (
        others
        or len(args) < ufunc.nin
        or (type(out) is tuple and not out)
        or len(outs) > (ufunc.nout == 1)
    ):
        return None
    out = outs[0] if outs else None
    if out is not None and type(out) is not gpu().cupy.ndarray:
        return None
    if casting is not None and not (type(casting) is str and casting in _CASTINGS):
        return None
    try:
        return ufunc_call(ufunc, None if dtype is None else np.dtype(dtype), casting), out
    except TypeError:
        return None


def _call(original: Any) -> Callable[..., Any]:
    plain, inputs, is_on = ufunc_call(original), original.nin, switched_on.is_set
    arrays = gpu().cupy.ndarray, Temporary

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and type(args[0]) not in arrays:
            return original(*args, **kwargs)
        result = NotImplemented
        if not is_on():
            pass
        elif not kwargs and len(args) == inputs:
            result = apply(plain, args)
        elif (bound := _bind(original, args, **kwargs)) is not None:
            (operation, out), given = bound, args[:inputs]
            result = apply(operation, given) if out is None else apply_into(operation, given, out)
        return original(*map(real, args), **kwargs) if result is NotImplemented else result

    return call


def _explain(original: Any, *args: Any, **kwargs: Any) -> Explanation:
    """Explain what would run this call outside a statement, once its kernel is ready."""
    name, reason = ufunc_call(original).name, "it has operands or options that only CuPy takes"
    if not any(map(is_device_array, args)):
        return explain_undecided(name, *args, **kwargs)
    if not switched_on.is_set():
        reason = "the overrides are off"
    elif not current_priority().takes_maps:
        reason = "it comes before native in the priority list"
    elif (bound := _bind(original, args, **kwargs)) is not None:
        (operation, out), given = bound, args[: original.nin]
        term, operands, _ = term_with_operands(operation, given)
        if term and term.has_array:
            tape, in_place = tape_of(term, operands), out is not None and overlap(out, given)
            form = current_priority(), map_request, name, tape, in_place is Overlap.SAME
            if not (reason := reason_against(key := (tape.bind(out, operands)[0], form))):
                return choose(request_of(key), current_priority()).explanation
    return Explanation(name, ORIGINAL, reason, {})


@functools.cache
def _twin(original: Any, module: str, name: str) -> Any:
    members = forwarding_members(original, f"{module}:{name}")
    members |= overridden_methods(name, original) if module == "cupy" else {}
    members |= {"__call__": staticmethod(_call(original)), "_stock": original}
    members[MARK] = staticmethod(functools.partial(_explain, original))
    # Fusion and cupyx.jit read these fields instead of calling the ufunc.
    return type("ufunc", (type(original),), members)(
        original.name, original.nin, original.nout, original._ops, original._preamble,
        original._loop_prep, original._doc, original._default_casting,
        out_ops=original._out_ops, scatter_op=original._scatter_op,
    )  # fmt: skip


def replacements(module: ModuleType) -> list[Replacement]:
    """Return a twin for each of the module's ufuncs. Aliases of one ufunc share a twin."""
    temporaries.prepare()
    kind, twins, found = gpu().cupy.ufunc, dict[Any, Any](), []
    for name, value in vars(module).items():
        if type(value) is kind:
            twin = twins.get(value) or twins.setdefault(value, _twin(value, module.__name__, name))
            found.append(Replacement(module, name, twin))
            if value.nout == 1:
                roles.assign(twin, roles.elementwise(value.nin), name * (module.__name__ == "cupy"))
    return found
