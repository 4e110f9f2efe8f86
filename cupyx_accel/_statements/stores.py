"""Elementwise operations into an existing array, which may overlap their operands."""

from collections.abc import Sequence
from typing import Any

from cupyx_accel._dispatch.operands import fingerprint, overlaps
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Array, Overlap
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements.launching import compute, tape_of
from cupyx_accel._statements.temporaries import (
    MAX_REPEATED_COST,
    Temporary,
    hand_over,
    real,
    term_with_operands,
    warning_in_stock,
    with_costly_ones_stored,
)
from cupyx_accel._statements.terms import Left, Operation, loses_imaginary_part

# Looking a member of an enum up would show in a small call.
_NONE, _SAME, _PARTIAL = Overlap


def overlap_of(out: Array, operands: Sequence[Any]) -> Overlap:
    """Return how `out` lies among the operands that are arrays."""
    cuda, ndarray, data, found = gpu(), type(out), out.data, _NONE
    for each in operands:
        if each is out:
            found = _SAME
        elif type(each) is not ndarray:
            pass
        elif (memory := each.data.mem) is data.mem:
            if cuda.may_share_bounds(each, out):
                if each.data.ptr != data.ptr or fingerprint(each) != fingerprint(out):
                    return _PARTIAL
                found = _SAME
        # Two blocks of CuPy's pool never overlap, but other memory may be an alias of anything.
        elif not type(memory) is type(data.mem) is cuda.pooled_memory:
            found = max(found, *overlaps(out, [each]))
        if found is _PARTIAL:
            break
    return found


def apply_into(operation: Operation, given: Sequence[Any], out: Array) -> Any:
    """Write the result to a plain array and return that, or return NotImplemented."""
    term, operands, link = term_with_operands(operation, given)
    if term is Left.WITH_WARNING or (term and loses_imaginary_part(term.dtypes[0], out.dtype)):
        return warning_in_stock(operation, *given, out)
    if not term:
        return NotImplemented
    if (
        link
        and term.cost > MAX_REPEATED_COST
        and (stored := with_costly_ones_stored(given, out.shape))
    ):
        operands.clear()
        return apply_into(operation, stored, out)
    overlap = overlap_of(out, operands)
    if overlap is _SAME and term.has_roll:
        tape = tape_of(term, operands)
        rolled = (tape.arrays(operands)[k] for k, _ in tape.rolls)
        overlap = _PARTIAL if overlap_of(out, [*rolled]) else overlap
    if overlap is not _PARTIAL:
        if link:
            hand_over(given)
        return compute(term, operands, current_priority(), out, overlap is _SAME)
    # As in CuPy, the operands are what they were before the first write.
    operands.clear()
    if Temporary in map(type, given):
        return apply_into(operation, list(map(real, given)), out)
    overlapping = (overlap_of(out, [x]) is _PARTIAL for x in given)
    copies = [x.copy() if does else x for x, does in zip(given, overlapping, strict=True)]
    return apply_into(operation, copies, out)
