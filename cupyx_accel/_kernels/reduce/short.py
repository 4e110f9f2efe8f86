"""The planner of short.cu."""

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_up_to
from cupyx_accel._kernels.common.parameters import Fields, axes_field, rank, unit_axis
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.reduce.tiling import ReducePlanner
from cupyx_accel._model.cuda_types import Cost
from cupyx_accel._model.layout import Axis, Offsets, advanced, scaled
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.symbols import gcd

_REGISTER_BYTES = 4


def suits_short(planner: ReducePlanner) -> bool:
    """Return whether the work is large enough to repay a kernel for this length alone."""
    length, is_heavy = planner.length, planner.traits.is_heavy
    if planner.outputs < planner.resident_blocks * THREADS * tuning.MIN_SHORT_WAVES:
        return False
    if length == 0 or len(planner.origin) > tuning.MAX_SHORT_OPERANDS:
        return False
    if is_heavy:
        return length <= tuning.MAX_HEAVY_SHORT_LENGTH
    if planner.reduced and not planner.fastest_is_kept:
        row = planner.reduced[-1].extent
        if row * planner.itemsize > tuning.MAX_SHORT_ROW_BYTES:
            return False
        if row // gcd(row, planner.max_pack_size) > tuning.MAX_SHORT_ROW_LOADS:
            return False
    if planner.itemsize >= 4 and len(planner.reduced) == 1 and planner.repeats == 1:
        # The other kernels keep up with memory, unless finishing an output is much of the work.
        if planner.traits.cost is Cost.LIGHT:
            return length <= tuning.MAX_LIGHT_SHORT_LENGTH
        # A variance has four numbers in its state, which for integers are wider than the elements.
        number_bytes = max(planner.itemsize, planner.traits.state_bytes // 4)
        return length <= tuning.SHORT_LENGTH_FOR_EACH_WORD * (number_bytes // _REGISTER_BYTES)
    return length <= (
        tuning.MAX_SHORT_COLUMN if planner.fastest_is_kept else tuning.MAX_SHORT_LENGTH
    )


def _offsets(axes: list[Axis], zero: Offsets) -> list[Offsets]:
    places = [zero]
    for extent, strides in axes:
        places = [advanced(place, strides, i) for place in places for i in range(extent)]
    return places


def _widest_pack(planner: ReducePlanner, operand: int, axes: list[Axis], most: int) -> int:
    """Return the elements in an aligned pack along the last of the axes."""
    *slower, (extent, strides) = axes
    if strides[operand] != 1:
        return 1
    return gcd(most, extent, planner.phase(operand), *[a.strides[operand] for a in slower])


def plan_short(planner: ReducePlanner) -> Launch:
    origin, leader, length = planner.origin, planner.leader, planner.length
    kept, reduced = (axes or [unit_axis(origin)] for axes in (planner.kept, planner.reduced))
    inputs, arrays = len(planner.inputs), planner.arrays
    is_across = planner.fastest_is_kept or length == 1
    axes = reduced + kept if is_across else kept + reduced
    elements = tuning.HEAVY_SHORT_ELEMENTS if planner.traits.is_heavy else tuning.SHORT_ELEMENTS

    size = _widest_pack(planner, leader, axes, planner.max_pack_size)
    if is_across:
        size = min(size, power_of_two_up_to(tuning.MAX_SHORT_LENGTH // length))
        for k in range(inputs, len(arrays)):
            most = access.PACK_BYTES // arrays[k].dtype.itemsize
            size = min(size, _widest_pack(planner, k, kept, most))
    elif size == 1 and reduced[-1].extent <= elements:
        size = reduced[-1].extent  # unaligned, but one address serves them all

    def choose_access(k: int) -> str:
        stride = axes[-1].strides[k]
        if k in planner.invariants:
            return access.INVARIANT
        if stride == 0:
            return access.UNIFORM
        if _widest_pack(planner, k, axes, planner.max_pack_size) % size == 0:
            return access.PACKED
        return access.ADJACENT if stride == 1 else access.GATHERED

    each = [*map(choose_access, range(inputs)), *[access.PACKED] * (len(arrays) - inputs)]
    *slower, last = reduced
    if not is_across:
        last = Axis(last.extent // size, scaled(last.strides, size))
    packs = _offsets([*slower, last], scaled(origin, 0))

    # What is not packed takes a register for each element.
    pack_bytes = sum(
        max(array.dtype.itemsize, 1 if own == access.PACKED and size > 1 else _REGISTER_BYTES)
        * size
        for array, own in zip(planner.inputs, each, strict=False)
        if own != access.INVARIANT
    )
    loads = max(min(tuning.BATCH_BYTES // pack_bytes, elements // size), 1)
    width = size if is_across else 1
    groups = max(min(loads // len(packs), tuning.MAX_SHORT_OUTPUTS // width), 1)
    if planner.traits.state_bytes > tuning.LIGHT_STATE_BYTES:
        groups = max(min(groups, tuning.WIDE_SHORT_OUTPUTS // width), 1)
    loads = ceil_div(len(packs), ceil_div(len(packs), loads))

    fields: Fields = {
        "origin": origin,
        "kept": axes_field(kept, origin, planner.bits),
        "groups": planner.outputs // width,
        "repeats": planner.repeats,
        "within_pack": axes[-1].strides,
        "packs": [offset for place in packs for offset in place],
    }
    arguments = access.accesses(*each), rank(kept), is_across, size, groups, len(packs), loads
    resident = planner.blocks_on_multiprocessor
    kernel = Kernel("reduce/short.cu", "ReduceShort", arguments, planner.bits, resident)
    traits = planner.traits_for(is_one_batch=loads == len(packs))
    program, parameters = build(kernel, traits, fields)
    load_bytes = (size if each[leader] == access.PACKED else 1) * planner.itemsize
    strategy = f"short, {groups * width} whole outputs for each thread, {load_bytes}-byte loads"
    blocks = ceil_div(planner.outputs // width, groups * THREADS)
    return Launch(strategy, program, blocks, THREADS, parameters)
