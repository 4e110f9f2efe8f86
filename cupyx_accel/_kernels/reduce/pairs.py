"""The planner of pairs.cu."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._model.arrays import ArraySpec, packed
from cupyx_accel._model.layout import count, reduce_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.reduce import ReduceRequest


class Table(NamedTuple):
    """The largest input that moves along the columns. It is transposed, so that loads coalesce."""

    operand: int
    transposed: ArraySpec


def find_table(request: ReduceRequest, output: ArraySpec, device: Device) -> Table | None:
    """Return None unless the reduction is one of all pairs, and large enough to fill the GPU."""
    inputs, shape = request.inputs, request.shape
    least = device.multiprocessors * THREADS * tuning.PAIR_SIDE**2
    if len(inputs) < 2 or output.size < least or not 1 < request.length <= tuning.MAX_PAIRED_LENGTH:
        return None
    kept = [request.result_axes[axis] for axis in output.memory_order if output.shape[axis] > 1]
    strides = [array.broadcast_strides(shape) for array in inputs]
    moves = [{axis for axis in kept if own[axis]} for own in strides]
    operand = max(range(len(inputs)), key=lambda k: (kept[-1] in moves[k], inputs[k].footprint))
    columns, array = moves[operand], inputs[operand]
    is_broadcast = array.footprint < array.size * array.dtype.itemsize  # its copy would be large
    if is_broadcast or any(own & columns and own - columns for own in moves):
        return None
    width = math.prod(shape[axis] for axis in columns)
    if width < tuning.MIN_PAIRED_COLUMNS or output.size < width * tuning.MIN_PAIRED_ROWS:
        return None
    order = [axis for axis in range(len(shape)) if axis not in kept] + kept
    return Table(operand, packed(array.shape, array.dtype, array.device, order))


def plan_pairs(request: ReduceRequest, outputs: Sequence[ArraySpec], table: int) -> Launch:
    """Plan a reduction of all pairs, with the transposed table among the request's inputs."""
    _, origin, kept, reduced = reduce_layout(request, outputs, table)
    rows = [axis for axis in kept if not axis.strides[table]]
    columns = [axis for axis in kept if axis.strides[table]]
    bits = index_bits(origin, kept + reduced, size=count(kept))
    traits = kernel_traits(request.formula, tuple([array.dtype for array in outputs]), Usage())

    width = loads = tuning.PAIR_SIDE
    height = min(tuning.PAIR_STATE_BYTES // (width * traits.state_bytes), width) or 1
    if traits.is_heavy or sum(array.dtype.itemsize for array in request.inputs) > 8:
        height, loads = min(height, 2), 2

    fields: Fields = {"origin": origin}
    threads = 1
    for name, axes, each in ("rows", rows, height), ("columns", columns, width):
        threads *= (along := ceil_div(count(axes), each))
        fields[f"{name}.axes"] = axes_field(axes, origin, bits)
        fields[f"{name}.extent"] = count(axes)
        fields[f"{name}.threads"] = divisor(along, bits)
    fields |= {"reduced": axes_field(reduced, origin, bits), "length": count(reduced)}

    sides = [any(axis.strides[k] for axis in columns) for k in range(len(request.inputs))]
    of_rows, of_columns = (
        access.accesses(*[access.GATHERED if own == side else access.INVARIANT for own in sides])
        for side in (False, True)
    )
    arguments = of_rows, of_columns, len(rows), len(columns), len(reduced), height, width, loads
    kernel = Kernel(
        "reduce/pairs.cu", "ReducePairs", arguments, bits, tuning.PAIR_RESIDENT_BLOCKS, THREADS
    )
    program, parameters = build(kernel, traits, fields)
    strategy = f"pairs, {height} by {width} for each thread"
    return Launch(strategy, program, ceil_div(threads, THREADS), THREADS, parameters)
