"""One elementwise operation: computed at once, or left pending for its consumer."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from cupyx_accel._api.call import Binder
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.operands import ARRAY_TYPES, overlaps
from cupyx_accel._dispatch.plans import find_runner, make_runner, request_of, runners
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import ORIGINAL
from cupyx_accel._fuse.values import derived, memo
from cupyx_accel._model.arrays import Array, Overlap, broadcast_shapes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements.launching import compute, reason_against, tape_of
from cupyx_accel._statements.proofs import Link
from cupyx_accel._statements.sites import link_of_caller
from cupyx_accel._statements.tapes import fed_request, map_request
from cupyx_accel._statements.terms import FLOAT, Number, Operation, Term, hollow, number_of, term_of

# An operand of more instructions is stored, and not worked out again for each copy in a broadcast.
_MAX_REPEATED_COST = 8

# These are CuPy's, once the overrides have been on.
_ndarray: Any = None
_pooled: Any = None
_is_fusing: Any = None
_new = object.__new__


def prepare() -> None:
    global _ndarray, _pooled, _is_fusing
    cupy = gpu().cupy
    _pooled, _is_fusing = cupy.cuda.memory.PooledMemory, cupy._core._fusion_thread_local.is_fusing
    ARRAY_TYPES.add(_ndarray := cupy.ndarray)


class Temporary:
    """A result that is not computed yet. It lives only on Python's stack, until its consumer runs.

    The overrides give it the operators and methods that can be consumers.
    """

    __slots__ = ("held_bytes", "link", "operands", "shape", "term")
    term: Term
    operands: tuple[Any, ...]
    shape: tuple[int, ...]
    link: Link  # of its consumer
    held_bytes: int  # of the arrays that stock CuPy would have freed by now

    @property
    def dtype(self) -> DType:
        return self.term.dtypes[0]

    def computed(self) -> Array:
        return compute(self.term, self.operands, current_priority())

    # With this, CuPy's dispatch of NumPy's ufuncs lets it through to ours.
    __cupy_get_ndarray__ = computed

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any:
        return derived(hollow, self.dtype).__array_ufunc__(*args, **kwargs)

    def __array_function__(self, function: Any, types: Any, *arguments: Any) -> Any:
        return derived(hollow, self.dtype).__array_function__(function, (), *arguments)


def real(value: Any) -> Any:
    return value.computed() if type(value) is Temporary else value


def term_with_operands(
    operation: Operation, given: Sequence[Any]
) -> tuple[Any, tuple[Any, ...], Any]:
    """Return the term or something false, its operands, and the link from a temporary, if any."""
    key: tuple[Any, ...] = term_of, operation
    operands: tuple[Any, ...] = ()
    link = None
    for each in given:
        kind = type(each)
        if kind is Temporary:
            key += (each.term,)
            operands += each.operands
            link = link if link and link.consumer else each.link
            continue
        if kind is _ndarray:
            key += (each.dtype,)
        elif kind is float and -FLOAT.sample <= each <= FLOAT.sample:
            key += (FLOAT,)
        elif (number := number_of(each)) is not None:
            key += (number,)
        else:
            return None, (), None
        operands += (each,)
    return memo.get(key) or derived(*key), operands, link


def apply(operation: Operation, given: Sequence[Any], distances: tuple[int, ...] = ()) -> Any:
    """Return the result, a `Temporary`, or NotImplemented. One of the operands must be an array.

    The caller is an override, and that one's caller is the user's code.
    """
    priority = current_priority()
    if not priority.takes_maps or _is_fusing():
        return NotImplemented
    term, operands, link = term_with_operands(operation, given)
    if not (term and term.has_array):
        return NotImplemented
    if link is None and (link := link_of_caller(3)) is None:
        return compute(term, operands + distances, priority)
    return _go_on(term, operands + distances, given, link)


def binary_operator(
    operation: Operation, is_reflected: bool, otherwise: Callable[[Any, Any], Any]
) -> Callable[..., Any]:
    """Return an operator's method. It is `apply`, spelled out for the usual operands.

    Where that gives NotImplemented, `otherwise` gets the method's operands, computed.
    """
    highest = FLOAT.sample

    def method(x: Any, y: Any, modulus: Any = None) -> Any:
        link, held_bytes = None, 0
        b: Any
        if type(x) is Temporary:
            a, operands, link, held_bytes = x.term, x.operands, x.link, x.held_bytes
        elif type(x) is _ndarray:
            a, operands = x.dtype, (x,)
        else:
            return otherwise(x, real(y))
        if (kind := type(y)) is float and -highest <= y <= highest:
            b, others = FLOAT, (y,)
        elif kind is _ndarray:
            b, others = y.dtype, (y,)
        elif kind is Temporary:
            b, others, held_bytes = y.term, y.operands, held_bytes + y.held_bytes
            link = link if link and link.consumer else y.link
        elif (b := number_of(y)) is not None:
            others = (y,)
        else:
            return otherwise(real(x), y)
        if link is None and (not (priority := current_priority()).takes_maps or _is_fusing()):
            return otherwise(x, y)

        key = (term_of, operation, b, a) if is_reflected else (term_of, operation, a, b)
        if not (term := memo.get(key) or derived(*key)):
            return otherwise(real(x), real(y))
        operands = others + operands if is_reflected else operands + others
        if link is None and (link := link_of_caller(2)) is None:
            return compute(term, operands, priority)
        shape = x.shape
        is_made = link.is_made
        holds = (
            held_bytes or (is_made[0] and type(a) is not Term) or (is_made[-1] and kind is _ndarray)
        )
        if not holds and (type(b) is Number or shape == y.shape):
            if link.consumer is None or not term.may_pend:
                return compute(term, operands, current_priority())
            pending = _new(Temporary)
            pending.term, pending.operands, pending.shape = term, operands, shape
            pending.link, pending.held_bytes = link.consumer, 0
            return pending
        result = _go_on(term, operands, (y, x) if is_reflected else (x, y), link)
        return otherwise(real(x), real(y)) if result is NotImplemented else result

    return method


def _go_on(term: Term, operands: tuple[Any, ...], given: Sequence[Any], link: Link) -> Any:
    """Return the result of an operation within a statement."""
    shape, is_broadcast, held_bytes, is_made = None, False, 0, iter(link.is_made)
    for each in given:
        kind = type(each)
        if kind is Temporary:
            next(is_made)
            held_bytes += each.held_bytes
        elif kind is not _ndarray:
            continue
        elif next(is_made):
            held_bytes += (each if each.base is None else each.base).nbytes
        if shape is None:
            shape = each.shape
        elif shape != each.shape:
            try:
                shape, is_broadcast = broadcast_shapes(shape, each.shape), True
            except ValueError:
                return NotImplemented
    assert shape is not None
    if is_broadcast and (stored := _with_costly_ones_stored(given, shape)) is not None:
        term, operands, _ = term_with_operands(term.operation, stored)
        return _go_on(term, operands, stored, link)
    if (
        link.consumer is None
        or not term.may_pend
        # Stock CuPy would hold the result in their place, and we never hold more.
        or (held_bytes and held_bytes > math.prod(shape) * term.dtypes[0].itemsize)
    ):
        return compute(term, operands, current_priority())
    pending = _new(Temporary)
    pending.term, pending.operands, pending.shape = term, operands, shape
    pending.link, pending.held_bytes = link.consumer, held_bytes
    return pending


def _with_costly_ones_stored(given: Sequence[Any], shape: tuple[int, ...]) -> list[Any] | None:
    """Return the operands with real arrays for costly temporaries that are broadcast, if any is."""
    size = math.prod(shape)
    is_costly = [
        type(each) is Temporary
        and each.term.cost > _MAX_REPEATED_COST
        and math.prod(each.shape) < size
        for each in given
    ]
    if not any(is_costly):
        return None
    return [
        each.computed() if costly else each for each, costly in zip(given, is_costly, strict=True)
    ]


def _overlap(out: Array, operands: Sequence[Any]) -> Overlap:
    """Two blocks of CuPy's pool never overlap. Other memory may be an alias of anything."""
    memory, found = out.data.mem, Overlap.NONE
    for each in operands:
        if type(each) is not _ndarray:
            continue
        if each is out:
            found = found or Overlap.SAME
        elif (other := each.data.mem) is memory or not type(other) is type(memory) is _pooled:
            found = max(found, *overlaps(out, [each]))
    return found


def apply_into(operation: Operation, given: Sequence[Any], out: Array) -> Any:
    """Write the result to a plain array and return that, or return NotImplemented."""
    priority = current_priority()
    if not priority.takes_maps or _is_fusing():
        return NotImplemented
    term, operands, link = term_with_operands(operation, given)
    if not term:
        return NotImplemented
    if link is not None and any(type(x) is Temporary and x.shape != out.shape for x in given):
        stored = _with_costly_ones_stored(given, out.shape)
        if stored is not None:
            return apply_into(operation, stored, out)
    overlap = _overlap(out, operands)
    if overlap and link is not None and (tape := tape_of(term, operands)).rolls:
        arrays = tape.arrays(operands)
        overlap = Overlap.PARTIAL if _overlap(out, [arrays[k] for k, _ in tape.rolls]) else overlap
    if overlap is not Overlap.PARTIAL:
        return compute(term, operands, priority, out, overlap is Overlap.SAME)
    # As in CuPy, the operands are what they were before the first write.
    if link is not None:
        return apply_into(operation, list(map(real, given)), out)
    overlapping = (_overlap(out, [x]) is Overlap.PARTIAL for x in given)
    copies = [x.copy() if does else x for x, does in zip(given, overlapping, strict=True)]
    return apply_into(operation, copies, out)


def explain_operation(
    name: str, operation: Operation | None, given: Sequence[Any], out: Array
) -> Explanation:
    """Say what runs an operation by itself, once its kernel is ready."""
    priority, reason = current_priority(), "it has operands or options that only CuPy takes"
    term, operands, _ = term_with_operands(operation, given) if operation else (None, (), None)
    if not priority.takes_maps:
        reason = "the priority list does not put native before it"
    elif term and term.has_array:
        in_place = out is not None and _overlap(out, given)
        tape = tape_of(term, operands)
        key = (
            tape.bind(out, operands)[0],
            (priority, map_request, name, tape, in_place is Overlap.SAME),
        )
        if not (reason := reason_against(key)):
            return choose(request_of(key), priority).explanation
    return Explanation(name, ORIGINAL, reason, {})


def _declined(*operands: Any) -> Any:
    return NotImplemented


def feed(bind: Binder, source: Temporary, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Return a reduction or a scan of a temporary, or NotImplemented if that must be computed."""
    term, operands = source.term, source.operands
    tape = tape_of(term, operands)
    ((_, *others), (priority, *form)), out, (_, _, *scalars) = bind(
        derived(hollow, term.dtypes[0]), *args, **kwargs
    )
    if tape.rolls or out is not None or any(others) or 0 in source.shape:
        return NotImplemented
    shapes, arguments = tape.bind(None, operands)
    key = shapes, (priority, fed_request, form[1], tape, (*form,), (*others,))
    if (runner := find_runner(key)) is None:
        try:
            runner = make_runner(key)
        except (RuntimeError, DeclinedError):  # the loops of two ufuncs may not compile together
            runner = runners.remember(key, _declined)
    return runner(*arguments, *scalars)
