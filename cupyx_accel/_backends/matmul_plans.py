"""What the back ends of a product share: what a library does, and the pass that follows it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from cupyx_accel._backends.base import Plan, Refusal, Runner
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._kernels.map.epilogue import plan_epilogue
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap, ScalarSpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.matmul import Epilogue, Gemm, MatmulRequest, gemm_layout
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher

# A `Multiply` takes its own sizes, a C-contiguous array to write into, and a, b, the addend, alpha
# and beta.
Multiply = Callable[[Any, Array, Array, Array, Any, Any, Any], Any]


def blas_layout(request: MatmulRequest, takes: Callable[[DType], bool]) -> Gemm | Refusal:
    """Return the layout for a library that reads operands in place and `takes` some dtypes."""
    if not request.a.dtype == request.b.dtype == request.dtype:
        return Refusal(f"it cannot cast the operands to {request.dtype}")
    if not takes(request.dtype):
        return Refusal(f"it has no fused product of {request.dtype}")
    if request.is_empty:
        return Refusal("an operand is empty")
    gemm = gemm_layout(request)
    if gemm is None:
        return Refusal("the stacks need more than one stride")
    if not (gemm.a.suits_blas and gemm.b.suits_blas):
        return Refusal("an operand is neither row-major nor column-major")
    return gemm


def divide_epilogue(
    request: MatmulRequest, gemm: Gemm, alignment: int = 1
) -> tuple[Epilogue, Epilogue]:
    """Return the part of the epilogue that a library fuses, and the part that is left.

    The library can add a bias, but its ReLU loses NaN.
    """
    alpha, beta, activation = whole = request.epilogue
    addend = request.addend_array
    is_plain_bias = (
        addend is not None
        and (beta, addend.dtype, gemm.addend.column_stride) == (1, request.dtype, 1)
        and gemm.addend_is_bias
        and addend.alignment >= alignment
    )
    if alpha != 1 or not (beta == 0 or is_plain_bias):
        return Epilogue(), whole
    if activation == "relu":
        return Epilogue(beta=beta), Epilogue(activation=activation)
    return whole, Epilogue()


class Route(NamedTuple):
    """A library fills `written`; the `remaining` work takes that to `finished`."""

    written: ArraySpec
    remaining: Epilogue
    finished: ArraySpec

    @property
    def has_pass(self) -> bool:
        return not self.remaining.is_empty or self.written is not self.finished

    def describe(self, library: str) -> str:
        if not self.has_pass:
            return library
        return (
            f"{library}, then one pass for {'out' if self.remaining.is_empty else self.remaining}"
        )


def route(request: MatmulRequest, remaining: Epilogue, dtype: DType) -> Route:
    """Return the route to the result from a library that writes `dtype`."""
    finished = request.out
    if finished is None or request.overlap is not Overlap.NONE:
        finished = request.new_result(request.dtype)
        direct = dtype == request.dtype
    else:
        direct = finished.is_c_contiguous and finished.dtype == dtype == request.dtype
    return Route(finished if direct else request.new_result(dtype), remaining, finished)


def unrounded_dtype(request: MatmulRequest, remaining: Epilogue) -> DType:
    """Return the dtype for a library to write.

    A half-precision product stays float32 while an addend or a factor is still to come.
    """
    is_final = remaining.alpha == 1 and remaining.beta == 0
    return request.dtype if is_final else dtypes.arithmetic(request.dtype)


def matmul_plan(
    request: MatmulRequest,
    path: Route,
    library: str,
    make_multiply: Callable[[], Multiply],
    own_sizes: Any,
) -> Plan:
    """Plan a library's product and the steps after it.

    The library's part may depend on the request's extents only through `own_sizes`.
    """
    written, remaining, finished = path
    last_pass = plan_epilogue(request, remaining, written, finished) if path.has_pass else None
    out = request.out
    copy = None if out is None or finished is out else plan_copy(finished, out)
    grids = (each and each.grid for each in (last_pass, copy))
    prepare = partial(_runner, request, path, make_multiply, last_pass, copy)
    return Plan(path.describe(library), prepare, (own_sizes, written, finished, *grids))


def _runner(
    request: MatmulRequest,
    path: Route,
    make_multiply: Callable[[], Multiply],
    *launches: Launch | None,
) -> Runner:
    assert request.device is not None
    cuda, multiply, is_direct = gpu(), make_multiply(), path.written is path.finished
    finish, copy = (each and launcher(each, request.device) for each in launches)
    allocate = cuda.allocator_like(request.new_result(request.dtype))
    adds_scalar = isinstance(request.addend, ScalarSpec)
    adds_array = path.remaining.beta != 0 and not adds_scalar

    def run(
        sizes: Any, out: Array, a: Array, b: Array, addend: Any, alpha: Any, beta: Any
    ) -> Array:
        own_sizes, written, finished, pass_grid, copy_grid = sizes
        if out is None:
            out = allocate(finished.shape)
        target = out if copy is None else cuda.temporary(finished)
        product = target if is_direct else cuda.temporary(written)
        multiply(own_sizes, product, a, b, addend, alpha, beta)
        if finish is not None:
            arrays = (product, addend, target) if adds_array else (product, target)
            scalars = alpha, beta, addend if adds_scalar else 0
            finish(pass_grid, *[each.data.ptr for each in arrays], *scalars)
        if copy is not None:
            copy(copy_grid, target.data.ptr, out.data.ptr)
        return out

    return run
