"""The floats that a traced function is given. Arithmetic among them is done on the host."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from cupyx_accel._dispatch.operands import DeferredScalar, TracedArray, is_scalar, scalar_type
from cupyx_accel._fuse.errors import cannot_follow

_BINARY_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_OTHER_OPERATORS = ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs")
_USES_OF_THE_VALUE = "bool float int index complex hash round trunc str format divmod rdivmod array"


class Number(DeferredScalar):
    """A scalar whose value is known only at each call, from the floats of that call.

    If the function wants the value itself, say for a branch, the arguments that it comes from are
    added to `wanted`. That spoils the trace, and the next is given them as they are.
    """

    def __init__(
        self,
        compute: Callable[[Sequence[Any]], Any],
        kind: type,
        arguments: frozenset[int],
        wanted: set[int],
    ) -> None:
        self.compute, self.type, self.arguments, self.wanted = compute, kind, arguments, wanted

    @property
    def sample(self) -> Any:
        return self.type(1)

    def want_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.wanted |= self.arguments
        raise cannot_follow("a float argument that was kept from another call")

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(self.type, name):
            self.want_value()
        raise AttributeError(f"a number has no attribute {name!r}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(each, TracedArray) for each in inputs):
            return NotImplemented
        if method != "__call__" or options or ufunc.nout > 1:
            self.want_value()
        return _derive(ufunc, *inputs)

    def __cupy_override_elementwise_kernel__(self, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        """CuPy asks only the first operand that has this method."""
        traced: list[Any] = [each for each in args if isinstance(each, TracedArray)]
        if traced:
            return traced[0].__cupy_override_elementwise_kernel__(kernel, *args, **kwargs)
        ufunc = getattr(np, kernel.name.removeprefix("cupy_"), None)
        if not isinstance(ufunc, np.ufunc):
            raise cannot_follow(f"{kernel.name} of no array")
        return ufunc(*args, **kwargs)


def _derive(function: Callable[..., Any], *operands: Any) -> Any:
    """Return the function of scalars as a `Number`, or NotImplemented beside a traced array."""
    numbers = [each for each in operands if type(each) is Number]
    if any(isinstance(each, TracedArray) for each in operands):
        return NotImplemented
    if not all(map(is_scalar, operands)):
        numbers[0].want_value()

    def compute(floats: Sequence[Any]) -> Any:
        return function(*[x.compute(floats) if type(x) is Number else x for x in operands])

    with np.errstate(all="ignore"):
        kind = scalar_type(function(*(scalar_type(each)(1) for each in operands)))
    arguments = frozenset[int]().union(*(each.arguments for each in numbers))
    return Number(compute, kind, arguments, numbers[0].wanted)


def _forward(name: str) -> Callable[..., Any]:
    return lambda *operands: _derive(getattr(operator, f"__{name}__"), *operands)


def _reflected(name: str) -> Callable[..., Any]:
    return lambda self, other: _derive(getattr(operator, f"__{name}__"), other, self)


for _name in (*_BINARY_OPERATORS, *_OTHER_OPERATORS):
    setattr(Number, f"__{_name}__", _forward(_name))
for _name in _BINARY_OPERATORS:
    setattr(Number, f"__r{_name}__", _reflected(_name))
for _name in _USES_OF_THE_VALUE.split():
    setattr(Number, f"__{_name}__", Number.want_value)
