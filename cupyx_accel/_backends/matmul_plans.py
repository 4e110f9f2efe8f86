"""What the back ends of a product share: what a library does, and the pass that follows it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cupyx_accel._backends.base import Refusal, Runner
from cupyx_accel._backends.kernel_plans import copier
from cupyx_accel._kernels.map.epilogue import plan_epilogue
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap, ScalarSpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests.matmul import Epilogue, Gemm, MatmulRequest, gemm_layout
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher

# Takes a C-contiguous array to write into, and then a, b, the addend, alpha and beta.
Multiply = Callable[[Array, Array, Array, Any, Any, Any], None]


def blas_layout(request: MatmulRequest, takes: Callable[[DType], bool]) -> Gemm | Refusal:
    """For a library that reads its operands where they lie, and `takes` some dtypes."""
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
    """Return what is fused and what is left, by a library with a bias but a ReLU that loses NaN."""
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
    """For a library that writes `dtype`."""
    finished = request.out
    if finished is None or request.overlap is not Overlap.NONE:
        finished = request.new_result(request.dtype)
        direct = dtype == request.dtype
    else:
        direct = finished.is_c_contiguous and finished.dtype == dtype == request.dtype
    return Route(finished if direct else request.new_result(dtype), remaining, finished)


def unrounded_dtype(request: MatmulRequest, remaining: Epilogue) -> DType:
    """A half-precision product stays float32 while an addend or a factor is still to come."""
    is_final = remaining.alpha == 1 and remaining.beta == 0
    return request.dtype if is_final else dtypes.arithmetic(request.dtype)


def matmul_runner(request: MatmulRequest, path: Route, multiply: Multiply) -> Runner:
    assert request.device is not None
    cuda = gpu()
    written, remaining, finished = path
    new_result, finish = cuda.allocator(finished), None
    if path.has_pass:
        finish = launcher(plan_epilogue(request, remaining, written, finished), request.device)
    adds_scalar = isinstance(request.addend, ScalarSpec)
    adds_array = remaining.beta != 0 and not adds_scalar

    def run(out: Array, a: Array, b: Array, addend: Any, alpha: Any, beta: Any) -> Array:
        if out is None:
            out = new_result()
        product = out if written is finished else cuda.temporary(written)
        multiply(product, a, b, addend, alpha, beta)
        if finish is not None:
            arrays = (product, addend, out) if adds_array else (product, out)
            finish(*[each.data.ptr for each in arrays], alpha, beta, addend if adds_scalar else 0)
        return out

    if request.out is None or finished is request.out:
        return run
    copy = copier(finished, request.out)

    def run_staged(out: Array, *operands: Any) -> Array:
        copy(run(cuda.temporary(finished), *operands), out)
        return out

    return run_staged
