"""Scalar expressions: what a kernel computes from one element of each operand.

Equal expressions are one object, so they compare and hash by identity however deep they are.
"""

import operator
import weakref
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from cupyx_accel._model.dtypes import DType, canonical


@dataclass(frozen=True)
class Input:
    """An element of the array with this index."""

    index: int


@dataclass(frozen=True)
class Scalar:
    """The run-time scalar with this index."""

    index: int


@dataclass(frozen=True)
class Constant:
    """A whole number that is a part of the kernel's source."""

    value: int


@dataclass(frozen=True)
class Cast:
    """NumPy's unsafe cast of the argument."""


@dataclass(frozen=True)
class Elementwise:
    """A function of the arguments. In CUDA it is `ufunc::name`, and `header` defines it."""

    name: str
    on_arrays: Callable[..., Any] = field(compare=False)
    header: str = "ops/elementwise.cuh"
    cost: int = 1  # about how many instructions it takes


@dataclass(frozen=True)
class StockLoop(Elementwise):
    """One output of a loop of CuPy's. `definition` defines `name`, which takes stored values."""

    output: int = 0
    is_settled: bool = False  # Nothing that follows can change how it is rounded.
    includes: tuple[str, ...] = field(default=(), compare=False)
    preamble: str = field(default="", compare=False)
    definition: str = field(default="", compare=False)


@dataclass(frozen=True, eq=False)
class Expression:
    """A node of an expression, which must be made with `node`.

    `op` is one of the classes above, or a reducer's `Result`.
    """

    op: Hashable
    dtype: DType
    arguments: tuple["Expression", ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return node, (self.op, self.dtype, *self.arguments)

    def astype(self, dtype: DType) -> "Expression":
        return self if dtype == self.dtype else node(Cast(), dtype, self)

    @property
    def uncast(self) -> "Expression":
        """The argument if this expression is a cast, and otherwise the expression itself."""
        return self.arguments[0] if isinstance(self.op, Cast) else self


_interned: "weakref.WeakValueDictionary[Hashable, Expression]" = weakref.WeakValueDictionary()


def node(op: Hashable, dtype: DType, *arguments: Expression) -> Expression:
    dtype = canonical(dtype)
    return _interned.setdefault((op, dtype, arguments), Expression(op, dtype, arguments))


def in_order(
    roots: Iterable[Expression],
    children: Callable[[Expression], Iterable[Expression]] = operator.attrgetter("arguments"),
) -> list[Expression]:
    """Return every node below the roots once, each after its children."""
    done: dict[Expression, None] = {}
    pending = list(roots)[::-1]
    while pending:
        waiting = [child for child in children(pending[-1]) if child not in done]
        if waiting:
            pending += reversed(waiting)
        else:
            done[pending.pop()] = None
    return list(done)
