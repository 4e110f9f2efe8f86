"""The loops of CuPy's ufuncs as expressions. Their C++ is CuPy's own, and so are their bits."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression, StockLoop, node
from cupyx_accel._model.user_code import c_type, cupy_includes
from cupyx_accel._ops import elementwise

# About how many instructions a function takes that is a library of its own, or that is unknown.
_LIBRARY_COST, _UNKNOWN_COST = 400, 60
_MIN_LIBRARY_LENGTH = 1000
_ALIASES = {"true_divide": "divide", "copy": "positive", "where": "positive", "clip": "minimum"}


class Loop(NamedTuple):
    """What a ufunc of CuPy's does for one choice of dtypes."""

    name: str
    preamble: str
    routine: str  # statements from `in0` and so on, to `out0` and so on
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]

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


def _definition(loop: Loop, given: Sequence[DType], stored: Sequence[DType]) -> str:
    """Return a function's parameters and body. It casts as CuPy's kernel does, in and out."""
    lines = [f"typedef {c_type(dtype)} in{k}_type;" for k, dtype in enumerate(loop.inputs)]
    lines += [f"typedef {c_type(dtype)} out{k}_type;" for k, dtype in enumerate(loop.outputs)]
    for k, (own, wanted) in enumerate(zip(given, loop.inputs, strict=True)):
        value = _cast(f"accel::reinterpret<{c_type(own)}>(_accel_in{k})", own, wanted)
        lines.append(f"const in{k}_type in{k}({value});")
    lines += [*(f"out{k}_type out{k};" for k in range(len(stored))), f"{loop.routine};"]
    for k, (own, wanted) in enumerate(zip(loop.outputs, stored, strict=True)):
        lines += [
            f"{c_type(wanted)} _accel_out{k};",
            f"_accel_out{k} = {_cast(f'out{k}', own, wanted)};",
        ]
    results = (f"accel::reinterpret<{_ours(each)}>(_accel_out{k})" for k, each in enumerate(stored))
    lines.append(f"return accel::tuple({', '.join(results)});")
    parameters = ", ".join(f"{_ours(dtype)} _accel_in{k}" for k, dtype in enumerate(given))
    return "\n".join([f"({parameters}) {{", *lines, "}"])


def _ours(dtype: DType) -> str:
    name = cuda_type(dtype)
    return name if dtype in (dtypes.FLOAT32, dtypes.FLOAT64) else f"accel::{name}"


def apply_loop(
    loop: Loop, arguments: Sequence[Expression], stored: Sequence[DType]
) -> tuple[Expression, ...]:
    """Return the loop's results, cast to the dtypes `stored`."""
    given = [argument.dtype for argument in arguments]
    if loop.name == "copy" and given == [*stored]:
        return (*arguments,)
    definition = _definition(loop, given, stored)
    name = f"_accel_{hashlib.sha256((loop.preamble + definition).encode()).hexdigest()[:16]}"
    includes = cupy_includes([*given, *loop.inputs, *loop.outputs, *stored])
    parts = includes, loop.preamble, f"__device__ __forceinline__ auto {name}{definition}"
    return tuple(
        node(
            StockLoop(name, _needs_gpu, "common/operands.cuh", loop.cost, k, *parts),
            dtype,
            *arguments,
        )
        for k, dtype in enumerate(stored)
    )
