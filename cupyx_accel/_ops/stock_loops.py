"""The loops of CuPy's ufuncs as expressions. Their C++ is CuPy's own, and so are their bits."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression, Scalar, StockLoop, node
from cupyx_accel._model.user_code import c_type, cupy_includes
from cupyx_accel._ops import elementwise

_HEADER = "ops/stock_loops.cuh"
_WIDE_REALS = dtypes.FLOAT32, dtypes.FLOAT64
# About how many instructions a function takes that is a library of its own, or that is unknown.
_LIBRARY_COST, _UNKNOWN_COST = 400, 60
_MIN_LIBRARY_LENGTH = 1000
_ALIASES = {"true_divide": "divide", "copy": "positive", "where": "positive", "clip": "minimum"}
_ALIASES |= {"fix": "trunc", "nextafter": "ldexp", "divmod": "remainder"}
_ALIASES |= {"is_close": "divide", "is_close_complex": "hypot"}


class Loop(NamedTuple):
    """What a ufunc of CuPy's does for one choice of dtypes."""

    name: str
    preamble: str
    routine: str  # statements from `in0` and so on, to `out0` and so on
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]

    @property
    def is_compound(self) -> bool:
        """Whether it may round more than once."""
        kinds = {dtypes.kind(dtype) for dtype in (*self.inputs, *self.outputs)}
        return "c" in kinds or ("f" in kinds and self.cost > 1)

    @property
    def may_pick_an_operand(self) -> bool:
        """Whether its float result may be one of its operands, as far as a compiler can tell."""
        is_arithmetic = self.is_compound or self.name in ("add", "subtract", "multiply")
        return dtypes.kind(self.outputs[0]) == "f" and not is_arithmetic

    @property
    def takes_numbers(self) -> bool:
        """CuPy's kernel works out what depends on numbers alone ahead of its loop, with FMAs of
        its own. Only for NumPy's few compound functions do the tests show that it changes no bit.
        """
        return _ALIASES.get(self.name, self.name) in elementwise.UFUNCS

    @property
    def cost(self) -> int:
        if "#include" in self.preamble or len(self.preamble) >= _MIN_LIBRARY_LENGTH:
            return _LIBRARY_COST
        name = _ALIASES.get(self.name, self.name)
        return (
            elementwise.cost(name, self.inputs[-1]) if name in elementwise.UFUNCS else _UNKNOWN_COST
        )


def _needs_gpu(*arguments: Any) -> NoReturn:
    raise TypeError("CuPy's loops run only on a GPU")


def _cast(value: str, source: DType, target: DType) -> str:
    """Return what CuPy initialises a `target` from."""
    if source.kind == target.kind or source.kind not in "bc":
        return value
    if source.kind == "b":
        return f"({value}) ? 1 : 0"
    return f"({value}) != {c_type(source)}()" if target.kind == "b" else f"({value}).real()"


def _definition(loop: Loop, arguments: Sequence[Expression], stored: Sequence[DType]) -> str:
    """Return a function's parameters and body. It casts as CuPy's kernel does, in and out."""

    def kept_apart(value: str, dtype: DType) -> str:
        """ptxas forgets to flush subnormals in a comparison whose result has been pinned."""
        return f"accel::pinned({value})" if loop.is_compound and dtype.kind != "b" else value

    def operand(value: str, argument: Expression, wanted: DType, repeats: int) -> str:
        if isinstance(argument.op, Scalar):
            return value
        # A compiler that saw `min(x, x)` would drop the step, which flushes subnormals.
        if repeats and loop.may_pick_an_operand:
            return f"accel::opaque_bits({value}, {repeats})"
        # A compiler that knew `b == b` would drop a product with it, which flushes subnormals.
        if isinstance(argument.op, StockLoop) and argument.dtype.kind == "b" != wanted.kind:
            return f"accel::opaque_bits({value})"
        return kept_apart(value, argument.dtype)

    lines = [f"typedef {c_type(dtype)} in{k}_type;" for k, dtype in enumerate(loop.inputs)]
    lines += [f"typedef {c_type(dtype)} out{k}_type;" for k, dtype in enumerate(loop.outputs)]
    for k, (argument, wanted) in enumerate(zip(arguments, loop.inputs, strict=True)):
        value = operand(f"_accel_in{k}", argument, wanted, arguments[:k].count(argument))
        value = f"accel::to_cupy<{c_type(argument.dtype)}>({value})"
        lines.append(f"const in{k}_type in{k}({_cast(value, argument.dtype, wanted)});")
    lines += [*(f"out{k}_type out{k};" for k in range(len(stored))), f"{loop.routine};"]
    results = []
    for k, (own, wanted) in enumerate(zip(loop.outputs, stored, strict=True)):
        lines.append(f"{c_type(wanted)} _accel_out{k};")
        lines.append(f"_accel_out{k} = {_cast(f'out{k}', own, wanted)};")
        results.append(kept_apart(f"accel::from_cupy<{_ours(wanted)}>(_accel_out{k})", wanted))
    lines.append(f"return accel::tuple({', '.join(results)});")
    parameters = (f"{_ours(each.dtype)} _accel_in{k}" for k, each in enumerate(arguments))
    return "\n".join([f"({', '.join(parameters)}) {{", *lines, "}"])


def _ours(dtype: DType) -> str:
    name = cuda_type(dtype)
    return name if dtype in _WIDE_REALS else f"accel::{name}"


def apply_loop(
    loop: Loop, arguments: Sequence[Expression], stored: Sequence[DType]
) -> tuple[Expression, ...]:
    """Return the loop's results, cast to the dtypes `stored`."""
    given = [argument.dtype for argument in arguments]
    if loop.name == "copy" and given == [*stored]:
        return (*arguments,)
    definition = _definition(loop, arguments, stored)
    name = f"_accel_{hashlib.sha256((loop.preamble + definition).encode()).hexdigest()[:16]}"
    includes = cupy_includes([*given, *loop.inputs, *loop.outputs, *stored])
    source = includes, loop.preamble, f"__device__ __forceinline__ auto {name}{definition}"
    is_real_sum = loop.name in ("add", "subtract") and stored[0] == loop.outputs[0] in _WIDE_REALS
    ops = (
        StockLoop(
            name, _needs_gpu, _HEADER, loop.cost, k, is_real_sum or dtype.kind == "b", *source
        )
        for k, dtype in enumerate(stored)
    )
    return tuple(node(op, dtype, *arguments) for op, dtype in zip(ops, stored, strict=True))
