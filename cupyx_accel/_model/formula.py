"""All that a call computes, apart from shapes: its operands' dtypes and its results."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from cupyx_accel._model.arrays import ScalarSpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression, Input, Scalar, StockLoop, in_order, node
from cupyx_accel._model.operators import Fold, Operator, Result


@dataclass(frozen=True)
class Formula:
    inputs: tuple[DType, ...]
    scalars: tuple[ScalarSpec, ...]
    results: tuple[Expression, ...]
    is_partial: bool = False  # the results are states, to be merged with those of other chunks

    # The remaining fields serve back ends that know calls by name.
    operator: Operator | None = None
    requested_dtype: DType | None = None  # the `dtype` argument as given
    options: tuple[str, ...] = ()  # the arguments in use that libraries tend to lack

    def __hash__(self) -> int:
        return hash(self.results)

    @functools.cached_property
    def folds(self) -> tuple[Fold, ...]:
        ops = (each.op for each in in_order(self.results))
        return tuple(dict.fromkeys(op.fold for op in ops if isinstance(op, Result)))

    @functools.cached_property
    def result_dtypes(self) -> tuple[DType, ...]:
        return tuple(result.dtype for result in self.results)

    @functools.cached_property
    def uses_position(self) -> bool:
        return any(fold.reducer.yields_index for fold in self.folds)

    @functools.cached_property
    def commutes(self) -> bool:
        return all(fold.reducer.commutes for fold in self.folds)

    @functools.cached_property
    def dtypes(self) -> frozenset[DType]:
        """The dtypes of all the formula's expressions."""
        return frozenset(each.dtype for each in in_order(self.results, children))

    @functools.cached_property
    def follows_cupy(self) -> bool:
        return any(isinstance(each.op, StockLoop) for each in in_order(self.results, children))

    @property
    def element(self) -> DType:
        return self.folds[0].element

    def partial(self) -> "Formula":
        """Return the formula for the states of all the folds, field by field."""
        fields = tuple(
            node(Result(fold, index), dtype)
            for fold in self.folds
            for index, dtype in enumerate(fold.reducer.state_dtypes(fold.element))
        )
        first, *others = self.folds
        is_plain = not (others or first.initial or first.reducer.skips_nan)
        if is_plain and len(fields) == 1 and fields == self.results:
            return self  # its result is its state, so libraries can take it
        return replace(self, results=fields, is_partial=True, operator=None)


class FormulaBuilder:
    """Numbers the operands in the order in which a runner will be given them."""

    def __init__(self) -> None:
        self.inputs: tuple[DType, ...] = ()
        self.scalars: tuple[ScalarSpec, ...] = ()

    def input(self, dtype: DType) -> Expression:
        self.inputs += (dtype,)
        return node(Input(len(self.inputs) - 1), dtype)

    def scalar(self, name: str, dtype: DType, always_fits: bool = False) -> Expression:
        self.scalars += (ScalarSpec(name, dtype, always_fits),)
        return node(Scalar(len(self.scalars) - 1), dtype)

    def formula(self, *results: Expression) -> Formula:
        return Formula(self.inputs, self.scalars, results)


def copy_formula(dtype: DType) -> Formula:
    builder = FormulaBuilder()
    return builder.formula(builder.input(dtype))


def children(expression: Expression) -> tuple[Expression, ...]:
    """Return the expression's arguments, or for a fold's result the expressions that feed it."""
    if isinstance(expression.op, Result):
        return tuple(expression.op.fold.expressions)
    return expression.arguments


def with_children(expression: Expression, new: Callable[[Expression], Expression]) -> Expression:
    """Return the same operation on what `new` gives for each child."""
    op = expression.op
    if isinstance(op, Result):
        fold = op.fold
        options = (each and new(each) for each in (fold.where, fold.initial, fold.ddof))
        op = Result(Fold(fold.reducer, tuple(map(new, fold.operands)), *options), op.index)
    return node(op, expression.dtype, *map(new, expression.arguments))


def with_leaves(
    roots: Iterable[Expression], new: Callable[[Expression], Expression]
) -> list[Expression]:
    """Return the roots with each leaf replaced by `new(leaf)`, within folds too."""
    roots, done = list(roots), dict[Expression, Expression]()
    for each in in_order(roots, children):
        done[each] = with_children(each, done.__getitem__) if children(each) else new(each)
    return [done[root] for root in roots]
