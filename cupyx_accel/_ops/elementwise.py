"""Expressions of NumPy's ufuncs, whose CUDA is in elementwise.cuh."""

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Elementwise, Expression, node

# By about how many instructions each takes for float32.
_BY_COST = {
    1: """add subtract multiply negative positive absolute fabs square conjugate sign signbit
        copysign floor ceil trunc rint less less_equal greater greater_equal equal not_equal
        logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
        left_shift right_shift minimum maximum fmin fmax isnan isinf isfinite heaviside
        deg2rad radians rad2deg degrees""",
    10: "divide reciprocal sqrt exp exp2 ldexp bitwise_count",
    25: """log log2 log10 log1p expm1 cbrt hypot sinh cosh tanh arctan arcsin arccos erf
        floor_divide remainder fmod expit""",
    60: """sin cos tan arctan2 arcsinh arccosh arctanh power float_power logaddexp logaddexp2
        erfc gcd lcm""",
}
UFUNCS = {name: cost for cost, names in _BY_COST.items() for name in names.split()}
COMPLEX_UFUNCS = frozenset(
    """add subtract multiply divide reciprocal negative positive absolute square conjugate sign
    rint less less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor
    logical_not minimum maximum fmin fmax isnan isinf isfinite sqrt exp log log2 log10 power
    sin cos tan sinh cosh tanh""".split()  # noqa: SIM905
)

# The ufuncs behind Python's operators, by the names of their methods.
ARITHMETIC_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide",
    "floordiv": "floor_divide", "mod": "remainder", "pow": "power", "and": "bitwise_and",
    "or": "bitwise_or", "xor": "bitwise_xor", "lshift": "left_shift", "rshift": "right_shift",
}  # fmt: skip
BINARY_OPERATORS = ARITHMETIC_OPERATORS | {
    "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal",
    "ne": "not_equal",
}  # fmt: skip
UNARY_OPERATORS = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}

_WHERE, _IMAG = Elementwise("where", np.where), Elementwise("imag", np.imag)


def cost(name: str, dtype: DType) -> int:
    """Return about how many instructions a ufunc takes."""
    if UFUNCS[name] == 1:
        return 1
    # The others have no instruction of their own, least of all in double precision.
    is_double = dtypes.real_part(dtype).itemsize > 4
    return UFUNCS[name] * (2 if is_double else 1) * (3 if dtype.kind == "c" else 1)


def apply(ufunc: np.ufunc, *arguments: Expression, dtype: DType | None = None) -> Expression:
    """Return the ufunc of arguments that have its loop's dtypes; `dtype` is the result's."""
    name, loop = ufunc.__name__, arguments[0].dtype
    header = "ops/complex.cuh" if loop.kind == "c" else "ops/elementwise.cuh"
    op = Elementwise(name, ufunc, header, cost(name, loop))
    return node(op, arguments[0].dtype if dtype is None else dtype, *arguments)


def where(condition: Expression, x: Expression, y: Expression) -> Expression:
    return node(_WHERE, x.dtype, condition, x, y)


def imag(value: Expression) -> Expression:
    return node(_IMAG, dtypes.real_part(value.dtype), value)
