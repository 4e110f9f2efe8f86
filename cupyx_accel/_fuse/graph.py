"""Expressions whose leaves load from arrays, and from the results of reductions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from cupyx_accel._model.arrays import kept_shape
from cupyx_accel._model.expressions import Expression, in_order, node
from cupyx_accel._model.formula import children, with_leaves

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Computed:
    """An array that a reduction makes."""

    expression: Expression
    shape: Shape  # of the request, not of the result
    axes: tuple[int, ...]

    @property
    def kept_shape(self) -> Shape:
        return kept_shape(self.shape, self.axes)


@dataclass(frozen=True)
class Load:
    """The `op` of a leaf: an element of an array, seen with this shape and then broadcast."""

    source: int | Computed  # an array's number, or how it is made
    shape: Shape  # with no 1 in front; it differs from the array's own only by axes of length 1


def trimmed(shape: Shape) -> Shape:
    while shape[:1] == (1,):
        shape = shape[1:]
    return shape


def without_unit_axes(shape: Shape) -> Shape:
    return tuple([extent for extent in shape if extent != 1])


def padded(shape: Shape, ndim: int) -> Shape:
    return (1,) * (ndim - len(shape)) + shape


def moved(shape: Shape, old: Shape, new: Shape) -> Shape:
    """Return a shape that broadcasts to `old`, after axes of length 1 have made that `new`."""
    pairs = zip(padded(shape, len(old)), old, strict=True)
    extents = iter([own for own, whole in pairs if whole != 1])
    return trimmed(tuple(1 if whole == 1 else next(extents) for whole in new))


def source_of(op: Hashable) -> Computed | None:
    """Return how the array is made, if this is a load of one that is no argument."""
    return op.source if isinstance(op, Load) and isinstance(op.source, Computed) else None


def loads(roots: Iterable[Expression]) -> list[Load]:
    return [each.op for each in in_order(roots, children) if isinstance(each.op, Load)]


def relaid(expression: Expression, old: Shape, new: Shape) -> Expression:
    """Return an expression of shape `old` as one of shape `new`, by axes of length 1."""

    def move(leaf: Expression) -> Expression:
        if not isinstance(leaf.op, Load):
            return leaf
        return node(Load(leaf.op.source, moved(leaf.op.shape, old, new)), leaf.dtype)

    return with_leaves([expression], move)[0]
