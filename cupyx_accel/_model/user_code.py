"""The C source of a user's `ReductionKernel`, and the types that one call gives it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cupyx_accel._model.dtypes import DType, is_bfloat16, is_half

_INTEGERS = {"signed char": "i1", "short": "i2", "int": "i4", "long long": "i8"}
# The keys are CuPy's names for the C types, since users write their expressions for those.
C_TYPES = (
    {"bool": "b1", "float16": "f2", "float": "f4", "double": "f8"}
    | {"thrust::complex<float>": "c8", "thrust::complex<double>": "c16"}
    | _INTEGERS
    | {
        f"unsigned {name.removeprefix('signed ')}": f"u{code[1]}"
        for name, code in _INTEGERS.items()
    }
)
_NAMES = {code: name for name, code in C_TYPES.items()}


def c_type(dtype: DType) -> str:
    return "bfloat16" if is_bfloat16(dtype) else _NAMES[f"{dtype.kind}{dtype.itemsize}"]


def cupy_includes(used: Iterable[DType]) -> tuple[str, ...]:
    """Return the lines that CuPy puts in front of a kernel with these dtypes."""
    halves = sorted({f"{c_type(dtype)}.cuh" for dtype in used if is_half(dtype)})
    headers = "complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h", *halves
    return tuple(f"#include <cupy/{header}>" for header in headers)


class Parameter(NamedTuple):
    name: str
    type: DType | str  # a string is a placeholder, such as "T"
    is_plain: bool  # it is accessed one element at a time, and is not written if an input


@dataclass(frozen=True, eq=False)
class UserCode:
    """A user's kernel source. It is compared by identity, which keeps it cheap in a key."""

    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    map: str
    reduce: str
    post_map: str
    identity: str
    reduce_type: str
    preamble: str
    options: tuple[str, ...]


class Argument(NamedTuple):
    name: str
    dtype: DType


class TypedCode(NamedTuple):
    """The code, once a call has said which inputs are arrays and what each placeholder is."""

    code: UserCode
    placeholders: tuple[Argument, ...]
    arrays: tuple[Argument, ...]
    scalars: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
