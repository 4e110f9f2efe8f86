"""Cuts a recorded graph into the fewest stages that we know how to.

Reductions of one shape over the same axes share a stage, unless one needs another. What follows
from a stage's results alone is computed in that stage, once for each result.
"""

import graphlib
import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from cupyx_accel._fuse import graph
from cupyx_accel._fuse.graph import Computed, Load, Shape
from cupyx_accel._model.arrays import kept_shape
from cupyx_accel._model.expressions import Expression, Scalar, in_order, node
from cupyx_accel._model.formula import FormulaBuilder, children, with_children, with_leaves
from cupyx_accel._model.operators import Result
from cupyx_accel._model.requests.fused import Stage, View
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.reduce import ReduceRequest


@dataclass(eq=False)
class _Group:
    """A stage in the making."""

    shape: Shape
    axes: tuple[int, ...] | None  # None for a map
    rank: int  # it needs no group whose rank is as high
    outputs: list[tuple[Expression, int]] = field(default_factory=list)  # and their arrays
    temporaries: dict[Expression, int] = field(default_factory=dict)


def _sources(roots: Sequence[Expression]) -> list[Computed]:
    return list(filter(None, map(graph.source_of, graph.loads(roots))))


def _group(roots: Sequence[Expression]) -> dict[Computed, _Group]:
    needs: dict[Computed, list[Computed]] = {}
    pending = _sources(roots)
    while pending:
        if (each := pending.pop()) not in needs:
            needs[each] = _sources([each.expression])
            pending += needs[each]
    levels: dict[Computed, int] = {}
    for each in graphlib.TopologicalSorter(needs).static_order():
        levels[each] = 1 + max((levels[need] for need in needs[each]), default=0)

    by_key: dict[Hashable, _Group] = {}
    groups = {}
    for each in sorted(levels, key=levels.__getitem__):
        key = levels[each], each.shape, each.axes
        groups[each] = by_key.setdefault(key, _Group(each.shape, each.axes, len(by_key)))
    return groups


class _Cutter:
    def __init__(
        self, roots: Sequence[Expression], arguments: int, reads_after_folds: bool
    ) -> None:
        self._groups = _group(roots)
        self._numbers = itertools.count(arguments)
        self._reads_after_folds = reads_after_folds
        self._maps: dict[Shape, _Group] = {}

    def _group_of(self, op: Hashable) -> _Group | None:
        source = graph.source_of(op)
        return None if source is None else self._groups[source]

    def _inlined(self, expression: Expression, group: _Group) -> Expression:
        """Return it with the group's own expressions in place of loads of their results."""

        def inline(leaf: Expression) -> Expression:
            source = graph.source_of(leaf.op)
            return source.expression if source and self._groups[source] is group else leaf

        return with_leaves([expression], inline)[0]

    def add_result(self, expression: Expression, shape: Shape) -> View:
        """Give a result to the last stage that it needs if that can make it, or else to a map."""
        loads = graph.loads([expression])
        group = max(filter(None, map(self._group_of, loads)), key=lambda g: g.rank, default=None)
        if group is not None and self._can_finish(group, expression, shape):
            kept = kept_shape(group.shape, group.axes or ())
            expression = self._inlined(graph.relaid(expression, shape, kept), group)
        else:
            rank = len(self._groups) + len(self._maps)
            group = self._maps.setdefault(shape, _Group(shape, None, rank))
        group.outputs.append((expression, next(self._numbers)))
        return View(group.outputs[-1][1], shape)

    def _can_finish(self, group: _Group, expression: Expression, shape: Shape) -> bool:
        loads = graph.loads([expression])
        own = [load for load in loads if self._group_of(load) is group]
        if any(load.shape != graph.trimmed(shape) for load in own):
            return False
        return self._reads_after_folds or own == loads

    def _temporary(self, expression: Expression, group: _Group, shape: Shape) -> Expression:
        """Return a load of the expression, which the group is then to compute."""
        inlined = self._inlined(expression, group)
        if (number := group.temporaries.get(inlined, -1)) < 0:
            number = group.temporaries[inlined] = next(self._numbers)
            group.outputs.append((inlined, number))
        return node(Load(number, shape), expression.dtype)

    def _with_temporaries(self, roots: list[Expression]) -> list[Expression]:
        """Return the roots with a load for each largest part that one earlier stage can compute."""
        # The groups, and the shapes that their results are seen with, that each node depends on.
        # None stands for anything that is known only in this stage.
        needs: dict[Expression, set[tuple[_Group, Shape] | None]] = {}
        rebuilt: dict[Expression, Expression] = {}

        def loaded(each: Expression) -> Expression:
            if each in rebuilt or not needs[each]:
                return rebuilt.get(each, each)
            (need,) = needs[each]
            return each if need is None else self._temporary(each, *need)

        for each in in_order(roots, children):
            if isinstance(each.op, Load):
                group = self._group_of(each.op)
                needs[each] = {None if group is None else (group, each.op.shape)}
            elif children(each):
                found = needs[each] = set().union(*(needs[child] for child in children(each)))
                if isinstance(each.op, Result) or len(found) > 1 or None in found:
                    needs[each], rebuilt[each] = {None}, with_children(each, loaded)
            else:
                needs[each] = set()
        return list(map(loaded, roots))

    def _stage(self, group: _Group) -> Stage:
        builder = FormulaBuilder()
        inputs: list[View] = []
        scalars: list[int] = []

        def operand(leaf: Expression) -> Expression:
            if isinstance(leaf.op, Scalar):
                scalars.append(leaf.op.index)
                return builder.scalar("a number", leaf.dtype, always_fits=True)
            if isinstance(leaf.op, Load):
                assert isinstance(leaf.op.source, int)
                inputs.append(View(leaf.op.source, graph.padded(leaf.op.shape, len(group.shape))))
                return builder.input(leaf.dtype)
            return leaf

        roots, outputs = zip(*group.outputs, strict=True)
        formula = builder.formula(*with_leaves(self._with_temporaries(list(roots)), operand))
        kind = MapRequest if group.axes is None else ReduceRequest
        return Stage(kind, formula, group.shape, group.axes or (), (*inputs,), (*scalars,), outputs)

    def stages(self) -> tuple[Stage, ...]:
        """From the last, since each says what it wants of those before it."""
        groups = {*self._groups.values(), *self._maps.values()}
        latest_first = sorted(groups, key=lambda group: -group.rank)
        return tuple(self._stage(group) for group in latest_first)[::-1]


def cut_into_stages(
    results: Sequence[tuple[Expression, Shape]], arguments: int, reads_after_folds: bool
) -> tuple[tuple[Stage, ...], tuple[View, ...]]:
    """Return the stages, and where the results then are.

    With `reads_after_folds`, what follows a reduction in its stage may read other arrays too.
    """
    cutter = _Cutter([expression for expression, _ in results], arguments, reads_after_folds)
    views = tuple(cutter.add_result(*result) for result in results)
    return cutter.stages(), views
