"""The few calls of cuBLASLt that a fused product needs, through ctypes.

cuBLASLt fuses only for column-major results. A row-major matrix is the column-major one of its
transpose, so `a @ b` is handed over as `b.T @ a.T`, with nothing copied.
"""

import ctypes
import functools
import threading
import weakref
from ctypes import POINTER, byref, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

from cupyx_accel._backends.matmul_plans import Multiply
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.requests.matmul import Gemm, Matrix
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.libraries import nvidia_library_path
from cupyx_accel._runtime.streams import streams

_OLDEST = 111100  # what CUDA 11.8 came with
_NOT_SUPPORTED = (7, 15)

_DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 14}
_COMPUTE_32F, _COMPUTE_64F, _COMPUTE_TF32 = 68, 70, 77
_TRANSPOSE_A, _TRANSPOSE_B, _EPILOGUE, _BIAS_POINTER = 3, 4, 7, 8
_BATCH_COUNT, _BATCH_STRIDE = 5, 6
_MAX_WORKSPACE, _REDUCTION_SCHEMES, _ALIGNMENT_A = 1, 3, 5
_PLAIN, _BIAS = 1, 4
_ACTIVATIONS = {None: 0, "gelu_tanh": 32}
_REDUCE_IN_COMPUTE_TYPE = 2  # the default would let split-K add up float16


class _Heuristic(ctypes.Structure):
    _fields_ = (
        ("algorithm", c_uint64 * 8),
        ("workspace_bytes", c_size_t),
        ("state", c_int),
        ("waves", ctypes.c_float),
        ("reserved", c_int * 4),
    )


_OBJECTS = ("MatmulDesc", "MatrixLayout", "MatmulPreference")
_NEW = POINTER(c_void_p)
_SIGNATURES: dict[str, list[Any]] = {
    "Create": [_NEW],
    "MatmulDescCreate": [_NEW, c_int, c_int],
    "MatrixLayoutCreate": [_NEW, c_int, c_uint64, c_uint64, c_int64],
    "MatmulPreferenceCreate": [_NEW],
    "MatmulAlgoGetHeuristic": [*[c_void_p] * 7, c_int, POINTER(_Heuristic), POINTER(c_int)],
}
_SIGNATURES |= {f"{kind}SetAttribute": [c_void_p, c_int, c_void_p, c_size_t] for kind in _OBJECTS}
_SIGNATURES |= {f"{kind}Destroy": [c_void_p] for kind in _OBJECTS}


@functools.cache
def _library() -> ctypes.CDLL:
    """The one gate: raises UnavailableError unless a cuBLASLt for CuPy's CUDA is there."""
    cuda_major = gpu().cuda_version // 1000
    advice = f"install cupy-cuda{cuda_major}x[ctk]"
    library = ctypes.CDLL(nvidia_library_path("cublasLt", advice))
    library.cublasLtGetVersion.restype = c_size_t
    found = library.cublasLtGetVersion()
    if found < _OLDEST or found // 10000 != cuda_major:
        raise UnavailableError(f"{_spell(found)} does not fit CuPy's CUDA {cuda_major}; {advice}")
    library.cublasLtGetStatusString.restype = ctypes.c_char_p
    for name, argtypes in _SIGNATURES.items():
        getattr(library, f"cublasLt{name}").argtypes = argtypes
    return library


def _spell(code: int) -> str:
    return f"cuBLASLt {code // 10000}.{code // 100 % 100}.{code % 100}"


def version() -> str:
    return _spell(_library().cublasLtGetVersion())


def takes(dtype: DType) -> bool:
    return dtype.name in _DATA_TYPES


def _check(name: str, status: int) -> None:
    if status:
        message = _library().cublasLtGetStatusString(status).decode()
        raise RuntimeError(f"cublasLt{name} failed: {message}")


def _call(name: str, *arguments: Any) -> None:
    _check(name, getattr(_library(), f"cublasLt{name}")(*arguments))


@functools.cache
def _handle(device: int) -> c_void_p:
    handle = c_void_p()
    with gpu().cupy.cuda.Device(device):
        _call("Create", byref(handle))
    return handle


class _Object:
    """A descriptor, layout or preference, which lives as long as this does."""

    def __init__(self, kind: str, *arguments: int) -> None:
        self._kind = kind
        self._as_parameter_ = c_void_p()
        _call(f"{kind}Create", byref(self._as_parameter_), *arguments)
        self.address = c_void_p.from_param(self._as_parameter_.value)
        weakref.finalize(self, _call, f"{kind}Destroy", self._as_parameter_)

    def set(self, attribute: int, value: Any) -> None:
        _call(f"{self._kind}SetAttribute", self, attribute, byref(value), ctypes.sizeof(value))


def _layout(matrix: Matrix, batch: int, dtype: DType) -> _Object:
    stored = matrix if matrix.leading_dimension else matrix.transposed
    assert stored.leading_dimension
    shape = stored.columns, stored.rows, stored.leading_dimension
    layout = _Object("MatrixLayout", _DATA_TYPES[dtype.name], *shape)
    if batch > 1:
        layout.set(_BATCH_COUNT, c_int32(batch))
        layout.set(_BATCH_STRIDE, c_int64(matrix.batch_stride))
    return layout


class Problem(NamedTuple):
    """`activation(alpha * a @ b + beta * addend)`, or with `has_bias`, `... + addend`."""

    device: int
    gemm: Gemm
    operand_dtype: DType
    result_dtype: DType
    alignments: tuple[int, int, int, int]  # of a, b, the addend and the result
    scales: bool  # by alpha
    has_matrix_addend: bool
    has_bias: bool
    activation: str | None
    allows_tf32: bool


class Matmul:
    """A problem with its layouts and algorithm. `is_supported` is false if it has none."""

    def __init__(self, problem: Problem) -> None:
        self._problem, gemm = problem, problem.gemm
        self._handle = _handle(problem.device)
        result = _layout(gemm.result, gemm.batch, problem.result_dtype)
        self._layouts = (
            _layout(gemm.b, gemm.batch, problem.operand_dtype),
            _layout(gemm.a, gemm.batch, problem.operand_dtype),
            _layout(gemm.addend, gemm.batch, problem.result_dtype)
            if problem.has_matrix_addend
            else result,
            result,
        )
        self._chosen = _Heuristic()
        self.is_supported = self._find_algorithm()

    def _descriptor(self) -> _Object:
        problem = self._problem
        scalar = dtypes.arithmetic(problem.operand_dtype)
        compute = _COMPUTE_TF32 if problem.allows_tf32 else _COMPUTE_32F
        descriptor = _Object(
            "MatmulDesc",
            _COMPUTE_64F if scalar.itemsize == 8 else compute,
            _DATA_TYPES[scalar.name],
        )
        descriptor.set(_TRANSPOSE_A, c_int32(not problem.gemm.b.leading_dimension))
        descriptor.set(_TRANSPOSE_B, c_int32(not problem.gemm.a.leading_dimension))
        epilogue = _ACTIVATIONS[problem.activation] | _BIAS * problem.has_bias
        descriptor.set(_EPILOGUE, c_uint32(epilogue or _PLAIN))
        return descriptor

    def _find_algorithm(self) -> bool:
        problem, descriptor = self._problem, self._descriptor()
        a, b, addend, result = problem.alignments
        if problem.has_bias:
            descriptor.set(_BIAS_POINTER, c_void_p(addend))  # only its alignment is looked at
        preference = _Object("MatmulPreference")
        is_hopper_or_later = gpu().facts(problem.device).compute_capability >= 90
        preference.set(_MAX_WORKSPACE, c_uint64((32 if is_hopper_or_later else 4) << 20))
        preference.set(_REDUCTION_SCHEMES, c_uint32(_REDUCE_IN_COMPUTE_TYPE))
        for index, alignment in enumerate(
            (b, a, addend if problem.has_matrix_addend else result, result)
        ):
            preference.set(_ALIGNMENT_A + index, c_uint32(alignment))

        found = c_int()
        with gpu().cupy.cuda.Device(problem.device):
            status = _library().cublasLtMatmulAlgoGetHeuristic(
                self._handle, descriptor, *self._layouts, preference, 1, self._chosen, found
            )
        if status not in _NOT_SUPPORTED:
            _check("MatmulAlgoGetHeuristic", status)
        return status == 0 and found.value > 0

    def caller(self) -> Multiply:
        problem, cuda = self._problem, gpu()
        # Declared argument types would double the cost of the call. So it has none, and every
        # argument is converted by hand, most of them only once.
        matmul, pointer = _library().cublasLtMatmul, c_void_p.from_param
        scalar = ctypes.c_double if problem.operand_dtype.itemsize == 8 else ctypes.c_float
        one, zero, scales = byref(scalar(1)), byref(scalar(0)), problem.scales
        b_layout, a_layout, addend_layout, result_layout = (each.address for each in self._layouts)
        handle, algorithm = pointer(self._handle.value), byref(self._chosen)
        workspace_bytes = self._chosen.workspace_bytes
        workspace_size = c_size_t.from_param(workspace_bytes)
        has_bias, reads_addend = problem.has_bias, problem.has_matrix_addend
        lease_stream = streams(problem.device).lease
        # The bias's address lives in the descriptor, so each thread needs its own.
        local = threading.local()

        def call(product: Array, a: Array, b: Array, addend: Any, alpha: Any, beta: Any) -> None:
            state = local.__dict__
            if not state:
                state.update(descriptor=self._descriptor(), bias=None)
            descriptor = state["descriptor"]
            if has_bias and state["bias"] != (bias := addend.data.ptr):
                descriptor.set(_BIAS_POINTER, c_void_p(bias))
                state["bias"] = bias
            stream, result = lease_stream().handle, pointer(product.data.ptr)
            workspace = cuda.scratch(workspace_bytes, stream) if workspace_bytes else None
            status = matmul(
                handle, descriptor.address, byref(scalar(alpha)) if scales else one,
                pointer(b.data.ptr), b_layout, pointer(a.data.ptr), a_layout,
                byref(scalar(beta)) if reads_addend else zero,
                pointer(addend.data.ptr) if reads_addend else result, addend_layout,
                result, result_layout, algorithm,
                None if workspace is None else pointer(workspace.ptr), workspace_size,
                pointer(stream),
            )  # fmt: skip
            if status:
                _check("Matmul", status)

        return call
