"""From a term and the shapes of its operands to a request."""

import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cupyx_accel._dispatch import operands
from cupyx_accel._fuse.values import request_for
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array, ArraySpec, broadcast_shapes, packed
from cupyx_accel._model.dtypes import DType, drops_imaginary_part
from cupyx_accel._model.expressions import Expression, Input, Scalar, node
from cupyx_accel._model.formula import Formula, FormulaBuilder, with_leaves
from cupyx_accel._model.generated import compiled
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.map import Shift, StockMapRequest
from cupyx_accel._ops.stock_loops import apply_loop
from cupyx_accel._statements.terms import Number, Term, is_supported

_FINGERPRINT = (
    "({0}.shape, {0}.strides, {0}.dtype, "
    f"(data := {{0}}.data).ptr & {MAX_ALIGNMENT - 1}, data.device_id), "
)


@functools.lru_cache(maxsize=1024)
def _binder(
    leaves: int, arrays: tuple[int, ...], numbers: tuple[int, ...], distances: tuple[int, ...]
) -> Callable[..., Any]:
    """Generate `Tape.bind`. Fingerprints are written inline, since a call for each is too slow."""
    shapes = [_FINGERPRINT.format(f"v{k}") for k in arrays]
    shapes += [f"v{k}, " for k in distances]
    return compiled(
        f"""def bind(out, operands):
            {"".join(f"v{k}, " for k in range(leaves))} = operands
            shapes = None if out is None else fingerprint(out), {"".join(shapes)}
            return shapes, (out, {"".join(f"v{k}, " for k in arrays + numbers)})""",
        "<the binder of a tape>",
        {"fingerprint": operands.fingerprint},
    )


class Tape:
    """A term whose leaves are a kernel's operands. An array that comes twice is loaded once.

    `repeats` has for each leaf the place of the first that is the same object, or is empty.
    """

    def __init__(self, term: Term, repeats: tuple[int, ...]) -> None:
        self.term, self._repeats = term, repeats
        self.name = term.operation.name if term.operations == 1 else "a statement"
        self._builder, self._places = FormulaBuilder(), itertools.count()
        self._loaded: dict[int, Expression] = {}
        self._arrays: list[int] = []
        self._numbers: list[int] = []
        self._distances: list[int] = []
        self.rolls: list[tuple[int, int]] = []  # the input and the axis of each distance
        self._arguments = self._arguments_of(term)
        # These are the places of the arrays that are not rolled, since only those can share a load.
        self.unrolled = [p for k, p in enumerate(self._arrays) if k not in dict(self.rolls)]
        self.pick_unrolled = operator.itemgetter(*self.unrolled or [0])
        self.formula = functools.cache(self._formula)

    def arrays(self, operands: Sequence[Any]) -> list[Array]:
        return [operands[place] for place in self._arrays]

    @functools.cached_property
    def bind(self) -> Callable[[Array, Sequence[Any]], tuple[Shapes, tuple[Any, ...]]]:
        """A function from `out` and the operands to a key's shapes and a runner's arguments."""
        places = map(tuple, (self._arrays, self._numbers, self._distances))
        return _binder(self.term.leaves, *places)

    def _arguments_of(self, term: Term) -> list[Expression]:
        arguments: list[Expression] = []
        for each, wanted in zip(term.operands, term.loop.inputs, strict=True):
            if isinstance(each, Term):
                arguments += apply_loop(each.loop, self._arguments_of(each), each.dtypes)
            elif isinstance(each, Number):
                self._numbers.append(next(self._places))
                arguments.append(self._builder.scalar("a number", wanted, always_fits=True))
            else:
                arguments.append(self._load(each, term.operation.rolled))
        return arguments

    def _load(self, dtype: DType, rolled: tuple[int, ...]) -> Expression:
        place = next(self._places)
        first = self._repeats[place] if self._repeats and not rolled else place
        if first not in self._loaded or rolled:
            self._arrays.append(place)
            loaded = self._builder.input(dtype)
            self.rolls += [(len(self._arrays) - 1, axis) for axis in rolled]
            self._distances += itertools.islice(self._places, len(rolled))
            if rolled:
                return loaded
            self._loaded[first] = loaded
        return self._loaded[first]

    def leading_operands(self, count: int) -> Formula:
        """Return the formula whose results are the first `count` operands of the last operation."""
        return self._builder.formula(*self._arguments[:count])

    def _formula(self, results: tuple[DType, ...]) -> Formula:
        return self._builder.formula(*apply_loop(self.term.loop, self._arguments, results))


def _new_result(like: ArraySpec, shape: tuple[int, ...], dtype: DType, order: str) -> ArraySpec:
    """Return a new array, laid out as CuPy would for this `order`."""
    if order == "C" or (order != "F" and like.is_c_contiguous):
        return packed(shape, dtype, like.device)
    backwards = like._replace(shape=like.shape[::-1], strides=like.strides[::-1])
    axes = list(range(len(shape)))
    if order == "F" or backwards.is_c_contiguous:
        axes.reverse()
    elif order == "K":
        axes.sort(key=lambda axis: -abs(like.strides[axis]))
    if axes != sorted(axes) and 1 in shape:
        raise ValueError("CuPy has its own strides for an axis of length 1")
    return packed(shape, dtype, like.device, axes)


def _check_out(term: Term, out: ArraySpec, shape: tuple[int, ...]) -> None:
    operands.check_out_shape(out, shape)
    casting: Any = term.operation.casting or term.operation.ufunc._default_casting
    (dtype,) = term.dtypes
    if not (is_supported(out.dtype) and np.can_cast(dtype, out.dtype, casting)):
        raise TypeError(f"out cannot take {dtype}")
    if drops_imaginary_part(dtype, out.dtype):
        raise TypeError("CuPy warns of the loss of an imaginary part")


def map_request(function: str, shapes: Shapes, tape: Tape, in_place: bool) -> StockMapRequest:
    """`shapes` describes `out` or None, then the arrays, and last the distances of the rolls."""
    term, count = tape.term, len(shapes) - len(tape.rolls)
    specs = operands.describe_all([each for each in shapes[:count] if each is not None])
    shape = broadcast_shapes(*(spec.shape for spec in specs))
    if 0 in shape:
        raise ValueError("the result is empty")
    if shapes[0] is None:
        inputs, order = specs, term.operation.order
        outputs = [_new_result(specs[0], shape, dtype, order) for dtype in term.dtypes]
    else:
        inputs, outputs = specs[1:], [operands.describe_out(shapes[0], specs[0]) or specs[0]]
        _check_out(term, outputs[0], shape)
    formula = tape.formula(tuple([each.dtype for each in outputs]))
    pairs = zip(tape.rolls, shapes[count:], strict=True)
    shifts = tuple([Shift(k, len(shape) + axis, distance) for (k, axis), distance in pairs])
    device = specs[0].device
    assert device is not None
    return StockMapRequest(
        function, (*inputs,), device, formula.scalars, formula, (*outputs,), in_place, shifts
    )


def fed_request(
    function: str, shapes: Shapes, tape: Tape, form: tuple[Any, ...], others: Shapes
) -> Any:
    """Return the request of a reduction or a scan whose input is the tape's result.

    `form` and the `others` after its input's shape are from the key that a real input would give.
    """
    inputs = operands.describe_all(shapes[1:])
    shape = broadcast_shapes(*(spec.shape for spec in inputs))
    request = request_for(form, packed(shape, tape.term.dtypes[0], inputs[0].device), *others)
    inputs = [a.with_unit_axes((1,) * (len(shape) - a.ndim) + a.shape) for a in inputs]
    formula = _fed_formula(request.formula, tape.formula(tape.term.dtypes))
    return dataclasses.replace(request, formula=formula, inputs=tuple(inputs))


@functools.lru_cache(maxsize=1024)
def _fed_formula(consumer: Formula, source: Formula) -> Formula:
    def fed(leaf: Expression) -> Expression:
        if isinstance(leaf.op, Scalar):
            return node(Scalar(len(source.scalars) + leaf.op.index), leaf.dtype)
        return source.results[0] if isinstance(leaf.op, Input) else leaf

    results = with_leaves(consumer.results, fed)
    return Formula(source.inputs, source.scalars + consumer.scalars, tuple(results))
