"""What a stand-in holds before it is computed, and the steps from such values to others.

A value knows no array, number or extent. Arrays and numbers are slots of a recording, and extents
are codes: 0 and 1 stand for themselves, and each other extent gets the next number. So equal work
gives one and the same value at every call, and a step costs one look-up in `memo`.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cupyx_accel._dispatch.operands import cast_scalar, scalar_type
from cupyx_accel._fuse import graph
from cupyx_accel._fuse.graph import Computed, Load, Shape
from cupyx_accel._fuse.rewrites import rewritten
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import LAZY
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, Expression, Input, Scalar, in_order, node
from cupyx_accel._model.formula import children, with_leaves
from cupyx_accel._model.operators import Operator, Options
from cupyx_accel._ops import elementwise

# One launch takes this much with room to spare, and compiles in about a second.
MAX_LOADS, MAX_SLOTS, MAX_WEIGHT = 48, 112, 512
_MAX_REMEMBERED = 2**15
# Ints of up to so many bits fit the same dtypes, and so do the same to NumPy's rules.
_INT_BITS = (7, 8, 15, 16, 31, 32, 53, 63, 64)
_INT_CLASS = [min(most for most in _INT_BITS if most >= bits) for bits in range(65)]


class UnfollowedError(TypeError):
    """The operation must be left to the real arrays."""


@dataclass(eq=False, slots=True)
class Value:
    expression: Expression
    shape: Shape
    place: int | None  # a device, LAZY, or None for the host
    sample: Any = None  # of a number: one that promotes and overflows as it does
    loads: frozenset[Load] = frozenset()  # of slots and of folds, at any depth
    slots: int = 0  # a bit for each that it reads
    weight: int = 0  # its operations
    has_folds: bool = False
    is_ordinary: bool = True  # if not, a recording must do more than hold it

    @property
    def dtype(self) -> DType:
        return self.expression.dtype

    @property
    def is_number(self) -> bool:
        return self.sample is not None

    @property
    def is_host_scalar(self) -> bool:
        return self.place is None and not self.shape

    @property
    def is_too_large(self) -> bool:
        return len(self.loads) > MAX_LOADS or self.weight > MAX_WEIGHT


memo: dict[Hashable, Any] = {}


def remember(key: Hashable, found: Any) -> Any:
    if len(memo) >= _MAX_REMEMBERED:
        memo.clear()
    return memo.setdefault(key, found)


def derived(*key: Any) -> Any:
    """Return `step(*arguments)` for the key `(step, *arguments)`, which is worked out once."""
    found = memo.get(key)
    return remember(key, key[0](*key[1:])) if found is None else found


def _parts(expression: Expression) -> tuple[Expression, ...]:
    source = graph.source_of(expression.op)
    return (source.expression,) if source else children(expression)


def operations(roots: list[Expression]) -> list[Hashable]:
    """Return those of all the nodes, within folds too."""
    return [each.op for each in in_order(roots, _parts)]


def array_value(expression: Expression, shape: Shape, place: int | None) -> Value:
    ops = operations([expression])
    loads = frozenset(op for op in ops if isinstance(op, Load))
    slots = {load.source for load in loads if isinstance(load.source, int)}
    slots |= {op.index for op in ops if isinstance(op, Scalar)}
    value = Value(expression, shape, place, None, loads, sum(1 << slot for slot in slots))
    value.weight, value.has_folds = len(ops) - len(slots), any(map(graph.source_of, loads))
    value.is_ordinary = not (value.is_too_large or value.is_host_scalar or value.slots >> MAX_SLOTS)
    return value


def joined(expression: Expression, *operands: Value) -> Value:
    """Return the value of an expression of operands, which must broadcast and lie together."""
    arrays = [each for each in operands if not each.is_number]
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    return array_value(expression, shape, _place(*arrays))


def _place(*operands: Value) -> int | None:
    places = {each.place for each in operands if not each.is_number}
    if LAZY not in places and len(places) != 1:
        raise UnfollowedError("the arrays do not lie together")
    return LAZY if LAZY in places else places.pop()


def stored(slot: int, shape: Shape, dtype: DType, place: int | None) -> Value:
    leaf = node(Load(slot, graph.trimmed(shape)), dtype.newbyteorder("="))
    return array_value(leaf, shape, place)


def number(slot: int, given: Any) -> Value:
    kind: Any = type(given)
    if kind is not float and scalar_type(given) is int:
        bits = int.bit_length(~given if given < 0 else given)
        kind = (_INT_CLASS[bits] if bits <= 64 else 65) * (-1 if given < 0 else 1)
    value: Value = memo.get((slot, kind)) or remember((slot, kind), _number(slot, kind, given))
    return value


def _number(slot: int, kind: Any, given: Any) -> Value:
    sample: Any
    if type(kind) is int:
        sample = 2**kind - 1 if kind > 0 else -(2**-kind)
    else:
        sample = scalar_type(given)(1) if isinstance(given, int | float | complex) else given
    dtype = np.asarray(sample).dtype
    return Value(node(Scalar(slot), dtype), (), None, sample)


def as_dtype(value: Value, dtype: DType) -> Expression:
    if not (dtypes.is_numeric(value.dtype) and dtypes.is_numeric(dtype) and dtype.isnative):
        raise UnfollowedError("it is not numeric")
    if dtypes.drops_imaginary_part(value.dtype, dtype):
        raise UnfollowedError("NumPy warns of the loss of an imaginary part")
    if type(value.sample) is int and abs(value.sample) > 2**53 and dtypes.is_inexact(dtype):
        return value.expression.astype(dtypes.FLOAT64).astype(dtype)  # as NumPy rounds it
    return value.expression.astype(dtype)


def sample(value: Value) -> Any:
    """Return what promotes as the value does, for NumPy to work out a dtype or raise its error."""
    return value.sample if value.is_number else np.ones(1, value.dtype)


def filled(like: Value, expression: Expression) -> Expression:
    """Return the expression in a form that mentions an array, since every stage needs an input."""
    unused = like.expression.astype(expression.dtype)
    return elementwise.where(node(Constant(1), dtypes.BOOL), expression, unused)


def cast(dtype: DType, a: Value) -> Value:
    return joined(as_dtype(a, dtype), a)


def part(name: str, a: Value) -> Value:
    """Return the "real" or the "imag" part of complex numbers."""
    real = a.expression.astype(dtypes.real_part(a.dtype))
    return joined(real if name == "real" else elementwise.imag(a.expression), a)


def chosen(condition: Value, x: Value, y: Value) -> Value:
    with np.errstate(over="ignore"):
        dtype = np.where(True, sample(x), sample(y)).dtype
    choices = as_dtype(x, dtype), as_dtype(y, dtype)
    return joined(elementwise.where(as_dtype(condition, dtypes.BOOL), *choices), condition, x, y)


def assigned(target: Value, new: Value) -> Value:
    """Return the target after `target[...] = new`."""
    if type(new.sample) is int:
        with np.errstate(over="ignore"):
            cast_scalar(new.sample, "a number", target.dtype)
    elif new.is_number and target.dtype.kind in "iu" and not np.can_cast(new.dtype, target.dtype):
        raise UnfollowedError("whether the number fits depends on its value")
    expression = as_dtype(new, target.dtype)
    if new.is_number or new.shape != target.shape:
        expression = filled(target, expression)
    result = joined(expression, target, new)
    if (result.shape, result.place) != (target.shape, target.place):
        raise UnfollowedError("the values do not fit the target")
    return result


def full_like(dtype: DType, like: Value, new: Value) -> Value:
    return assigned(joined(like.expression.astype(dtype), like), new)


def assigned_where(target: Value, mask: Value, new: Value) -> Value:
    """Return the target after `target[mask] = new`, for a number."""
    if not new.is_number or (mask.dtype, mask.shape) != (dtypes.BOOL, target.shape):
        raise UnfollowedError("it is no number for a mask of the whole array")
    return assigned(target, chosen(mask, assigned(target, new), target))


def relaid(shape: Shape, a: Value) -> Value:
    """Return it with a shape that differs only by axes of length 1."""
    return array_value(graph.relaid(a.expression, a.shape, shape), shape, a.place)


def reloaded(loads: tuple[Load, ...], a: Value, *others: Value) -> Value:
    """Return it with each of the others in the place of a load."""
    new = {load: other.expression for load, other in zip(loads, others, strict=True)}
    (expression,) = with_leaves([a.expression], lambda leaf: new.get(leaf.op, leaf))  # type: ignore[call-overload]
    return joined(expression, *others)


def _fold(source: Computed, shape: Shape, place: int | None) -> Value:
    return array_value(
        node(Load(source, graph.trimmed(shape)), source.expression.dtype), shape, place
    )


def request_for(form: tuple[Any, ...], *specs: Any) -> Any:
    make_request, function, *options = form
    return make_request(function, specs, *options)


def reduced(form: tuple[Any, ...], specs: tuple[Any, ...], *operands: Value) -> tuple[Value, ...]:
    """Return the results of one of our reductions, given its key with codes for extents."""
    request = derived(request_for, form, *specs)
    inputs = len(request.formula.inputs)

    def operand(leaf: Expression) -> Expression:
        if isinstance(leaf.op, Input):
            return operands[leaf.op.index].expression.astype(leaf.dtype)
        if isinstance(leaf.op, Scalar):
            return operands[inputs + leaf.op.index].expression.astype(leaf.dtype)
        return leaf

    return tuple(
        _fold(
            rewritten(Computed(each, request.shape, request.axes)),
            request.result_shape,
            _place(*operands),
        )
        for each in with_leaves(request.formula.results, operand)
    )


def folded(operator: Operator, axes: tuple[int, ...], a: Value, *ddof: Value) -> tuple[Value, ...]:
    """Return the results of an operator that has no public function, with the axes kept."""
    options = Options(ddof=as_dtype(ddof[0], dtypes.FLOAT64)) if ddof else Options()
    results = operator.apply(a.expression, operator.resolve_dtypes(a.dtype, None, None), options)
    sources = (Computed(each, a.shape, axes) for each in results)
    return tuple(_fold(source, source.kept_shape, a.place) for source in sources)
