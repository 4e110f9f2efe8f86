"""Plans the kernels that follow a mask's marks: pick.cu and slabs.cu.

They are planned for a mask that holds everywhere, and serve any count. The marks are their first
input, and the array that they read is the second.
"""

import math
from collections.abc import Sequence

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps, index_dtype
from cupyx_accel._kernels.masks import tuning
from cupyx_accel._kernels.masks.marks import marks_of, shares_of
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, packed
from cupyx_accel._model.cuda_types import instantiate
from cupyx_accel._model.layout import Axis, coalesce, count
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.masks import IndicesRequest, MaskRequest, SelectRequest


def _pick(
    steps: Steps,
    request: MaskRequest,
    strategy: str,
    action: str,
    axes: Sequence[Axis],
    bits: int,
    arrays: Sequence[Operand],
    dense_stride: int = 0,
) -> None:
    """Add a launch of pick.cu. `axes` has strides for the last two `arrays`: source, target."""
    shares = shares_of(request.shape, steps.device)
    axes = [Axis(extent, (0, *strides, 0)) for extent, strides in axes]
    fields: Fields = {
        "shares": shares,
        "axes": axes_field(axes, (0,) * 4, bits),
        "dense_stride": dense_stride,
    }
    kernel = Kernel("masks/pick.cu", "Pick", (action, rank(axes)), bits, tuning.RESIDENT_BLOCKS)
    steps.launch(strategy, kernel, fields, arrays[:2], arrays[2:], blocks=shares.blocks)


def plan_indices(request: IndicesRequest, device: Device) -> Schedule:
    steps, size = Steps(device), math.prod(request.shape)
    shape = (size,) if request.is_flat else request.shape
    marks = Operand(("input", 0), marks_of(request, device))
    result = Operand(("result", 0), packed((size, len(shape)), dtypes.INT64, request.device))
    axes = [Axis(extent, (0, 0)) for extent in shape]
    bits = index_bits((0, 0), axes)
    _pick(steps, request, "listing indices", "ListIndices", axes, bits, [marks, marks, result])
    return steps.schedule([result.spec])


def _in_wide_words(
    groups: list[list[Axis]], arrays: Sequence[ArraySpec]
) -> tuple[int, list[list[Axis]]]:
    """Return the bytes of the widest word that can move the slabs, and the axes in such words."""
    itemsize, inner = arrays[0].dtype.itemsize, groups[-1]
    if not inner or inner[-1].strides != (1, 1):
        return itemsize, groups
    *slower, fastest = (axis for group in groups for axis in group)
    offsets = [fastest.extent, *(access.phase(array, 0) for array in arrays)]
    offsets += [stride for axis in slower for stride in axis.strides]
    size = access.PACK_BYTES // itemsize
    while not access.are_multiples(offsets, size):
        size //= 2
    *others, inner = (
        [Axis(extent, tuple([stride // size for stride in strides])) for extent, strides in group]
        for group in groups
    )
    return size * itemsize, [*others, coalesce([*inner[:-1], Axis(fastest.extent // size, (1, 1))])]


def plan_selection(request: SelectRequest, device: Device) -> Schedule:
    """Plan a gather into a new array, or a scatter, whose result is the array written to."""
    steps, array, scatters = Steps(device), request.array, request.values is not None
    first, end = request.axis, request.axis + len(request.shape)
    shape = (*array.shape[:first], math.prod(request.shape), *array.shape[end:])
    dense = request.values or packed(shape, array.dtype, request.device)
    pair = (dense, array) if scatters else (array, dense)
    source, target = Operand(("input", 1), pair[0]), Operand(("result", 0), pair[1])

    def axes(extents: Sequence[int], own: Sequence[int], others: Sequence[int]) -> list[Axis]:
        strides = zip(*((others, own) if scatters else (own, others)), strict=True)
        return coalesce(map(Axis, extents, strides))

    own, others = array.element_strides, dense.element_strides
    groups = [
        axes(array.shape[:first], own[:first], others[:first]),
        axes(request.shape, own[first:end], [0] * len(request.shape)),
        # This axis is only there for its stride.
        [Axis(1, (others[first],) * 2)],
        axes(array.shape[end:], own[end:], others[first + 1 :]),
    ]
    bits = index_bits((0,), [Axis(max(source.reach, target.reach), (1,))])
    word_bytes, (outer, masked, (along,), inner) = _in_wide_words(groups, pair)
    marks, dense_stride = Operand(("input", 0), marks_of(request, device)), along.strides[0]
    if not (outer or inner):
        action, arrays = instantiate("MoveElements", word_bytes, scatters), [marks, source, target]
        _pick(steps, request, "moving what it chooses", action, masked, bits, arrays, dense_stride)
        return steps.schedule([target.spec])

    offsets = steps.temporary((count(masked),), index_dtype(bits))
    masked = [Axis(extent, (strides[scatters], 0)) for extent, strides in masked]
    _pick(steps, request, "listing offsets", "ListOffsets", masked, bits, [marks, marks, offsets])

    def field(group: list[Axis]) -> list[int]:
        spread = [Axis(extent, (0, read, 0, written, 0)) for extent, (read, written) in group]
        return axes_field(spread, (0,) * 5, bits)

    fields: Fields = {
        "outer": field(outer),
        "inner": field(inner),
        "outer_size": count(outer),
        "inner_size": divisor(count(inner), bits),
        "dense_stride": dense_stride,
    }
    arguments = word_bytes, scatters, len(outer), rank(inner), tuning.SLAB_BATCH
    tiles = ceil_div(count([*outer, *masked, *inner]), THREADS * tuning.SLAB_BATCH)
    steps.launch(
        f"moving slabs in words of {word_bytes} bytes",
        Kernel("masks/slabs.cu", "MoveSlabs", arguments, bits),
        fields,
        [marks, source, offsets],
        [target],
        blocks=min(tiles, tuning.SLAB_BLOCKS * device.multiprocessors),
    )
    return steps.schedule([target.spec])
