"""A user's C expressions as a formula, and as the functions that user_bridge.cuh declares."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from cupyx_accel._model.cuda_types import Cost, CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Elementwise, node
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Chunk, Fold, Reducer, Result, State, Usage
from cupyx_accel._model.user_code import C_TYPES, Argument, TypedCode, c_type, cupy_includes
from cupyx_accel._ops.user_doubts import DEFINITION, EXTREME_STATE

_HEADER = "ops/user_kernel.cuh"
_WORD = np.dtype("u4")

_SIZES = {name: int(code[1:]) for name, code in C_TYPES.items()}
_SIZES |= {"bfloat16": 2, "char": 1, "unsigned": 4, "long": 8, "unsigned long": 8}
_SIZES |= {"size_t": 8, "ptrdiff_t": 8}
_COSTLY = re.compile(r"\b(exp|log|pow|a?sin|a?cos|a?tan|erf|[lt]gamma|cbrt|hypot|fmod)\w{0,3}\s*\(")


def _needs_gpu(*arguments: Any) -> NoReturn:
    raise TypeError("C expressions run only on a GPU")


@dataclass(frozen=True)
class UserReducer(Reducer):
    """Its results are the words of its state, from which the post-map makes the outputs."""

    words: int = 1
    cost: Cost = Cost.LIGHT
    compares: bool = False

    def partial(self, chunk: Chunk) -> State:
        _needs_gpu()

    def merge(self, earlier: State, later: State) -> State:
        _needs_gpu()

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (_WORD,) * self.words

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        state = instantiate("Tuple", *self.state_dtypes(fold.element))
        stored = instantiate("Tuple", *(operand.dtype for operand in fold.operands))
        op = instantiate("UserReducer", state, stored, self.compares)
        return CudaOp(op, _HEADER, self.words * _WORD.itemsize, self.cost, fold.operands)


def _state_bytes(typed: TypedCode) -> int:
    """Return the size of the reduce type. Raises TypeError for a class, whose `+` is unknown."""
    code = typed.code
    aliases = {name: c_type(dtype) for name, dtype in typed.placeholders}
    for meaning, name in re.findall(r"\btypedef\s+([\w\s:<>]+?)\s+(\w+)\s*;", code.preamble):
        aliases[name] = aliases.get(meaning, meaning)

    def size_of(spelling: str) -> int:
        name = " ".join(spelling.split())
        name = aliases.get(name, name)
        if part := re.fullmatch(r"(?:thrust::)?complex ?< ?(\w+) ?>", name):
            name = f"thrust::complex<{aliases.get(part[1], part[1])}>"
        if name not in _SIZES:
            raise TypeError(f"its reduce_type {code.reduce_type} is not known to be a number")
        return _SIZES[name]

    if code.reduce_type == EXTREME_STATE:
        return 2 * max(size_of("type_in0_raw"), _WORD.itemsize)  # beside an int
    return size_of(code.reduce_type)


def user_formula(typed: TypedCode, scalars_fit: Sequence[bool]) -> Formula:
    """Return the formula. `scalars_fit` says which need no check of their values."""
    code, builder = typed.code, FormulaBuilder()
    arrays = [builder.input(dtype) for _, dtype in typed.arrays]
    pairs = zip(typed.scalars, scalars_fit, strict=True)
    scalars = [builder.scalar(name, dtype, fits) for (name, dtype), fits in pairs]
    words = -(-_state_bytes(typed) // _WORD.itemsize)
    cost = Cost.HEAVY if _COSTLY.search(f"{code.map} {code.preamble}") else Cost.LIGHT
    compares = re.search("min|max|[<>]", code.reduce) is not None
    reducer = UserReducer("user", _needs_gpu, words=words, cost=cost, compares=compares)
    fold = Fold(reducer, (*arrays, *scalars))
    state = [node(Result(fold, index), _WORD) for index in range(words)]

    outputs = [dtype for _, dtype in typed.outputs]
    types = (
        instantiate("Tuple", *outputs),
        instantiate("Tuple", *(x.dtype for x in state + scalars)),
    )
    names = (instantiate("user_output", index, words, *types) for index in range(len(outputs)))
    return builder.formula(
        *(
            node(Elementwise(name, _needs_gpu, _HEADER), dtype, *state, *scalars)
            for name, dtype in zip(names, outputs, strict=True)
        )
    )


def _constants(arguments: Sequence[Argument]) -> str:
    return "\n".join(
        f"const {c_type(dtype)} {name} = _accel_read<{c_type(dtype)}>(_accel_values[{index}]);"
        for index, (name, dtype) in enumerate(arguments)
    )


def user_source(typed: TypedCode) -> str:
    """Return the user's source in the setting that CuPy gives it, and the bridge's functions."""
    code, outputs = typed.code, typed.outputs
    used = [dtype for _, dtype in (*typed.arrays, *typed.scalars, *outputs)]
    definitions = filter(None, map(DEFINITION.fullmatch, code.options))
    lines = [
        *(f"#define {each[1]} {1 if each[2] is None else each[2]}" for each in definitions),
        *cupy_includes(used),
        *(f"typedef {c_type(dtype)} {name};" for name, dtype in typed.placeholders),
        "typedef int IndexT;",
        code.preamble,
        "",  # in case the preamble ends in a backslash
        f"typedef {code.reduce_type} _type_reduce;",
        f"static_assert(sizeof(_type_reduce) <= {_state_bytes(typed)});",
        "__device__ void _accel_identity(void* _accel_state) {",
        f"_accel_write(_accel_state, _type_reduce({code.identity}));",
        "}",
        "__device__ void _accel_map(void* _accel_state, const void* const* _accel_values) {",
        _constants([*typed.arrays, *typed.scalars]),
        f"_accel_write(_accel_state, static_cast<_type_reduce>({code.map}));",
        "}",
        "__device__ void _accel_reduce(void* _accel_state, const void* _accel_other) {",
        "_type_reduce a = _accel_read<_type_reduce>(_accel_state);",
        "_type_reduce b = _accel_read<_type_reduce>(_accel_other);",
        f"a = ({code.reduce});",
        "_accel_write(_accel_state, a);",
        "}",
        "__device__ void _accel_post_map(const void* _accel_state,",
        "const void* const* _accel_values, void* const* _accel_outputs) {",
        _constants(typed.scalars),
        *(f"{c_type(dtype)} {name}{{}};" for name, dtype in outputs),
        # In a scope of its own, `a` hides an argument of that name, as it does in CuPy.
        f"{{ _type_reduce a = _accel_read<_type_reduce>(_accel_state); ({code.post_map}); }}",
        *(f"_accel_write(_accel_outputs[{k}], {name});" for k, (name, _) in enumerate(outputs)),
        "}",
    ]
    # NVRTC takes letters beyond ASCII in a name only as universal character names.
    return re.sub(r"[^\0-\x7f]", lambda found: f"\\U{ord(found[0]):08x}", "\n".join(lines) + "\n")
