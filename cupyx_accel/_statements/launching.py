"""Running a term: in our kernel if that is ready, and else one operation at a time in CuPy."""

import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._backends.runners import Key
from cupyx_accel._dispatch import tally
from cupyx_accel._dispatch.plans import find_runner, make_runner, request_of, runners
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._fuse.values import derived, memo
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._runtime import background
from cupyx_accel._statements.tapes import Tape, map_request
from cupyx_accel._statements.terms import Term

# From this size, a call is planned at once. Smaller ones share an allowance of time for planning,
# so that a program of ever new small calls is not slowed. All times are in seconds.
MIN_PLANNED_SIZE = 2**20
_FIRST_ALLOWANCE = 20e-3
# It grows by this much for each small call that it turns away, and for each launch saved.
_ALLOWANCE_FOR_CALL, _ALLOWANCE_FOR_LAUNCH = 0.4e-6, 5e-6
# Binding a known plan to new extents takes less than this, and repays itself.
_FREE_SECONDS = 30e-6

_ADDRESS_MASK = MAX_ALIGNMENT - 1
_allowance = _FIRST_ALLOWANCE


def _declining(function: str, reason: str) -> Runner:
    def decline(*operands: Any) -> Any:
        tally.count_left_to_original(function, reason)
        return NotImplemented

    return decline


def reason_against(key: Key) -> str:
    """Tells arguments that we do not take from a failure later on, which must not be hidden."""
    try:
        request_of(key)
    except (TypeError, ValueError) as error:
        return str(error)
    return ""


def _planned(key: Key, function: str) -> Runner:
    try:
        return make_runner(key)
    except DeclinedError as error:
        reason = " ".join(str(error).split())
    except (TypeError, ValueError):
        if not (reason := reason_against(key)):
            raise
    return runners.remember(key, _declining(function, reason))


def runner_after_miss(key: Key, function: str, arrays: Sequence[Array], launches: int) -> Runner:
    """Return the runner for a key that is not known. It may give NotImplemented."""
    global _allowance
    if background.waits or max([each.size for each in arrays]) >= MIN_PLANNED_SIZE:
        return _planned(key, function)
    _allowance = min(_allowance + _ALLOWANCE_FOR_LAUNCH * (launches - 1), _FIRST_ALLOWANCE)
    if _allowance < 0:
        _allowance += _ALLOWANCE_FOR_CALL
        return _declining(function, "too small or rare so far to repay planning")
    start = time.perf_counter()
    runner = _planned(key, function)
    _allowance -= max(time.perf_counter() - start - _FREE_SECONDS, 0)
    return runner


def tape_of(term: Term, operands: Sequence[Any]) -> Tape:
    tape: Tape = memo.get(key := (Tape, term, ())) or derived(*key)
    if term.operations > 1:
        places = [id(operands[place]) for place in tape.unrolled]
        if len({*places}) < len(places):
            return derived(_tape_with_repeats, tape, *map(places.index, places))  # type: ignore[no-any-return]
    return tape


def _tape_with_repeats(tape: Tape, *firsts: int) -> Tape:
    repeats = list(range(tape.term.leaves))
    for place, first in zip(tape.unrolled, firsts, strict=True):
        repeats[place] = tape.unrolled[first]
    return Tape(tape.term, tuple(repeats))


def key_of(
    tape: Tape, operands: Sequence[Any], priority: Priority, out: Array, in_place: bool
) -> tuple[Key, tuple[Array, ...]]:
    """Return the key of a map, and its arrays."""
    arrays = tape.arrays(operands)
    shapes: tuple[Any, ...] = (None,) if out is None else ()
    # These are the arrays' fingerprints; a call for each would show in a small operation.
    for each in arrays if out is None else (out, *arrays):
        data = each.data
        shapes += (
            (each.shape, each.strides, each.dtype, data.ptr & _ADDRESS_MASK, data.device_id),
        )
    if tape.rolls:
        shapes += tape.distances(operands)
    return (shapes, (priority, map_request, tape.name, tape, in_place)), arrays


def compute(
    term: Term,
    operands: Sequence[Any],
    priority: Priority,
    out: Array = None,
    in_place: bool = False,
    tape: Tape | None = None,
) -> Any:
    """Return the term's result, or a tuple of several. Only with `in_place` may `out` overlap."""
    tape = tape or tape_of(term, operands)
    key, arrays = key_of(tape, operands, priority, out, in_place)
    runner = find_runner(key) or runner_after_miss(
        key, tape.name, arrays if out is None else [out], term.operations
    )
    result = runner(out, *arrays, *tape.numbers(operands))
    if result is NotImplemented:
        with tally.timing_original():
            return replay(term, iter(operands), out)
    return result


def replay(term: Term, leaves: Iterator[Any], out: Array = None) -> Any:
    """Run the operations in stock CuPy, which raises its own errors."""
    operation = term.operation
    given = [replay(each, leaves) if type(each) is Term else next(leaves) for each in term.operands]
    given += itertools.islice(leaves, len(operation.rolled))
    if out is None and term.operations > 1 and operation.result is None:
        out = _spare_array(term, given)
    return operation.stock(*given) if out is None else operation.stock(*given, out)


def _spare_array(term: Term, given: list[Any]) -> Array | None:
    """Return an operand of our own making that the result fits.

    Using it makes up for the statement's later operands, which in stock would not exist yet.
    """
    shapes = {getattr(each, "shape", ()) for each in given} - {()}
    for inner, array in zip(term.operands, given, strict=True):
        is_own = type(inner) is Term and inner.dtypes == term.dtypes and array.flags.c_contiguous
        if is_own and all(_fits_within(shape, array.shape) for shape in shapes):
            return array
    return None


def _fits_within(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(whole), strict=False)
    return len(shape) <= len(whole) and all(own in (1, wanted) for own, wanted in pairs)
