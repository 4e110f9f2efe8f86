"""The floats that a traced function is given. Arithmetic among them is done on the host."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from cupyx_accel._dispatch.operands import DeferredScalar, is_scalar, scalar_type
from cupyx_accel._fuse.errors import cannot_follow

BINARY_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class Number(DeferredScalar):
    """A scalar whose value is known only at each call, from the floats of that call."""

    def __init__(self, compute: Callable[[Sequence[Any]], Any], sample: Any) -> None:
        self.compute = compute
        self.type = scalar_type(sample)

    @property
    def sample(self) -> Any:
        return self.type(1)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc.nout == 1:
            return derive(ufunc, *inputs)
        return NotImplemented

    def __cupy_override_elementwise_kernel__(self, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        hooks = (each for each in args if hasattr(each, "trace"))
        if (tracer := next(hooks, None)) is None:
            raise cannot_follow(f"{kernel.name} of no array; NumPy's takes a float")
        return tracer.__cupy_override_elementwise_kernel__(kernel, *args, **kwargs)

    def __bool__(self) -> NoReturn:
        raise cannot_follow("a branch on a float argument, which may differ at the next call")

    def __float__(self) -> NoReturn:
        raise cannot_follow("a use of a float argument's value; call NumPy's functions on it")

    __int__ = __index__ = __complex__ = __float__
    __hash__ = None  # type: ignore[assignment]

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.__float__()


def derive(function: Callable[..., Any], *operands: Any) -> Any:
    """Return the function of scalars as a `Number`, or NotImplemented if one is no scalar."""
    if not all(map(is_scalar, operands)):
        return NotImplemented

    def compute(floats: Sequence[Any]) -> Any:
        return function(*[x.compute(floats) if type(x) is Number else x for x in operands])

    samples = (x.sample if type(x) is Number else scalar_type(x)(1) for x in operands)
    return Number(compute, function(*samples))


def _forward(name: str) -> Callable[..., Any]:
    return lambda *operands: derive(getattr(operator, f"__{name}__"), *operands)


def _reflected(name: str) -> Callable[..., Any]:
    return lambda self, other: derive(getattr(operator, f"__{name}__"), other, self)


for _name in (*BINARY_OPERATORS, *COMPARISONS, "neg", "pos", "abs"):
    setattr(Number, f"__{_name}__", _forward(_name))
for _name in BINARY_OPERATORS:
    setattr(Number, f"__r{_name}__", _reflected(_name))
