"""How a request is divided between cuBLASLt and our pass, and the runner of the two."""

import functools
import operator
from typing import Any, NamedTuple

from cupyx_accel._backends.base import Plan, Refusal
from cupyx_accel._backends.cublaslt import algorithms, binding
from cupyx_accel._backends.cublaslt.algorithms import Selection
from cupyx_accel._backends.kernel_plans import copier
from cupyx_accel._backends.matmul_plans import (
    Multiply,
    Route,
    blas_layout,
    matmul_plan,
    route,
    unrounded_dtype,
)
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array, ArraySpec, Overlap, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests.matmul import Epilogue, Factor, Gemm, MatmulRequest, Matrix
from cupyx_accel._model.symbols import applied, gcd, plain
from cupyx_accel._runtime.gpu import gpu

# cuBLASLt's fast kernels want a bias with this alignment. A bias with less is copied, which is
# cheaper than a slow kernel.
_BIAS_ALIGNMENT = 16

_setting = operator.attrgetter("setting")


class _Fusion(NamedTuple):
    fused: Epilogue
    has_bias: bool
    remaining: Epilogue
    strategy: str


class Product(NamedTuple):
    """A request, and one way to compute it."""

    request: MatmulRequest
    gemm: Gemm
    fusion: _Fusion
    path: Route
    awkward_bias: ArraySpec | None  # as a vector, if it cannot be read where it lies
    selection: Selection

    @property
    def is_one_call(self) -> bool:
        """Whether cuBLASLt alone takes the operands to the result."""
        is_staged = self.request.overlap is not Overlap.NONE
        return not (self.path.has_pass or self.awkward_bias or is_staged)


def layout(request: MatmulRequest) -> Gemm | Refusal:
    gemm = blas_layout(request, binding.takes)
    if isinstance(gemm, Gemm) and max(gemm.batch, *gemm.a[:4], *gemm.b[:4]) > algorithms.MAX_EXTENT:
        return Refusal("it takes no dimension beyond 2^31 - 1")
    return gemm


def most_fused(request: MatmulRequest, gemm: Gemm, may_fuse_relu: bool = True) -> Product | None:
    addend, has_bias, has_matrix = request.addend_array, False, False
    if addend is not None:
        has_bias = request.epilogue.beta == 1 and gemm.addend_is_bias
        has_matrix = addend.dtype == request.dtype and bool(gemm.addend.leading_dimension)
    for fusion in _fusions(request.epilogue, request.dtype, has_bias, has_matrix, may_fuse_relu):
        path = route(request, fusion.remaining, unrounded_dtype(request, fusion.remaining))
        awkward_bias = _awkward_bias(request, gemm) if fusion.has_bias else None
        operation = _operation(request, gemm, fusion, path.written, awkward_bias is not None)
        if (selection := algorithms.select(operation, gemm)) is not None:
            return Product(request, gemm, fusion, path, awkward_bias, selection)
    return None


@functools.cache
def _fusions(
    whole: Epilogue, dtype: DType, has_bias: bool, has_matrix: bool, may_fuse_relu: bool
) -> list[_Fusion]:
    """Return the ways to divide an epilogue, from the most that might be fused to the least."""
    alpha, beta, activation = whole
    ways = []
    if beta == 0 or has_bias or has_matrix:
        # cuBLASLt's GELU is the tanh form, and too rough for more than half precision.
        fuses_gelu = activation == "gelu_tanh" and dtypes.is_half(dtype)
        if fuses_gelu or (activation == "relu" and may_fuse_relu):
            ways.append((whole, has_bias, Epilogue()))
        ways.append((Epilogue(alpha, beta), has_bias, Epilogue(activation=activation)))
    if beta != 0:
        ways.append((Epilogue(alpha), False, Epilogue(Factor.ONE, beta, activation)))
    return [_Fusion(*way, f"cublasLtMatmul with {way[0]} fused") for way in ways]


def _awkward_bias(request: MatmulRequest, gemm: Gemm) -> ArraySpec | None:
    bias, columns, stride = request.addend_array, gemm.addend.columns, gemm.addend.column_stride
    assert bias is not None
    is_packed = stride == 1 or columns == 1
    if is_packed and bias.alignment >= _BIAS_ALIGNMENT and bias.dtype == request.dtype:
        return None
    return plain(bias._replace(shape=(columns,), strides=(stride * bias.dtype.itemsize,)))


def _alignment(array: ArraySpec, matrix: Matrix) -> int:
    """Return the alignment that every matrix of the batch has."""
    return gcd(array.address_bits, matrix.batch_stride * array.dtype.itemsize, MAX_ALIGNMENT)


def _operation(
    request: MatmulRequest, gemm: Gemm, fusion: _Fusion, written: ArraySpec, copies_bias: bool
) -> binding.Operation:
    device, addend, fused = request.device, request.addend_array, fusion.fused
    assert device is not None
    alignments = (
        _alignment(request.a, gemm.a),
        _alignment(request.b, gemm.b),
        MAX_ALIGNMENT if addend is None or copies_bias else _alignment(addend, gemm.addend),
        _alignment(written, gemm.result),
    )
    has_matrix_addend = fused.beta != 0 and not fusion.has_bias
    return binding.Operation(
        device, request.dtype, written.dtype, alignments, has_matrix_addend, fusion.has_bias,
        fused.activation, request.allows_tf32,
    )  # fmt: skip


def call_sizes(product: Product) -> Any:
    return product.request.result_shape, applied(_setting, product.selection)


def multiplier(product: Product) -> Multiply:
    """Return the function that calls cuBLASLt. Its first argument is the `call_sizes`."""
    multiply, awkward = product.selection.problem.caller(), product.awkward_bias
    if awkward is None:
        return multiply
    tidy = packed(awkward.shape, product.request.dtype, awkward.device)
    copy = copier(awkward, tidy)

    def multiply_with_copy(
        sizes: Any, result: Array, a: Array, b: Array, addend: Array, *factors: Any
    ) -> None:
        bias = gpu().temporary(tidy)
        copy(addend, bias)
        multiply(sizes, result, a, b, bias, *factors)

    return multiply_with_copy


def product_plan(product: Product) -> Plan:
    strategy, prepare = product.fusion.strategy, functools.partial(multiplier, product)
    if product.is_one_call:
        return Plan(strategy, prepare, call_sizes(product))
    return matmul_plan(product.request, product.path, strategy, prepare, call_sizes(product))
