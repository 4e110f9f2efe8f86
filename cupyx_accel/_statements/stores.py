"""Elementwise operations into an existing array, which may overlap their operands."""

from collections.abc import Sequence
from typing import Any

from cupyx_accel._dispatch.operands import overlaps
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Array, Overlap
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements.launching import compute, tape_of
from cupyx_accel._statements.temporaries import (
    Temporary,
    hand_over,
    real,
    term_with_operands,
    warning_in_stock,
    with_costly_ones_stored,
)
from cupyx_accel._statements.terms import Left, Operation, loses_imaginary_part


def overlap_of(out: Array, operands: Sequence[Any]) -> Overlap:
    """Two blocks of CuPy's pool never overlap. Other memory may be an alias of anything."""
    ndarray, pooled, memory, found = type(out), gpu().pooled_memory, out.data.mem, Overlap.NONE
    for each in operands:
        if each is out:
            found = found or Overlap.SAME
        elif type(each) is ndarray:
            other = each.data.mem
            if other is memory or type(other) is not pooled or type(memory) is not pooled:
                found = max(found, *overlaps(out, [each]))
    return found


def apply_into(operation: Operation, given: Sequence[Any], out: Array) -> Any:
    """Write the result to a plain array and return that, or return NotImplemented."""
    term, operands, link = term_with_operands(operation, given)
    if term is Left.WITH_WARNING or (term and loses_imaginary_part(term.dtypes[0], out.dtype)):
        return warning_in_stock(operation, *given, out)
    if not term:
        return NotImplemented
    if link and (stored := with_costly_ones_stored(given, out.shape)):
        operands.clear()
        return apply_into(operation, stored, out)
    overlap = overlap_of(out, operands)
    if overlap and link and (tape := tape_of(term, operands)).rolls:
        rolled = (tape.arrays(operands)[k] for k, _ in tape.rolls)
        overlap = Overlap.PARTIAL if overlap_of(out, [*rolled]) else overlap
    if overlap is not Overlap.PARTIAL:
        if link:
            hand_over(given)
        return compute(term, operands, current_priority(), out, overlap is Overlap.SAME)
    # As in CuPy, the operands are what they were before the first write.
    operands.clear()
    if Temporary in map(type, given):
        return apply_into(operation, list(map(real, given)), out)
    overlapping = (overlap_of(out, [x]) is Overlap.PARTIAL for x in given)
    copies = [x.copy() if does else x for x, does in zip(given, overlapping, strict=True)]
    return apply_into(operation, copies, out)
