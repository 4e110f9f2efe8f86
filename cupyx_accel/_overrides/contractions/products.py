"""`einsum`, products of vectors, and batches of small matrices."""

from collections.abc import Callable
from typing import Any

from cupyx_accel._dispatch.operands import fingerprint
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import timing_original
from cupyx_accel._overrides.attempts import attempt
from cupyx_accel._overrides.contractions.subscripts import (
    MAX_SMALL_PRODUCT,
    Product,
    contraction_request,
)
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._statements import roles
from cupyx_accel._statements.launching import planned_runner

_Function = Callable[..., Any]

_STRICT, _CONJUGATED = Product(is_strict=True), Product(conjugates=True, is_strict=True)
# The key says whether each operand of `matmul` is a vector.
_MATMUL = {
    (True, True): "j,j",
    (True, False): "j,...jk->...k",
    (False, True): "...ij,j->...i",
    (False, False): "...ij,...jk->...ik",
}


def _contract(function: str, subscripts: str, product: Product, *arrays: Any) -> Any:
    form = current_priority(), contraction_request, function, subscripts, product
    key = tuple(map(fingerprint, arrays)), form
    return (find_runner(key) or planned_runner(key))(None, *arrays)


def _contracted(function: str, otherwise: Callable[[], Any], *arguments: Any) -> Any:
    if (result := attempt(function, _contract, function, *arguments)) is not NotImplemented:
        return result
    with timing_original():
        return otherwise()


def _einsum(cupy: Any, original: _Function) -> _Function:
    core, plain = cupy._core._accelerator, {cupy.ndarray}
    # With these accelerators on, CuPy's results have other strides.
    libraries = {core.ACCELERATOR_CUTENSOR, core.ACCELERATOR_CUTENSORNET}

    def einsum(*operands: Any, **options: Any) -> Any:
        """A single operand is left to CuPy, which makes a view and calls the overridden `sum`."""
        optimize = options.get("optimize", False)
        if not (
            len(operands) > 2
            and type(operands[0]) is str
            and {*map(type, operands[1:])} == plain
            and options.keys() <= {"optimize"}
            and (
                type(optimize) is bool
                or (type(optimize) is str and optimize in ("greedy", "optimal"))
            )
            and libraries.isdisjoint(core.get_routine_accelerators())
        ):
            return original(*operands, **options)
        subscripts, *arrays = operands
        product = Product(is_optimized=bool(optimize))
        return _contracted(
            "einsum", lambda: original(*operands, **options), subscripts, product, *arrays
        )

    return einsum


def _dot(cupy: Any, original: _Function) -> _Function:
    def dot(self: Any, b: Any, out: Any = None) -> Any:
        if type(self) is type(b) is cupy.ndarray and self.ndim == b.ndim == 1 and out is None:
            return _contracted("dot", lambda: original(self, b), "j,j", _STRICT, self, b)
        return original(self, b, out)

    return dot


def _inner(cupy: Any, original: _Function) -> _Function:
    def inner(a: Any, b: Any) -> Any:
        if type(a) is type(b) is cupy.ndarray and a.ndim == b.ndim == 1:
            return _contracted("inner", lambda: original(a, b), "j,j", _STRICT, a, b)
        return original(a, b)

    return inner


def _vdot(cupy: Any, original: _Function) -> _Function:
    def vdot(a: Any, b: Any) -> Any:
        if not type(a) is type(b) is cupy.ndarray:
            return original(a, b)
        if a.shape != b.shape or not 0 < a.ndim <= 8:
            a, b = a.ravel(), b.ravel()
        letters = "abcdefgh"[: a.ndim]
        return _contracted(
            "vdot", lambda: original(a, b), f"{letters},{letters}", _CONJUGATED, a, b
        )

    return vdot


def _matmul(cupy: Any, original: _Function) -> _Function:
    """Return a `matmul` that takes products of vectors, and batches of those or small matrices."""
    ndarray = cupy.ndarray

    def matmul(a: Any, b: Any, *args: Any, **kwargs: Any) -> Any:
        is_plain = type(a) is type(b) is ndarray and not args and kwargs.get("out") is None
        if is_plain and max(a.ndim, b.ndim) != 2:
            results = (a.shape[-2] if a.ndim > 1 else 1) * (b.shape[-1] if b.ndim > 1 else 1)
            if a.ndim and (results == 1 or results * a.shape[-1] <= MAX_SMALL_PRODUCT):
                subscripts = _MATMUL[a.ndim == 1, b.ndim == 1]
                return _contracted("matmul", lambda: original(a, b), subscripts, _STRICT, a, b)
        return original(a, b, *args, **kwargs)

    return matmul


_TWO_ARRAYS = roles.Role(2)
SEAMS = {
    "einsum": seams.function("einsum", _einsum),
    "ndarray.dot": seams.method("dot", _dot, _TWO_ARRAYS),
    "inner": seams.function("inner", _inner, _TWO_ARRAYS),
    "vdot": seams.function("vdot", _vdot, _TWO_ARRAYS),
    "ndarray.__matmul__": seams.method("__matmul__", _matmul),
    # `cupy.matmul` is an object that calls this one.
    "matmul": seams.function("_core.matmul", _matmul),
}
