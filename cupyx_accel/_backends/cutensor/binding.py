"""The few calls of cuTENSOR 2 that a reduction needs, through ctypes."""

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_int, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

from cupyx_accel._model.arrays import MAX_ALIGNMENT
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.libraries import nvidia_library_path, toolkit_library_path
from cupyx_accel._runtime.library_calls import workspace
from cupyx_accel._runtime.streams import streams

_ADD = 3
_IDENTITY = 1
_DEFAULT_ALGORITHM, _NO_JIT, _DEFAULT_WORKSPACE = -1, 0, 2
_OLDEST, _NEXT_MAJOR = 20000, 30000
_NOT_SUPPORTED = 15

# The size of a real element gives its cudaDataType, its compute descriptor and its C type.
_PRECISIONS = {
    4: (0, "CUTENSOR_COMPUTE_DESC_32F", ctypes.c_float),
    8: (1, "CUTENSOR_COMPUTE_DESC_64F", ctypes.c_double),
}

_NEW = POINTER(c_void_p)
_OPERAND = [c_void_p, POINTER(c_int32)]
_SIGNATURES: dict[str, list[Any]] = {
    "Create": [_NEW],
    "CreateTensorDescriptor": [c_void_p, _NEW, c_uint32, *[POINTER(c_int64)] * 2, c_int, c_uint32],
    "CreateReduction": [c_void_p, _NEW, *[*_OPERAND, c_int] * 2, *_OPERAND, c_int, c_void_p],
    "CreatePlanPreference": [c_void_p, _NEW, c_int, c_int],
    "EstimateWorkspaceSize": [c_void_p, c_void_p, c_void_p, c_int, POINTER(c_uint64)],
    "CreatePlan": [c_void_p, _NEW, c_void_p, c_void_p, c_uint64],
    "Reduce": [*[c_void_p] * 8, c_uint64, c_void_p],
    "DestroyTensorDescriptor": [c_void_p],
    "DestroyOperationDescriptor": [c_void_p],
    "DestroyPlanPreference": [c_void_p],
    "DestroyPlan": [c_void_p],
}


class NotSupportedError(RuntimeError):
    """cuTENSOR has no kernel for a reduction."""


@functools.cache
def _library() -> ctypes.CDLL:
    """Load cuTENSOR 2 for CuPy's CUDA, or raise UnavailableError. Every use goes through here."""
    cuda_major = gpu().cuda_version // 1000
    advice = f"install cutensor-cu{cuda_major}, version 2"
    toolkit_library_path("cublasLt", cuda_major)  # it is linked against this very major
    library = ctypes.CDLL(nvidia_library_path("cutensor", advice))
    library.cutensorGetVersion.restype = library.cutensorGetCudartVersion.restype = ctypes.c_size_t
    if not _OLDEST <= library.cutensorGetVersion() < _NEXT_MAJOR:
        raise UnavailableError(f"cuTENSOR has version {_spell_version(library)}; {advice}")
    if (built_for := library.cutensorGetCudartVersion() // 1000) != cuda_major:
        raise UnavailableError(f"cuTENSOR is for CUDA {built_for}, CuPy for {cuda_major}; {advice}")
    library.cutensorGetErrorString.restype = ctypes.c_char_p
    for name, argtypes in _SIGNATURES.items():
        getattr(library, f"cutensor{name}").argtypes = argtypes
    return library


def _spell_version(library: ctypes.CDLL) -> str:
    code = library.cutensorGetVersion()
    return f"{code // 10000}.{code // 100 % 100}.{code % 100}"


def version() -> str:
    return f"cuTENSOR {_spell_version(_library())}"


def _call(name: str, *arguments: Any) -> None:
    library = _library()
    if status := getattr(library, f"cutensor{name}")(*arguments):
        message = library.cutensorGetErrorString(status).decode()
        error = NotSupportedError if status == _NOT_SUPPORTED else RuntimeError
        raise error(f"cutensor{name} failed: {message}")


@functools.cache
def _handle(device: int) -> c_void_p:
    """Return the handle for `device`, which must be current."""
    handle = c_void_p()
    _call("Create", byref(handle))
    return handle


class Tensor(NamedTuple):
    """An aligned operand. The modes of an output are the leading modes of its input."""

    extents: Sequence[int]
    strides: Sequence[int]  # in elements


class ReductionPlan:
    """`target = scale * reduce(source)`, plus the old target if it `accumulates`."""

    def __init__(
        self,
        device: int,
        itemsize: int,
        source: Tensor,
        target: Tensor,
        scale: float,
        accumulates: bool,
    ) -> None:
        data_type, compute_name, scalar = _PRECISIONS[itemsize]
        self._streams = streams(device)
        self._alpha, self._beta = scalar(scale), scalar(accumulates)

        with gpu().cupy.cuda.Device(device), contextlib.ExitStack() as cleanup:
            self._handle = handle = _handle(device)

            def create(constructor: str, kind: str, *arguments: Any) -> c_void_p:
                made = c_void_p()
                _call(constructor, handle, byref(made), *arguments)
                cleanup.callback(_call, f"Destroy{kind}", made)
                return made

            def operand(tensor: Tensor) -> tuple[c_void_p, Any]:
                rank = len(tensor.extents)
                sizes = ((c_int64 * rank)(*values) for values in (tensor.extents, tensor.strides))
                arguments = rank, *sizes, data_type, MAX_ALIGNMENT
                descriptor = create("CreateTensorDescriptor", "TensorDescriptor", *arguments)
                return descriptor, (c_int32 * rank)(*range(rank))

            read, written = operand(source), operand(target)
            compute = c_void_p.in_dll(_library(), compute_name)
            operands = *read, _IDENTITY, *written, _IDENTITY, *written
            operation = create("CreateReduction", "OperationDescriptor", *operands, _ADD, compute)
            preference = create(
                "CreatePlanPreference", "PlanPreference", _DEFAULT_ALGORITHM, _NO_JIT
            )
            size = c_uint64()
            _call(
                "EstimateWorkspaceSize",
                handle,
                operation,
                preference,
                _DEFAULT_WORKSPACE,
                byref(size),
            )
            self._workspace_bytes = size.value
            self._plan = c_void_p()
            _call("CreatePlan", handle, byref(self._plan), operation, preference, size)
        finalizer = weakref.finalize(self, _call, "DestroyPlan", self._plan)
        finalizer.atexit = False  # a later exit handler may still use the plan

    def __call__(self, source: int, target: int) -> None:
        stream = self._streams.lease().handle
        _memory, address = workspace(self._workspace_bytes, stream)
        _call(
            "Reduce", self._handle, self._plan, byref(self._alpha), source, byref(self._beta),
            target, target, address, self._workspace_bytes, stream,
        )  # fmt: skip
