"""The planner of small.cu."""

from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, geometry_field
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.reduce.tiling import tiled_launch
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.reduce import ReduceRequest


def plan_small(request: ReduceRequest, result: ArraySpec) -> Launch:
    """Plan a reduction of a small array.

    The grid depends only on the bit lengths of the sizes, so a new shape has next to nothing to
    bind.
    """
    size_bits, output_bits = int(request.size.bit_length()), int(result.size.bit_length())
    formula = request.formula
    traits = kernel_traits(formula, formula.result_dtypes, Usage())
    outputs, length = (1 << output_bits) - 1, 1 << (size_bits - output_bits)
    loads = tuning.HEAVY_SMALL_LOADS if traits.is_heavy else tuning.SMALL_LOADS

    # The layout is unknown, so a tile must coalesce both across the outputs and along each one's
    # elements.
    narrowest = min(1 << (outputs - 1).bit_length(), tuning.SMALL_TILE_WIDTH)
    width = min(max(THREADS * loads // length, narrowest), THREADS)
    batches = ceil_div(length, THREADS // width * loads)
    splits = ceil_div(batches, tuning.SMALL_BATCHES)

    reduced = sum(1 << axis for axis in request.axes)
    fields: Fields = {"kept": (1 << request.ndim) - 1 - reduced, "reduced": reduced}
    fields["geometry"] = geometry_field(request.a, result, request.result_axes)
    # A small view can span a lot, so offsets have 64 bits.
    kernel = Kernel("reduce/small.cu", "ReduceSmall", (loads,), bits=64)
    strategy = f"any small shape, {THREADS // width} threads for each output"
    return tiled_launch(strategy, kernel, traits, outputs, width, splits, "grid", fields)
