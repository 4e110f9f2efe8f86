"""cuBLASLt's product, with as much of the epilogue as it computes by our formulas."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple

from cupyx_accel._backends.base import Backend, Plan, Planners, Refusal, Runner
from cupyx_accel._backends.cublaslt import binding
from cupyx_accel._backends.kernel_plans import copier
from cupyx_accel._backends.matmul_plans import (
    Route,
    blas_layout,
    matmul_runner,
    route,
    unrounded_dtype,
)
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array, ArraySpec, packed
from cupyx_accel._model.requests.matmul import Epilogue, Factor, Gemm, MatmulRequest, Matrix
from cupyx_accel._runtime.gpu import gpu

_MAX_EXTENT = 2**31 - 1
# What its fast kernels want. A bias with less is copied, which is cheaper than a slow kernel.
_BIAS_ALIGNMENT = 16


class _Fusion(NamedTuple):
    fused: Epilogue
    has_bias: bool
    remaining: Epilogue


def _plan_matmul(request: MatmulRequest) -> Plan | Refusal:
    gemm = blas_layout(request, binding.takes)
    if isinstance(gemm, Refusal):
        return gemm
    if max(gemm.batch, *gemm.a[:4], *gemm.b[:4]) > _MAX_EXTENT:
        return Refusal("it takes no dimension beyond 2^31 - 1")
    for fusion in _fusions(request, gemm):
        path = route(request, fusion.remaining, unrounded_dtype(request, fusion.remaining))
        matmul = binding.Matmul(_problem(request, gemm, fusion, path.written))
        if matmul.is_supported:
            strategy = path.describe(f"cublasLtMatmul with {fusion.fused} fused")
            return Plan(strategy, partial(_runner, request, gemm, fusion, path, matmul))
    return Refusal("it has no algorithm for these shapes and alignments")


def _fuses(activation: str | None, request: MatmulRequest) -> bool:
    """Only its GELU, which is the tanh form, and too rough for more than half precision.

    Its ReLU turns NaN into 0 in some kernels, which nothing in a plan tells from the others.
    """
    return activation == "gelu_tanh" and dtypes.is_half(request.dtype)


def _fusions(request: MatmulRequest, gemm: Gemm) -> Iterator[_Fusion]:
    """From the most that might be fused to the least."""
    alpha, beta, activation = whole = request.epilogue
    addend = request.addend_array
    has_bias = addend is not None and beta == 1 and gemm.addend_is_bias
    same_dtype = addend is not None and addend.dtype == request.dtype
    if beta == 0 or has_bias or (same_dtype and gemm.addend.leading_dimension):
        if _fuses(activation, request):
            yield _Fusion(whole, has_bias, Epilogue())
        yield _Fusion(Epilogue(alpha, beta), has_bias, Epilogue(activation=activation))
    if beta != 0:
        yield _Fusion(Epilogue(alpha), False, Epilogue(Factor.ONE, beta, activation))


def _bias_to_copy(request: MatmulRequest, gemm: Gemm, fusion: _Fusion) -> ArraySpec | None:
    """The bias as a vector, if it cannot be read where it lies."""
    addend = request.addend_array
    if not fusion.has_bias or addend is None:
        return None
    columns, stride = gemm.addend.columns, gemm.addend.column_stride
    vector = addend._replace(shape=(columns,), strides=(stride * addend.dtype.itemsize,))
    usable = vector.is_c_contiguous and vector.alignment >= _BIAS_ALIGNMENT
    return None if usable and vector.dtype == request.dtype else vector


def _alignment(array: ArraySpec, matrix: Matrix) -> int:
    """That of every matrix of the batch."""
    return array._replace(
        address_bits=array.address_bits | matrix.batch_stride * array.dtype.itemsize
    ).alignment


def _problem(
    request: MatmulRequest, gemm: Gemm, fusion: _Fusion, written: ArraySpec
) -> binding.Problem:
    assert request.device is not None
    addend = MAX_ALIGNMENT
    if request.addend_array is not None and not _bias_to_copy(request, gemm, fusion):
        addend = _alignment(request.addend_array, gemm.addend)
    return binding.Problem(
        device=request.device,
        gemm=gemm,
        operand_dtype=request.dtype,
        result_dtype=written.dtype,
        alignments=(
            _alignment(request.a, gemm.a),
            _alignment(request.b, gemm.b),
            addend,
            _alignment(written, gemm.result),
        ),
        scales=fusion.fused.alpha != 1,
        has_matrix_addend=fusion.fused.beta != 0 and not fusion.has_bias,
        has_bias=fusion.has_bias,
        activation=fusion.fused.activation,
        allows_tf32=request.allows_tf32,
    )


def _runner(
    request: MatmulRequest, gemm: Gemm, fusion: _Fusion, path: Route, matmul: binding.Matmul
) -> Runner:
    multiply = matmul.caller()
    awkward = _bias_to_copy(request, gemm, fusion)
    if awkward is None:
        return matmul_runner(request, path, multiply)
    tidy = packed(awkward.shape, request.dtype, request.device)
    copy = copier(awkward, tidy)

    def multiply_with_copy(
        product: Array, a: Array, b: Array, addend: Array, *factors: Any
    ) -> None:
        bias = gpu().temporary(tidy)
        copy(addend, bias)
        multiply(product, a, b, bias, *factors)

    return matmul_runner(request, path, multiply_with_copy)


class CublasLt(Backend):
    name = "cublaslt"
    planners: ClassVar[Planners] = {MatmulRequest: _plan_matmul}

    def probe(self) -> str:
        return binding.version()
