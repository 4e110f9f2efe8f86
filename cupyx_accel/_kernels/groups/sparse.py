"""The planner of sparse.cu."""

from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.parameters import Fields, index_bits
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import Steps, operands
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import packed
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.groups import SparseExtremeRequest


def plan_sparse_extremes(request: SparseExtremeRequest, device: Device) -> Schedule:
    steps, inputs = Steps(device), operands("input", request.inputs)
    (data, indices, offsets), gives_index = inputs, request.function.startswith("arg")
    slices = offsets.spec.size - 1
    result = packed((slices,), dtypes.INT64 if gives_index else data.dtype, request.device)
    wanted = ceil_div(data.spec.size, slices * tuning.SPARSE_ENTRIES_FOR_EACH_LANE)
    lanes = min(power_of_two_from(wanted), WARP_SIZE)
    types = cuda_type(data.dtype), cuda_type(indices.dtype)
    arguments = *types, lanes, request.function.endswith("max"), gives_index
    bits = index_bits((), [], max(each.reach for each in inputs))
    fields: Fields = {
        "slices": slices,
        "length": request.length,
        "strides": [each.stride for each in inputs],
    }
    steps.launch(
        f"{lanes} lanes for each slice",
        Kernel("groups/sparse.cu", "SparseExtremes", arguments, bits),
        fields, inputs, operands("result", [result]), blocks=ceil_div(slices * lanes, THREADS),
    )  # fmt: skip
    return steps.schedule([result])
