"""Reductions and scans of a temporary. They wait for their kernel, since its bits are our own."""

from collections.abc import Sequence
from typing import Any

from cupyx_accel._api.call import Binder
from cupyx_accel._dispatch.plans import find_runner, make_runner, runners
from cupyx_accel._fuse.values import derived
from cupyx_accel._model import dtypes
from cupyx_accel._model.errors import CompileError, DeclinedError, UnavailableError
from cupyx_accel._statements.launching import tape_of
from cupyx_accel._statements.tapes import fed_request
from cupyx_accel._statements.temporaries import Temporary
from cupyx_accel._statements.terms import hollow


def _declined(*operands: Any) -> Any:
    return NotImplemented


def _must_be_stored(source: Temporary, function: str) -> bool:
    term, dtype = source.term, source.dtype
    # A kernel with CuPy's loops flushes subnormals, which the squares of small deviations are.
    has_single_range = dtype.char in "fF" or dtypes.is_bfloat16(dtype)
    if function.endswith(("var", "std")) and has_single_range:
        return True
    # The result's order may depend on that of a cast, which follows its operand.
    may_be_fortran = term.operation.order != "C" and not source.operands[0]._c_contiguous
    return term.has_roll or 0 in source.shape or (may_be_fortran and len(source.shape) > 2)


def feed(bind: Binder, source: Temporary, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Return the result, or NotImplemented if the temporary must be computed first."""
    # The form of a call depends on the dtype and rank of its input, but not on the extents.
    key, out, (_, _, *scalars) = bind(
        derived(hollow, source.dtype, len(source.shape)), *args, **kwargs
    )
    (_, *others), (priority, *form) = key
    if out is not None or any(others) or _must_be_stored(source, form[1]):
        return NotImplemented
    tape = tape_of(source.term, source.operands)
    shapes, arguments = tape.bind(None, source.operands)
    key = shapes, (priority, fed_request, form[1], tape, (*form,), (*others,))
    if (runner := find_runner(key)) is None:
        try:
            runner = make_runner(key)
        # CuPy's headers may be missing, and the preambles of two ufuncs may clash.
        except (CompileError, DeclinedError, UnavailableError):
            runner = runners.remember(key, _declined)
    return runner(*arguments, *scalars)
