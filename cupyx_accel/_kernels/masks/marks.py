"""Plans the kernels that compute a mask: mark.cu and assign.cu."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_up_to
from cupyx_accel._kernels.common.parameters import Fields, axes_field, index_bits, rank, unit_axis
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel, build
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.masks import tuning
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, packed
from cupyx_accel._model.expressions import Input, in_order
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import Axis, Offsets, coalesce, count, map_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Launch, Schedule, Step
from cupyx_accel._model.requests.masks import MaskedStoreRequest, MaskRequest

_CHUNK, _WARPS = WARP_SIZE**2, THREADS // WARP_SIZE
_COUNTER_BYTES = 4


class Shares(NamedTuple):
    """`Shares` in marks.cuh."""

    chunks: int
    length: int

    @property
    def blocks(self) -> int:
        return ceil_div(self.chunks, self.length * _WARPS)


def shares_of(shape: tuple[int, ...], device: Device) -> Shares:
    chunks = ceil_div(math.prod(shape), _CHUNK)
    blocks = min(tuning.BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors, tuning.MAX_BLOCKS)
    return Shares(chunks, ceil_div(chunks, blocks * _WARPS))


def marks_of(request: MaskRequest, device: Device) -> ArraySpec:
    """Return the memory of `Marks` in marks.cuh, which starts with the count."""
    shares = shares_of(request.shape, device)
    length = 1 + shares.blocks * (1 + _WARPS) + shares.chunks * _CHUNK // 64
    return packed((length,), dtypes.INT64, request.device)


def _access(array: ArraySpec, k: int, origin: Offsets, axes: Sequence[Axis], pack: int) -> str:
    *slower, stride = (axis.strides[k] for axis in axes)
    if stride != 1:
        return access.GATHERED if stride else access.UNIFORM
    is_aligned = access.are_multiples([access.phase(array, origin[k]), *slower], pack)
    return access.PACKED if is_aligned else access.ADJACENT


def _accesses(
    formula: Formula, inputs: Sequence[ArraySpec], origin: Offsets, axes: Sequence[Axis]
) -> tuple[str, int, int]:
    """Return the `Accesses` of the mask's inputs, the elements of a pack, and a thread's packs."""
    read = {each.op.index for each in in_order(formula.results[:1]) if isinstance(each.op, Input)}
    moving = [inputs[k].dtype.itemsize for k in read if axes[-1].strides[k]] or [1]
    pack = access.PACK_BYTES // max(moving)
    is_whole = len(axes) == 1 or axes[-1].extent % pack == 0
    kinds = {k: _access(inputs[k], k, origin, axes, pack) for k in read}
    is_streamed = access.PACKED in kinds.values() or {*kinds.values()} == {access.UNIFORM}
    if not (is_whole and is_streamed and count(axes) >= tuning.MIN_PACKED_SIZE):
        pack, kinds = 1, dict.fromkeys(read, access.GATHERED)
    loaded = sum(max(pack * itemsize, 4) for itemsize in moving)
    loads = min(power_of_two_up_to(tuning.BATCH_BYTES // loaded) or 1, tuning.MAX_LOADS)
    each = (kinds.get(k, access.INVARIANT) for k in range(len(inputs)))
    return access.accesses(*each), pack, loads


def _launch(
    request: MaskRequest,
    origin: Offsets,
    axes: Sequence[Axis],
    strategy: str,
    kernel: Kernel,
    fields: Fields,
    blocks: int,
) -> Launch:
    """Return the kernel's launch, with the mask's arguments and field put before its own."""
    formula, bits = request.formula, index_bits(origin, axes)
    accesses, pack, loads = _accesses(formula, request.inputs, origin, axes)
    arguments = accesses, rank(axes), pack, loads, *kernel.arguments
    traits = kernel_traits(formula, formula.result_dtypes, Usage())
    # However many results the formula has, the kernel writes to one array.
    traits = dataclasses.replace(traits, outputs=traits.outputs[-1:])
    fields = {"mask": [*origin, *axes_field(axes, origin, bits), count(axes)], **fields}
    program, parameters = build(kernel._replace(arguments=arguments, bits=bits), traits, fields)
    return Launch(f"{strategy}, in packs of {pack}", program, blocks, THREADS, parameters)


def plan_marks(request: MaskRequest, device: Device) -> Schedule:
    shape, shares = request.shape, shares_of(request.shape, device)
    strides = [array.broadcast_strides(shape) for array in request.inputs] + [[0] * len(shape)] * 2
    origin = (0,) * len(strides)
    axes = coalesce(map(Axis, shape, zip(*strides, strict=True))) or [unit_axis(origin)]
    kernel = Kernel("masks/mark.cu", "Mark", (tuning.MAX_BLOCKS,), 0)
    launch = _launch(
        request, origin, axes, "counting a mask", kernel, {"shares": shares}, shares.blocks
    )
    launch = launch._replace(zeroed_bytes=_COUNTER_BYTES, restores_zeros=True)
    return Schedule((marks_of(request, device),), (Step(launch),))


def plan_masked_store(request: MaskedStoreRequest) -> Schedule:
    origin, axes, _ = map_layout(request.inputs, [request.target])
    kernel, blocks = (
        Kernel("masks/assign.cu", "Assign", (), 0),
        ceil_div(count(axes), _CHUNK * _WARPS),
    )
    launch = _launch(request, origin, axes, "a store through a mask", kernel, {}, blocks)
    return Schedule((request.target,), (Step(launch),))
