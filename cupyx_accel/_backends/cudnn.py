"""cuDNN's graph API, which also fuses the exact GELU and SiLU but builds for each shape."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from cupyx_accel._backends.base import Backend, Plan, Planners, Refusal
from cupyx_accel._backends.matmul_plans import (
    Multiply,
    Route,
    blas_layout,
    divide_epilogue,
    matmul_plan,
    route,
    unrounded_dtype,
)
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.requests.matmul import Epilogue, Gemm, MatmulRequest, Matrix
from cupyx_accel._model.symbols import plain
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.library_calls import workspace
from cupyx_accel._runtime.streams import streams

_OLDEST = 90000
_ALIGNMENT = 16
_DATA_TYPES = {"float16": "HALF", "bfloat16": "BFLOAT16", "float32": "FLOAT"}

# cuDNN does not promise that threads may share a plan. A signal handler may re-enter the lock.
_lock = threading.RLock()
_idle_handles: defaultdict[int, list[Any]] = defaultdict(list)  # by device


@functools.cache
def _frontend() -> Any:
    """Import the frontend of cuDNN 9, or raise UnavailableError. Every use goes through here."""
    cuda_major = gpu().cuda_version // 1000
    advice = f"install nvidia-cudnn-frontend and nvidia-cudnn-cu{cuda_major}, version 9"
    try:
        import cudnn

        found = cudnn.backend_version()
    except (ImportError, OSError, RuntimeError) as error:
        raise UnavailableError(f"cuDNN or its frontend was not found; {advice}") from error
    if found < _OLDEST:
        raise UnavailableError(f"cuDNN has version {found}; {advice}")
    return cudnn


@contextlib.contextmanager
def _handle(device: int) -> Iterator[Any]:
    """Lend a handle to one call alone, since it remembers its stream. `device` must be current."""
    with _lock:
        idle = _idle_handles[device]
        handle = idle.pop() if idle else _frontend().create_handle()
        try:
            yield handle
        finally:
            idle.append(handle)


def _plan_matmul(request: MatmulRequest) -> Plan | Refusal:
    # A graph serves one shape alone.
    gemm = plain(blas_layout(request, lambda dtype: dtype.name in _DATA_TYPES))
    if isinstance(gemm, Refusal):
        return gemm
    if request.dtype.itemsize == 4 and not request.allows_tf32:
        return Refusal("its fused float32 products use TF32, which needs CUPY_TF32=1")
    fused, remaining = divide_epilogue(request, gemm, _ALIGNMENT)
    path = route(request, remaining, unrounded_dtype(request, remaining))
    if min(array.alignment for array in (request.a, request.b, path.written)) < _ALIGNMENT:
        return Refusal(f"it needs arrays aligned to {_ALIGNMENT} bytes")
    assert request.device is not None
    try:
        with gpu().cupy.cuda.Device(request.device), _handle(request.device) as handle:
            graph, tensors = _build(request, gemm, fused, path, handle)
    except _frontend().cudnnGraphNotSupportedError:
        return Refusal("it has no engine for these shapes and strides")
    prepare = partial(_multiplier, request.device, graph, tensors)
    return matmul_plan(request, path, f"a cuDNN graph with {fused} fused", prepare, None)


def _tensor(graph: Any, matrix: Matrix, batch: int) -> Any:
    shape, strides = matrix.as_stack(batch)
    return graph.tensor(dim=shape, stride=strides)


def _build(
    request: MatmulRequest, gemm: Gemm, fused: Epilogue, path: Route, handle: Any
) -> tuple[Any, list[Any]]:
    """Return the graph, and its tensors for a, b, the addend (or None) and the product."""
    cudnn = _frontend()
    single = cudnn.data_type.FLOAT
    graph = cudnn.pygraph(
        io_data_type=getattr(cudnn.data_type, _DATA_TYPES[request.dtype.name]),
        intermediate_data_type=single,
        compute_data_type=single,
        handle=handle,
    )
    a, b = (_tensor(graph, matrix, gemm.batch) for matrix in (gemm.a, gemm.b))
    value, bias = graph.matmul(a, b), None
    if fused.beta:
        bias = _tensor(graph, gemm.addend._replace(rows=1), 1)
        value = graph.bias(value, bias)
    if fused.activation == "gelu":
        value = graph.gelu(value)
    elif fused.activation == "gelu_tanh":
        value = graph.gelu_approx_tanh(value)
    elif fused.activation == "silu":
        value = _swish(graph, value, single)
    shape, strides = gemm.result.as_stack(gemm.batch)
    value.set_output(True).set_dim(shape).set_stride(strides)
    value.set_data_type(getattr(cudnn.data_type, _DATA_TYPES[path.written.dtype.name]))
    graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    return graph, [a, b, bias, value]


def _swish(graph: Any, value: Any, compute: Any) -> Any:
    try:
        return graph.swish(value)
    except TypeError:
        # Frontend 1.18 has the names of two arguments swapped, so they go by position.
        return graph.swish(value, compute, 1.0)


def _multiplier(device: int, graph: Any, tensors: list[Any]) -> Multiply:
    lease, workspace_bytes = streams(device).lease, graph.get_workspace_size()

    def multiply(
        _: None, product: Array, a: Array, b: Array, addend: Array, *factors: object
    ) -> None:
        pairs = zip(tensors, (a, b, addend, product), strict=True)
        addresses = {tensor: array.data.ptr for tensor, array in pairs if tensor is not None}
        stream = lease().handle
        _memory, address = workspace(workspace_bytes, stream)
        with _handle(device) as handle:
            _frontend().set_stream(handle, stream)
            graph.execute(addresses, address, handle=handle)

    return multiply


class Cudnn(Backend):
    name = "cudnn"
    planners: ClassVar[Planners] = {MatmulRequest: _plan_matmul}
    only_when_named = True

    def probe(self) -> str:
        cudnn = _frontend()
        return f"cuDNN {cudnn.backend_version_string()}, frontend {cudnn.__version__}"
