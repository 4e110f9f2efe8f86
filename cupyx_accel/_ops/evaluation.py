"""A formula on arrays, for the host and for Dask: its expressions, and the ends of its folds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import (
    Cast,
    Constant,
    Elementwise,
    Expression,
    Input,
    Scalar,
    in_order,
)
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.operators import Chunk, Fold, Result, State
from cupyx_accel._ops.precision import as_elements, rounded


class Operands(NamedTuple):
    inputs: Sequence[Array]
    scalars: Sequence[Any]

    @classmethod
    def split(cls, formula: Formula, values: Sequence[Any]) -> "Operands":
        return cls(values[: len(formula.inputs)], values[len(formula.inputs) :])


def evaluate(
    roots: Sequence[Expression],
    operands: Operands,
    answers: Mapping[Fold, Sequence[Array]] | None = None,
    cast: Callable[[Array, DType], Array] = rounded,
) -> list[Array]:
    values: dict[Expression, Array] = {}
    order = in_order(roots)
    last_users: dict[Expression, Expression | None] = {
        below: each for each in order for below in each.arguments
    }
    last_users.update(dict.fromkeys(roots))
    for each in order:
        op, dtype, arguments = each.op, each.dtype, [values[below] for below in each.arguments]
        for below in each.arguments:
            if last_users[below] is each:  # or a long formula would hold all its temporaries
                values.pop(below, None)
        if isinstance(op, Input):
            values[each] = operands.inputs[op.index]
            continue
        if isinstance(op, Scalar):
            value = np.array(operands.scalars[op.index], dtype)[()]
        elif isinstance(op, Constant):
            value = dtype.type(op.value)
        elif isinstance(op, Result):
            assert answers is not None
            value = answers[op.fold][op.index]
        elif isinstance(op, Cast):
            (value,) = arguments
        else:
            assert isinstance(op, Elementwise)
            value = op.on_arrays(*arguments)
        values[each] = cast(value, dtype)
    return [values[root] for root in roots]


def chunk_of(
    fold: Fold, operands: Operands, shape: tuple[int, ...], axes: tuple[int, ...]
) -> Chunk:
    """Return what a reducer takes of NumPy arrays. A cast that it can make itself is left to it."""
    element, *weights = fold.operands
    masks = [] if fold.where is None else [fold.where]
    is_left = dtypes.is_inexact(element.dtype) or np.can_cast(element.uncast.dtype, element.dtype)
    with np.errstate(invalid="ignore"):
        values, *others = evaluate(
            [element.uncast if is_left else element, *weights, *masks], operands
        )
    values = as_elements(np.asarray(values), element.dtype)
    if values.shape != shape:
        values = np.broadcast_to(values, shape)
    return Chunk(values, element.dtype, axes, others.pop() if masks else True, *others)


def _settled(fold: Fold, state: State, operands: Operands) -> tuple[State, float]:
    """Return the state with `initial` in it, and the value of `ddof`."""
    reducer = fold.reducer
    if fold.initial is not None:
        (initial,) = evaluate([fold.initial.astype(dtypes.wide(fold.element))], operands)
        state = reducer.merge(reducer.transform(initial), state)
    return state, 0 if fold.ddof is None else evaluate([fold.ddof], operands)[0]


def finalize(
    formula: Formula,
    states: Sequence[State],
    operands: Operands,
    cast: Callable[[Array, DType], Array] = rounded,
) -> list[Array]:
    """Return the formula's results, from the state of each of its folds."""
    pairs = zip(formula.folds, states, strict=True)
    answers = {
        fold: fold.reducer.finalize(*_settled(fold, state, operands)) for fold, state in pairs
    }
    return evaluate(formula.results, operands, answers, cast)


def warnings_of(formula: Formula, states: Sequence[State], operands: Operands) -> Iterator[str]:
    for fold, state in zip(formula.folds, states, strict=True):
        if message := fold.reducer.warning(*_settled(fold, state, operands)):
            yield message
