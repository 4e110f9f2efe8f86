"""Elementwise operations into an existing array, which may overlap their operands."""

from collections.abc import Sequence
from typing import Any

from cupyx_accel._dispatch.operands import overlap
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Array, Overlap
from cupyx_accel._model.dtypes import drops_imaginary_part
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
from cupyx_accel._statements.terms import Left, Operation


def apply_into(operation: Operation, given: Sequence[Any], out: Array) -> Any:
    """Write the result to a plain array and return that, or return NotImplemented."""
    term, operands, link = term_with_operands(operation, given)
    if term is Left.WITH_WARNING or (term and drops_imaginary_part(term.dtypes[0], out.dtype)):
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
    how = overlap(out, operands)
    if how is Overlap.SAME and term.has_roll:
        tape = tape_of(term, operands)
        rolled = (tape.arrays(operands)[k] for k, _ in tape.rolls)
        how = Overlap.PARTIAL if overlap(out, rolled) else how
    if how is not Overlap.PARTIAL:
        if link:
            hand_over(given)
        return compute(term, operands, current_priority(), out, how is Overlap.SAME)
    # As in CuPy, the operands are what they were before the first write.
    operands.clear()
    if Temporary in map(type, given):
        return apply_into(operation, list(map(real, given)), out)
    overlapping = (overlap(out, [x]) is Overlap.PARTIAL for x in given)
    copies = [x.copy() if does else x for x, does in zip(given, overlapping, strict=True)]
    return apply_into(operation, copies, out)
