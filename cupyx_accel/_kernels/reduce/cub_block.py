"""The planner of cub_block.cu."""

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, axes_field, rank
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._kernels.reduce.tiling import ReducePlanner, TilePlan
from cupyx_accel._model.plan import Launch

_LOADS = 8


def plan_cub_block(planner: ReducePlanner) -> Launch:
    splits, batches = planner.split(1, ceil_div(planner.length, _LOADS * THREADS))
    fields: Fields = {
        "reduced": axes_field(planner.reduced, planner.origin, planner.bits),
        "elements": (planner.length, _LOADS * THREADS * batches),
    }
    arguments = rank(planner.kept), rank(planner.reduced), _LOADS
    strategy = "cub::BlockReduce, a block for each output"
    tile = TilePlan(strategy, "reduce/cub_block.cu", "ReduceCubBlock", arguments, 1, splits, fields)
    return planner.launch(tile, uses_cub=True)
