"""The few calls of cuBLASLt that a fused product needs, through ctypes.

cuBLASLt fuses only for column-major results. A row-major matrix is the column-major one of its
transpose, so `a @ b` is handed over as `b.T @ a.T`, with nothing copied.

Layouts and descriptors lie in our own memory. So nothing has to destroy them, and an exit handler
finds them intact.
"""

import ctypes
import functools
from collections.abc import Callable
from ctypes import byref, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple, TypeAlias

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests.matmul import Gemm, Matrix
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.libraries import toolkit_library_path
from cupyx_accel._runtime.library_calls import workspace
from cupyx_accel._runtime.streams import streams

_NOT_SUPPORTED = (7, 15)

_DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 14}
_COMPUTE_32F, _COMPUTE_64F, _COMPUTE_TF32 = 68, 70, 77
_TRANSPOSE_A, _TRANSPOSE_B, _EPILOGUE, _BIAS_POINTER = 3, 4, 7, 8
_BATCH_COUNT, _BATCH_STRIDE = 5, 6
_MAX_WORKSPACE, _REDUCTION_SCHEMES, _ALIGNMENT_A = 1, 3, 5
_PLAIN, _BIAS = 1, 4
_ACTIVATIONS = {None: 0, "relu": 2, "gelu_tanh": 32}
_REDUCE_IN_COMPUTE_TYPE = 2  # the default would let split-K add up float16

# Each holds a C type for alpha and beta, and pointers to a one and a zero of that type.
_SINGLE, _DOUBLE = (
    (scalar, byref(scalar(1)), byref(scalar(0))) for scalar in (ctypes.c_float, ctypes.c_double)
)
_NO_BYTES = c_size_t.from_param(0)

# This is room for a layout, a descriptor or a preference. The largest takes half of it in CUDA 12.
_OPAQUE_BYTES = 512
_Opaque = c_uint64 * (_OPAQUE_BYTES // 8)

# These are the layouts of b, a, the addend and the result.
Layouts: TypeAlias = tuple[Any, Any, Any, Any]
# A setting is what a product's extents decide: its layouts, a pointer to its algorithm, and its
# workspace.
Setting: TypeAlias = tuple[Layouts, Any, int]


class Algorithm(ctypes.Structure):
    """`cublasLtMatmulHeuristicResult_t`, whose address is also that of its configuration."""

    _fields_ = (
        ("configuration", c_uint64 * 8),
        ("workspace_bytes", c_size_t),
        ("state", c_int),
        ("waves", ctypes.c_float),
        ("reserved", c_int * 4),
    )


# The calls that are left out take only pointers and ints, which need no declaration.
_SIGNATURES: dict[str, list[Any]] = {
    "MatmulDescInit_internal": [c_void_p, c_size_t, c_int, c_int],
    "MatrixLayoutInit_internal": [c_void_p, c_size_t, c_int, c_uint64, c_uint64, c_int64],
    "MatmulPreferenceInit_internal": [c_void_p, c_size_t],
}
_SIGNATURES |= {
    f"{kind}SetAttribute": [c_void_p, c_int, c_void_p, c_size_t]
    for kind in ("MatmulDesc", "MatrixLayout", "MatmulPreference")
}


@functools.cache
def _library() -> ctypes.CDLL:
    """Load cuBLASLt for CuPy's CUDA, or raise UnavailableError. Every use goes through here."""
    library = ctypes.CDLL(toolkit_library_path("cublasLt", gpu().cuda_version // 1000))
    library.cublasLtGetVersion.restype = c_size_t
    library.cublasLtGetStatusString.restype = ctypes.c_char_p
    for name, argtypes in _SIGNATURES.items():
        getattr(library, f"cublasLt{name}").argtypes = argtypes
    return library


def version() -> str:
    code = _library().cublasLtGetVersion()
    return f"cuBLASLt {code // 10000}.{code // 100 % 100}.{code % 100}"


@functools.lru_cache(maxsize=64)
def _data_type(dtype: DType) -> int | None:
    """Return the `cudaDataType`. It is cached, since NumPy takes microseconds to name a dtype."""
    return _DATA_TYPES.get(dtype.name)


def takes(dtype: DType) -> bool:
    return _data_type(dtype) is not None


def _check(name: str, status: int) -> None:
    if status:
        message = _library().cublasLtGetStatusString(status).decode()
        raise RuntimeError(f"cublasLt{name} failed: {message}")


def _call(name: str, *arguments: Any) -> None:
    _check(name, getattr(_library(), f"cublasLt{name}")(*arguments))


def _set(kind: str, target: Any, attribute: int, value: Any) -> None:
    _call(f"{kind}SetAttribute", target, attribute, byref(value), ctypes.sizeof(value))


@functools.cache
def _handle(device: int) -> c_void_p:
    handle = c_void_p()
    with gpu().cupy.cuda.Device(device):
        _call("Create", byref(handle))
    return handle


def _column_major(dtype: DType, rows: int, columns: int, leading_dimension: int) -> Any:
    layout = byref(_Opaque())
    if status := _library().cublasLtMatrixLayoutInit_internal(
        layout, _OPAQUE_BYTES, _data_type(dtype), rows, columns, leading_dimension
    ):
        _check("MatrixLayoutInit", status)
    return layout


def _layout(matrix: Matrix, batch: int, dtype: DType) -> Any:
    stored = matrix if matrix.leading_dimension else matrix.transposed
    assert stored.leading_dimension
    layout = _column_major(dtype, stored.columns, stored.rows, stored.leading_dimension)
    if batch > 1:
        _set("MatrixLayout", layout, _BATCH_COUNT, c_int32(batch))
        _set("MatrixLayout", layout, _BATCH_STRIDE, c_int64(matrix.batch_stride))
    return layout


class Operation(NamedTuple):
    """`activation(alpha * a @ b + beta * addend)`, or with `has_bias`, `... + addend`."""

    device: int
    operand_dtype: DType
    result_dtype: DType
    alignments: tuple[int, int, int, int]  # of a, b, the addend and the result
    has_matrix_addend: bool
    has_bias: bool
    activation: str | None
    allows_tf32: bool


class _Descriptor:
    """An operation's descriptor. It holds the bias's address, so it serves one call at a time."""

    def __init__(self, operation: Operation, gemm: Gemm) -> None:
        self.opaque, self.bias = byref(_Opaque()), 0
        types = _COMPUTE_TF32 if operation.allows_tf32 else _COMPUTE_32F, _DATA_TYPES["float32"]
        if operation.operand_dtype.itemsize == 8:
            types = _COMPUTE_64F, _DATA_TYPES["float64"]
        _call("MatmulDescInit_internal", self.opaque, _OPAQUE_BYTES, *types)
        epilogue = _ACTIVATIONS[operation.activation] | _BIAS * operation.has_bias
        _set("MatmulDesc", self.opaque, _TRANSPOSE_A, c_int32(not gemm.b.leading_dimension))
        _set("MatmulDesc", self.opaque, _TRANSPOSE_B, c_int32(not gemm.a.leading_dimension))
        _set("MatmulDesc", self.opaque, _EPILOGUE, c_uint32(epilogue or _PLAIN))

    def set_bias(self, address: int) -> None:
        _set("MatmulDesc", self.opaque, _BIAS_POINTER, c_void_p(address))
        self.bias = address


class Problem:
    """An operation on `gemm`. Products that differ only in their rows can borrow its algorithms."""

    def __init__(self, operation: Operation, gemm: Gemm) -> None:
        self._operation, self._gemm = operation, gemm
        self._handle = _handle(operation.device)
        self._b_layout = _layout(gemm.b, gemm.batch, operation.operand_dtype)
        self._for_queries = _Descriptor(operation, gemm)
        if operation.has_bias:
            self._for_queries.set_bias(operation.alignments[2])  # only its alignment is looked at
        self._idle_descriptors: list[_Descriptor] = []

    def layouts(self, gemm: Gemm) -> Layouts:
        operation, batch = self._operation, gemm.batch
        addend = result = _layout(gemm.result, batch, operation.result_dtype)
        if operation.has_matrix_addend:
            addend = _layout(gemm.addend, batch, operation.result_dtype)
        return self._b_layout, _layout(gemm.a, batch, operation.operand_dtype), addend, result

    def search(self, count: int) -> list[Algorithm]:
        """Return up to `count` algorithms, the fastest first by cuBLASLt's estimate."""
        operation, preference = self._operation, _Opaque()
        _call("MatmulPreferenceInit_internal", preference, _OPAQUE_BYTES)
        prefer = functools.partial(_set, "MatmulPreference", preference)
        is_hopper_or_later = gpu().facts(operation.device).compute_capability >= 90
        prefer(_MAX_WORKSPACE, c_uint64((32 if is_hopper_or_later else 4) << 20))
        prefer(_REDUCTION_SCHEMES, c_uint32(_REDUCE_IN_COMPUTE_TYPE))
        a, b, addend, result = operation.alignments
        alignments = b, a, addend if operation.has_matrix_addend else result, result
        for attribute, alignment in enumerate(alignments, _ALIGNMENT_A):
            prefer(attribute, c_uint32(alignment))

        algorithms, found = (Algorithm * count)(), c_int()
        with gpu().cupy.cuda.Device(operation.device):
            status = _library().cublasLtMatmulAlgoGetHeuristic(
                self._handle, self._for_queries.opaque, *self.layouts(self._gemm), preference,
                count, algorithms, byref(found),
            )  # fmt: skip
        if status in _NOT_SUPPORTED:
            return []
        _check("MatmulAlgoGetHeuristic", status)
        return list(algorithms[: found.value])

    def workspace_bytes(self, algorithm: Algorithm, layouts: Layouts) -> int | None:
        """Return what the algorithm needs for other layouts, or None if it cannot take them."""
        checked = Algorithm()
        with gpu().cupy.cuda.Device(self._operation.device):
            status = _library().cublasLtMatmulAlgoCheck(
                self._handle, self._for_queries.opaque, *layouts, byref(algorithm), byref(checked)
            )
        return None if status else int(checked.workspace_bytes)

    def caller(self) -> Callable[..., Array]:
        """Return `call((shape, setting), out, a, b, addend, alpha, beta)`, for any extents.

        `out` is packed or None.
        """
        operation, idle = self._operation, self._idle_descriptors
        # Declared argument types would double the cost of the call. So it has none, and every
        # argument is converted by hand, most of them only once.
        matmul, pointer = _library().cublasLtMatmul, c_void_p.from_param
        scalar, one, zero = _DOUBLE if operation.operand_dtype.itemsize == 8 else _SINGLE
        handle = pointer(self._handle.value)
        has_bias, reads_addend = operation.has_bias, operation.has_matrix_addend
        lease, ndarray = streams(operation.device).lease, gpu().cupy.ndarray
        new, dtype = ndarray.__new__, operation.result_dtype

        def call(
            sizes: Any, out: Array, a: Array, b: Array, addend: Any, alpha: Any, beta: Any
        ) -> Array:
            shape, (layouts, chosen, workspace_bytes) = sizes
            b_layout, a_layout, addend_layout, result_layout = layouts
            if out is None:
                out = new(ndarray, shape, dtype)
            # Another thread, or a signal handler, may be in the middle of a call.
            try:
                descriptor = idle.pop()
            except IndexError:
                descriptor = _Descriptor(operation, self._gemm)
            if has_bias and descriptor.bias != (bias := addend.data.ptr):
                descriptor.set_bias(bias)
            stream, result = lease().handle, pointer(out.data.ptr)
            scratch, scratch_size = None, _NO_BYTES
            if workspace_bytes:
                _memory, address = workspace(workspace_bytes, stream)
                scratch, scratch_size = pointer(address), c_size_t(workspace_bytes)
            status = matmul(
                handle, descriptor.opaque, one if alpha == 1 else byref(scalar(alpha)),
                pointer(b.data.ptr), b_layout, pointer(a.data.ptr), a_layout,
                byref(scalar(beta)) if reads_addend else zero,
                pointer(addend.data.ptr) if reads_addend else result, addend_layout,
                result, result_layout, chosen, scratch, scratch_size,
                pointer(stream) if stream else None,
            )  # fmt: skip
            idle.append(descriptor)
            if status:
                _check("Matmul", status)
            return out

        return call
