"""One elementwise operation: computed at once, or left pending for its consumer."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from cupyx_accel._dispatch.operands import ARRAY_TYPES
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._fuse.graph import Shape
from cupyx_accel._fuse.values import derived, memo
from cupyx_accel._model.arrays import Array, broadcast_shapes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.warn import call_from_callers_line
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements.launching import compute
from cupyx_accel._statements.proofs import Link
from cupyx_accel._statements.sites import link_of_caller
from cupyx_accel._statements.terms import (
    FLOAT,
    Left,
    Number,
    Operation,
    Term,
    hollow,
    number_of,
    term_of,
)

# A broadcast operand that takes more instructions than MAX_REPEATED_COST is stored, instead of
# being recomputed for each copy. The exception is when all the copies together take the GPU less
# time than another launch would take the host.
MAX_REPEATED_COST, _MAX_REPEATED_INSTRUCTIONS = 8, 2**26

# `prepare` sets these to CuPy's objects when the overrides are first turned on.
_ndarray: Any = None
_is_fusing: Any = None
_new = object.__new__
_joint_shape = functools.lru_cache(maxsize=256)(broadcast_shapes)


def prepare() -> None:
    global _ndarray, _is_fusing
    cupy = gpu().cupy
    _is_fusing = cupy._core._fusion_thread_local.is_fusing
    ARRAY_TYPES.add(_ndarray := cupy.ndarray)


class Temporary:
    """A result that is not computed yet. It lives only on Python's stack, until its consumer runs.

    The overrides give it the operators and methods that can be consumers.
    """

    __slots__ = ("array", "held_bytes", "link", "operands", "shape", "term")
    term: Term
    operands: list[Any]
    array: Array  # set only if the result had to be computed after all
    shape: Shape
    link: Link  # the link of its consumer
    held_bytes: int  # the size of its operands that stock CuPy would have freed by now

    @property
    def dtype(self) -> DType:
        return self.term.dtypes[0]

    def computed(self) -> Array:
        if not hasattr(self, "array"):
            self.array = compute(self.term, self.operands, current_priority())
            self.operands.clear()
        return self.array

    # With this method, CuPy's dispatch of NumPy's ufuncs lets a temporary through to our overrides.
    __cupy_get_ndarray__ = computed

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any:
        return derived(hollow, self.dtype).__array_ufunc__(*args, **kwargs)

    def __array_function__(self, function: Any, types: Any, *arguments: Any) -> Any:
        return derived(hollow, self.dtype).__array_function__(function, (), *arguments)


def real(value: Any) -> Any:
    return value.computed() if type(value) is Temporary else value


def hand_over(given: Sequence[Any]) -> None:
    """Empty the temporaries, whose operands are now their consumer's alone to hold or free."""
    for each in given:
        if type(each) is Temporary:
            each.operands.clear()


def warning_in_stock(operation: Operation, *given: Any) -> Any:
    """Run in stock CuPy from the user's line, since CuPy's warnings name the innermost line."""
    return call_from_callers_line(operation.stock, *map(real, given))


def term_with_operands(operation: Operation, given: Sequence[Any]) -> tuple[Any, list[Any], Any]:
    """Return the term or why it is `Left`, its operands, and the link from a temporary, if any."""
    key: tuple[Any, ...] = term_of, operation
    operands: list[Any] = []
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
        elif (number := number_of(each)) is not None:
            key += (number,)
        else:
            return Left.QUIETLY, operands, None
        operands.append(each)
    if link is None and (not current_priority().takes_maps or _is_fusing()):
        return Left.QUIETLY, operands, None
    return memo.get(key) or derived(*key), operands, link


def apply(operation: Operation, given: Sequence[Any], distances: Sequence[int] = ()) -> Any:
    """Return the result, a `Temporary`, or NotImplemented.

    The caller is an override, and that one's caller is the user's code.
    """
    term, operands, link = term_with_operands(operation, given)
    if type(term) is Left or not term.has_array:
        return warning_in_stock(operation, *given) if term is Left.WITH_WARNING else NotImplemented
    operands += distances
    if link is None and (link := link_of_caller(3)) is None:
        return compute(term, operands, current_priority())
    return _go_on(term, operands, given, link)


def binary_operator(
    operation: Operation, is_reflected: bool, otherwise: Callable[[Any, Any], Any]
) -> Callable[..., Any]:
    """Return an operator's method, which is `apply` written out inline for the usual operands.

    Where `apply` would give NotImplemented, `otherwise` is called with the computed operands.
    """
    highest = FLOAT.sample

    def method(x: Any, y: Any, modulus: Any = None) -> Any:
        link, held_bytes = None, 0
        b: Any
        if type(x) is Temporary:
            a, operands, link, held_bytes = x.term, x.operands, x.link, x.held_bytes
        elif type(x) is _ndarray:
            a, operands = x.dtype, [x]
        else:
            return otherwise(x, real(y))
        if (kind := type(y)) is float and -highest <= y <= highest:
            b, others = FLOAT, [y]
        elif kind is _ndarray:
            b, others = y.dtype, [y]
        elif kind is Temporary:
            b, others, held_bytes = y.term, y.operands, held_bytes + y.held_bytes
            link = link if link and link.consumer else y.link
        elif (b := number_of(y)) is not None:
            others = [y]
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
        shape, is_made = x.shape, link.is_made
        holds_more = (is_made[0] and type(a) is not Term) or (is_made[-1] and kind is _ndarray)
        if not holds_more and (type(b) is Number or shape == y.shape):
            return _pending(term, operands, (x, y), shape, link, held_bytes)
        result = _go_on(term, operands, (y, x) if is_reflected else (x, y), link)
        return otherwise(real(x), real(y)) if result is NotImplemented else result

    return method


def _pending(
    term: Term, operands: list[Any], given: Sequence[Any], shape: Shape, link: Link, held_bytes: int
) -> Any:
    """Return a temporary, or the real result if the statement ends or outgrows one launch."""
    # Stock CuPy would hold the result instead of the operands, and we never hold more.
    holds_too_much = held_bytes and held_bytes > math.prod(shape) * term.dtypes[0].itemsize
    if link.consumer is None or not term.may_pend or holds_too_much:
        if held_bytes:
            hand_over(given)
        return compute(term, operands, current_priority())
    pending = _new(Temporary)
    pending.term, pending.operands, pending.shape = term, operands, shape
    pending.link, pending.held_bytes = link.consumer, held_bytes
    return pending


def _go_on(term: Term, operands: list[Any], given: Sequence[Any], link: Link) -> Any:
    """Return the result of an operation within a statement."""
    shape, is_broadcast, held_bytes, place = None, False, 0, 0
    for each in given:
        if (kind := type(each)) is Temporary:
            held_bytes += each.held_bytes
        elif kind is not _ndarray:
            continue
        elif link.is_made[place]:
            held_bytes += (each if each.base is None else each.base).nbytes
        place += 1
        if shape is None:
            shape = each.shape
        elif shape != each.shape:
            try:
                shape, is_broadcast = _joint_shape(shape, each.shape), True
            except ValueError:
                return NotImplemented
    assert shape is not None
    if (
        is_broadcast
        and term.cost > MAX_REPEATED_COST
        and (stored := with_costly_ones_stored(given, shape))
    ):
        operands.clear()
        term, operands, _ = term_with_operands(term.operation, stored)
        return _go_on(term, operands, stored, link)
    return _pending(term, operands, given, shape, link, held_bytes)


def with_costly_ones_stored(given: Sequence[Any], shape: Shape) -> list[Any] | None:
    """Return the operands with each costly broadcast temporary computed, or None if none is."""
    size = math.prod(shape)
    is_costly = [
        type(each) is Temporary
        and math.prod(each.shape) < size
        and each.term.cost > max(MAX_REPEATED_COST, _MAX_REPEATED_INSTRUCTIONS / size)
        for each in given
    ]
    if not any(is_costly):
        return None
    return [
        each.computed() if costly else each for each, costly in zip(given, is_costly, strict=True)
    ]
