"""The planner of table.cu."""

from collections.abc import Sequence

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import index_bits
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import RESERVED_SHARED_BYTES, Steps, operands
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.map import tuning
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import map_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Schedule


def schedule_look_up(
    formula: Formula, inputs: Sequence[ArraySpec], outputs: Sequence[ArraySpec], device: Device
) -> Schedule | None:
    """Return None unless a table of the formula fits, and would repay its making."""
    if len(inputs) != 1 or len(outputs) != 1 or inputs[0].dtype.itemsize > 2:
        return None
    (source,), (target,) = inputs, outputs
    traits = kernel_traits(formula, (target.dtype,), Usage())
    width, entry_bytes = source.dtype.itemsize, target.dtype.itemsize
    entries = 1 << 8 * width
    block_bytes = entries * entry_bytes + RESERVED_SHARED_BYTES
    is_costly = traits.instructions >= tuning.MIN_TABULATED_INSTRUCTIONS * (width + entry_bytes)
    if (
        not is_costly
        or block_bytes > device.shared_bytes
        or target.size < tuning.MIN_TABULATED_SIZE
    ):
        return None
    origin, axes, _ = map_layout(inputs, outputs)
    if (
        axes[1:]
        or axes[0].strides[:2] != (1, 1)
        or any(origin)
        or source.address_bits | target.address_bits
    ):
        return None

    steps, bits = Steps(device), index_bits(origin, axes)
    table, (keys,) = steps.temporary((entries,), target.dtype), operands("input", inputs)
    kernel = Kernel("map/table.cu", "Tabulate", (), 32)
    steps.launch(
        f"a table of {entries:,} values", kernel, {"entries": entries}, [keys], [table],
        blocks=ceil_div(entries, THREADS), traits=traits,
    )  # fmt: skip
    packs, singles = divmod(target.size, access.PACK_BYTES // max(width, entry_bytes))
    resident = min(device.shared_bytes // block_bytes, tuning.LOOK_UP_RESIDENT_BLOCKS)
    arguments = f"u{8 * width}", entry_bytes, tuning.LOOK_UP_LOADS
    kernel = Kernel("map/table.cu", "LookUp", arguments, bits, resident, tuning.LOOK_UP_THREADS)
    steps.launch(
        "one pass that looks them up", kernel, {"packs": packs, "singles": singles},
        [keys, table], operands("result", outputs),
        blocks=resident * device.multiprocessors, shared_bytes=entries * entry_bytes,
    )  # fmt: skip
    return steps.schedule(outputs)
