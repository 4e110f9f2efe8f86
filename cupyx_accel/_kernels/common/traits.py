"""A formula as CUDA source: the `Formula` struct that operands.cuh describes."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from cupyx_accel._kernels.common.integers import round_up
from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import Cost, CudaOp, cuda_type, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import (
    Cast,
    Constant,
    Elementwise,
    Expression,
    Input,
    Scalar,
    StockLoop,
    in_order,
)
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.operators import Fold, Result, Usage
from cupyx_accel._model.plan import Program

_MAX_INPUTS = 64  # each has a bit in a mask
_MAX_SCALAR_WORDS = 256  # half of the 4 KB that a kernel's arguments may take
# A formula has each cost from this many instructions for an element.
_COSTS_FROM = {Cost.LIGHT: 0, Cost.MODERATE: 16, Cost.HEAVY: 48}


@dataclass(frozen=True, eq=False)
class KernelTraits:
    """What a kernel computes, as opposed to how it walks the arrays."""

    source: str
    stock_source: str  # the loops of CuPy's that `source` calls, if any
    headers: tuple[str, ...]
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]
    scalars: tuple[DType, ...]
    state_bytes: int  # at most; 0 without a reducer
    cost: Cost
    instructions: int  # for each element, roughly, apart from the reducer's
    is_monotone: bool
    is_levelled: bool
    is_named: bool  # the formula is a call of one of our operators
    programs: dict[Hashable, Program] = field(default_factory=dict)  # made from these traits so far

    @property
    def is_heavy(self) -> bool:
        return self.cost is Cost.HEAVY


def scalar_words(scalars: Sequence[DType]) -> int:
    return sum(2 if dtype.kind == "c" else 1 for dtype in scalars)


def reason_operands_do_not_fit(formula: Formula) -> str | None:
    if scalar_words([each.dtype for each in formula.scalars]) > _MAX_SCALAR_WORDS:
        return f"a kernel takes up to {_MAX_SCALAR_WORDS} different numbers"
    if len(formula.inputs) > _MAX_INPUTS:
        return f"a kernel takes up to {_MAX_INPUTS} arrays"
    return None


class _Body:
    """The statements of one function: a local variable for each node that is asked for."""

    def __init__(self, formula: Formula) -> None:
        self._formula = formula
        self.names: dict[Expression, str] = {}
        self._lines: list[str] = []

    def stored(self, root: Expression) -> str:
        for each in in_order([root]):
            if each not in self.names:
                value, self.names[each] = self._spell(each), f"v{len(self.names)}"
                self._lines.append(f"const {cuda_type(each.dtype)} {self.names[each]} = {value};")
        return self.names[root]

    def widened(self, root: Expression) -> str:
        return f"widen({self._operand(root)})"

    def _operand(self, root: Expression) -> str:
        """CuPy stores what a loop gives, so nothing may contract with its last operation."""
        name = self.stored(root)
        return (
            f"opaque_bits({name})"
            if isinstance(root.op, StockLoop) and not root.op.is_settled
            else name
        )

    def _spell(self, each: Expression) -> str:
        op, formula, stored_type = each.op, self._formula, cuda_type(each.dtype)
        if isinstance(op, Input):
            return f"get<{op.index}>(inputs)"
        if isinstance(op, Scalar):
            word = scalar_words([scalar.dtype for scalar in formula.scalars[: op.index]])
            method = "exact_scalar" if formula.follows_cupy else "scalar"
            return f"arguments.{method}<{stored_type}>({word})"
        if isinstance(op, StockLoop):
            return f"get<{op.output}>({op.name}({', '.join(map(self._operand, each.arguments))}))"
        if isinstance(op, Cast):
            value = self.names[each.arguments[0]]
        elif isinstance(op, Constant):
            value = str(op.value)
        elif isinstance(op, Result):
            value = f"get<{op.index}>({_part('answers', formula, op.fold)})"
        else:
            assert isinstance(op, Elementwise)
            value = f"ufunc::{op.name}({', '.join(map(self.widened, each.arguments))})"
            if each.dtype.kind in "iu":
                return f"opaque(convert<{stored_type}>({value}))"
        return f"convert<{stored_type}>({value})"

    def function(self, declaration: str, returned: str) -> list[str]:
        statements = (*self._lines, f"return {returned};")
        return [f"static {declaration} {{", *(f"  {line}" for line in statements), "}"]


def _part(name: str, formula: Formula, fold: Fold) -> str:
    return name if len(formula.folds) == 1 else f"get<{formula.folds.index(fold)}>({name})"


def _tupled(values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else f"tuple({', '.join(values)})"


def _transform(body: _Body, formula: Formula, ops: list[CudaOp]) -> list[str]:
    items = []
    for fold, op in zip(formula.folds, ops, strict=True):
        value = _tupled([body.widened(operand) for operand in op.operands])
        present = "present" if fold.where is None else f"present & {body.widened(fold.where)}"
        items.append(f"item({value}, position, {present})")
    parameters = "const Arguments& arguments, Inputs inputs, Index position, bool present"
    return body.function(f"auto transform({parameters})", _tupled(items))


def _project(body: _Body, formula: Formula, ops: list[CudaOp]) -> list[str]:
    answers = []
    for fold, op in zip(formula.folds, ops, strict=True):
        state = _part("state", formula, fold)
        if fold.initial is not None and not formula.is_partial:
            state = f"with_initial<{op.type}>({body.widened(fold.initial)}, {state})"
        ddof = "0" if fold.ddof is None else body.widened(fold.ddof.astype(dtypes.FLOAT64))
        method = "partial" if formula.is_partial else "project"
        answers.append(f"{op.type}::{method}({state}, {{double(length), {ddof}}})")
    parameters = "const Arguments& arguments, Op::State state, i64 length"
    return body.function(f"auto project({parameters})", _tupled(answers))


def _results(body: _Body, formula: Formula, outputs: tuple[DType, ...]) -> list[str]:
    pairs = zip(formula.results, outputs, strict=True)
    values = ", ".join([body.stored(result.astype(dtype)) for result, dtype in pairs])
    mask = sum(1 << each.op.index for each in body.names if isinstance(each.op, Input))
    declaration = "Outputs results(const Arguments& arguments, Inputs inputs, Answers answers)"
    return [
        f"static constexpr u64 kInputsOfResults = {mask}ull;",
        "template <class Answers>",
        *body.function(declaration, f"tuple({values})"),
    ]


def _state_bytes(ops: list[CudaOp]) -> int:
    alignment = min(8, max((op.state_bytes for op in ops), default=1))
    return sum(round_up(op.state_bytes, alignment) for op in ops)


def _stock_source(used: list[Hashable]) -> str:
    loops = [op for op in used if isinstance(op, StockLoop)]
    parts = [line for loop in loops for line in loop.includes]
    parts += [loop.preamble for loop in loops] + [loop.definition for loop in loops]
    return "\n".join(dict.fromkeys(parts))


@functools.lru_cache(maxsize=1024)
def kernel_traits(formula: Formula, outputs: tuple[DType, ...], usage: Usage) -> KernelTraits:
    """Return the traits of a kernel that casts the formula's results to `outputs`."""
    are_halves = all(
        isinstance(result.op, Result) and dtype.itemsize == 2
        for result, dtype in zip(formula.results, outputs, strict=True)
    )
    usage = usage._replace(is_partial=formula.is_partial, has_half_results=are_halves)
    ops = [fold.reducer.cuda(fold, usage) for fold in formula.folds]
    state_bytes = _state_bytes(ops)
    transform, project, results = bodies = [_Body(formula) for _ in range(3)]
    members = [
        f"using Inputs = {instantiate('Tuple', *formula.inputs or [dtypes.BOOL])};",
        f"using Outputs = {instantiate('Tuple', *outputs)};",
    ]
    if ops:
        types = [op.type for op in ops]
        members += [
            f"using Op = {types[0] if len(ops) == 1 else instantiate('Reducers', *types)};",
            f"static constexpr bool kRepeats = {str(usage.repeats).lower()};",
            f"static_assert(sizeof(Op::State) <= {state_bytes});",
            *_transform(transform, formula, ops),
            *_project(project, formula, ops),
        ]
    members += _results(results, formula, outputs)

    used = [each.op for body in bodies for each in body.names]
    headers = [op.header for op in (*ops, *used) if isinstance(op, CudaOp | Elementwise)]
    for_each_element = (transform if ops else results).names
    work = sum(each.op.cost for each in for_each_element if isinstance(each.op, Elementwise))
    costs = [cost for cost, least in _COSTS_FROM.items() if work >= least] + [op.cost for op in ops]
    return KernelTraits(
        source="\n".join(["struct Formula {", *(f"  {line}" for line in members), "};"]),
        stock_source=_stock_source(used),
        headers=tuple(dict.fromkeys(headers)),
        inputs=formula.inputs,
        outputs=outputs,
        scalars=tuple(scalar.dtype for scalar in formula.scalars),
        state_bytes=state_bytes,
        cost=max(costs),
        instructions=work,
        is_named=formula.operator is not None,
        is_monotone=any(op.is_monotone for op in ops),
        is_levelled=any(op.is_levelled for op in ops),
    )
