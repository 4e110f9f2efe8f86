"""Running a term: in our kernel if that is ready, and else one operation at a time in CuPy."""

import math
import operator
import time
from collections.abc import Sequence
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._backends.runners import Key
from cupyx_accel._dispatch import tally
from cupyx_accel._dispatch.plans import find_runner, make_runner, request_of, runners
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._model.arrays import Array, broadcasts_to
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._runtime import background
from cupyx_accel._statements.tapes import Tape, map_request
from cupyx_accel._statements.terms import Term

# From this size on, a call is planned at once. Planning smaller calls may take only a share of the
# program's time, so that a program whose small calls are always new is not held up. Unused time is
# saved up.
MIN_PLANNED_SIZE = 2**20
_PLANNING_SHARE, _MAX_SAVED_SECONDS = 0.25, 1.0
# Binding a known plan to new extents takes less than this, and repays itself.
_FREE_SECONDS = 50e-6

_address = operator.attrgetter("data.ptr")
_view = operator.attrgetter("data.ptr", "shape", "strides", "dtype")

# No small call is planned before this time.
_next_planning = -math.inf


def _declining(key: Key, reason: str) -> Runner:
    _, (_, _, function, *_) = key

    def decline(*operands: Any) -> Any:
        tally.count_left_to_original(function, reason)
        return NotImplemented

    return decline


def reason_against(key: Key) -> str:
    """Return why we reject the key's arguments, or "". A later failure must not be hidden."""
    try:
        request_of(key)
    except (TypeError, ValueError) as error:
        return str(error)
    return ""


def planned_runner(key: Key) -> Runner:
    """Return a runner, which gives NotImplemented if we do not take such a call."""
    try:
        return make_runner(key)
    except DeclinedError as error:
        reason = " ".join(str(error).split())
    except (TypeError, ValueError):
        if not (reason := reason_against(key)):
            raise
    return runners.remember(key, _declining(key, reason))


def is_worth_copying(target: Array) -> bool:
    """Return whether to use our store or fill. For a small array, CuPy's takes less host time."""
    return bool(target.size >= MIN_PLANNED_SIZE or background.waits)


def _is_small(key: Key) -> bool:
    shapes, _ = key
    return all(math.prod(each[0]) < MIN_PLANNED_SIZE for each in shapes if type(each) is tuple)


def runner_after_miss(key: Key) -> Runner:
    """Return the runner for a key that is not known. It may give NotImplemented."""
    global _next_planning
    start = time.perf_counter()
    if start < _next_planning and not background.waits and _is_small(key):
        return _declining(key, "too small or rare so far to repay planning")
    runner = planned_runner(key)
    if (taken := time.perf_counter() - start) > _FREE_SECONDS and _is_small(key):
        _next_planning = max(_next_planning, start - _MAX_SAVED_SECONDS) + taken / _PLANNING_SHARE
    return runner


def tape_of(term: Term, operands: Sequence[Any]) -> Tape:
    tapes: dict[tuple[int, ...], Tape] = term.tapes
    tape = tapes.get(()) or tapes.setdefault((), Tape(term, ()))
    if term.operations == 1 or len(tape.unrolled) < 2:
        return tape
    arrays = tape.pick_unrolled(operands)
    marks: list[Any] = [*map(id, arrays)]
    if (starts := len({*map(_address, arrays)})) == len(marks):
        return tape
    if starts < len({*marks}):  # two slices may be equal
        marks = [*map(_view, arrays)]
    firsts = (*map(marks.index, marks),)
    if firsts not in tapes:
        repeats = list(range(term.leaves))
        for place, first in zip(tape.unrolled, firsts, strict=True):
            repeats[place] = tape.unrolled[first]
        tapes[firsts] = Tape(term, tuple(repeats))
    return tapes[firsts]


def compute(
    term: Term,
    operands: list[Any],
    priority: Priority,
    out: Array = None,
    in_place: bool = False,
) -> Any:
    """Return the term's result, or a tuple of several. Only with `in_place` may `out` overlap."""
    tape = (term.operations == 1 and term.tapes.get(())) or tape_of(term, operands)
    shapes, arguments = tape.bind(out, operands)
    key = shapes, (priority, map_request, tape.name, tape, in_place)
    result = (find_runner(key) or runner_after_miss(key))(*arguments)
    if result is NotImplemented:
        # Each operand is let go of once it has been used, as it would be in stock.
        leaves = operands[::-1]
        del arguments, operands[:]
        with tally.timing_original():
            return replay(term, leaves, out)
    return result


def replay(term: Term, leaves: list[Any], out: Array = None) -> Any:
    """Run the operations in stock CuPy, which raises its own errors. `leaves` is reversed."""
    operation = term.operation
    given = [replay(each, leaves) if type(each) is Term else leaves.pop() for each in term.operands]
    given += [leaves.pop() for _ in operation.rolled]
    if out is None and term.operations > 1 and operation.result is None:
        out = _spare_array(term, given)
    return operation.stock(*given) if out is None else operation.stock(*given, out)


def _spare_array(term: Term, given: list[Any]) -> Array | None:
    """Return an intermediate array that can hold the result, if there is one.

    Reusing it offsets the memory of the statement's later operands, which in stock CuPy would not
    exist yet.
    """
    shapes = {getattr(each, "shape", ()) for each in given} - {()}
    for inner, array in zip(term.operands, given, strict=True):
        is_own = (
            type(inner) is Term and inner.dtypes == term.dtypes and inner.operation.order == "C"
        )
        if is_own and all(broadcasts_to(shape, array.shape) for shape in shapes):
            return array
    return None
