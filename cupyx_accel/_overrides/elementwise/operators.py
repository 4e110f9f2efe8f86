"""The operators of `cupy.ndarray`, which are those of a temporary too."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cupyx_accel._ops.elementwise import ARITHMETIC_OPERATORS, BINARY_OPERATORS, UNARY_OPERATORS
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._overrides.elementwise.probes import probe
from cupyx_accel._statements import roles
from cupyx_accel._statements.stores import apply_into
from cupyx_accel._statements.temporaries import Temporary, apply, binary_operator, real
from cupyx_accel._statements.terms import is_supported, number_of, stock_ufunc, ufunc_call

_Method = Callable[..., Any]


def _unary(name: str, cupy: Any, original: _Method) -> _Method:
    operation = ufunc_call(stock_ufunc(cupy, name))

    def method(x: Any) -> Any:
        result = apply(operation, (x,))
        return original(real(x)) if result is NotImplemented else result

    return method


def _conjugate(cupy: Any, original: _Method) -> _Method:
    """Override `conj` for complex arrays only. For a real one, CuPy returns the array itself."""
    operation = ufunc_call(stock_ufunc(cupy, "conjugate"))

    def method(x: Any) -> Any:
        result = apply(operation, (x,)) if x.dtype.kind == "c" else NotImplemented
        return original(real(x)) if result is NotImplemented else result

    return method


def _binary(is_reflected: bool, name: str, cupy: Any, original: _Method) -> _Method:
    return binary_operator(ufunc_call(stock_ufunc(cupy, name)), is_reflected, original)


def _in_place(name: str, cupy: Any, original: _Method) -> _Method:
    operation, ndarray = ufunc_call(stock_ufunc(cupy, name)), cupy.ndarray

    def method(x: Any, y: Any) -> Any:
        result = apply_into(operation, (x, y), x) if type(x) is ndarray else NotImplemented
        return original(x, real(y)) if result is NotImplemented else result

    return method


def _power(is_in_place: bool, name: str, cupy: Any, original: _Method) -> _Method:
    """Override `**`. For some exponents CuPy calls another ufunc, such as `square`."""
    general, ndarray = ufunc_call(stock_ufunc(cupy, name)), cupy.ndarray

    def method(x: Any, y: Any, *modulus: Any) -> Any:
        found: Any = None
        if type(x) is ndarray or type(x) is Temporary:
            if number_of(y) is None:
                found = general, (y,)
            elif is_supported(x.dtype):
                found = probe(ndarray, original, x.dtype, y)
        result = NotImplemented
        if found is not None:
            # The probe is cached, so its exponent may be 0.0 where `y` is -0.0. Pass `y` itself.
            operation, operands = found[0], (x, y) if found[1] else (x,)
            result = (
                apply_into(operation, operands, x) if is_in_place else apply(operation, operands)
            )
        return original(real(x), real(y), *modulus) if result is NotImplemented else result

    return method


def _seams() -> dict[str, seams.Seam]:
    makers: dict[str, tuple[Any, str, roles.Role]] = {}
    for name, ufunc in UNARY_OPERATORS.items():
        makers[name] = _unary, ufunc, roles.elementwise(1)
    for name, ufunc in BINARY_OPERATORS.items():
        makers[name] = (
            partial(_power, False) if name == "pow" else partial(_binary, False),
            ufunc,
            roles.elementwise(2),
        )
    for name, ufunc in ARITHMETIC_OPERATORS.items():
        makers[f"r{name}"] = partial(_binary, True), ufunc, roles.elementwise(2)
        makers[f"i{name}"] = (
            partial(_power, True) if name == "pow" else _in_place,
            ufunc,
            roles.WRITE,
        )
    return {
        f"ndarray.__{name}__": seams.method(f"__{name}__", partial(make, ufunc), role)
        for name, (make, ufunc, role) in makers.items()
    }


SEAMS = _seams() | {
    f"ndarray.{name}": seams.method(name, _conjugate, roles.elementwise(1))
    for name in ("conj", "conjugate")
}
