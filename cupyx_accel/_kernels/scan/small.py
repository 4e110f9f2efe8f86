"""The planner of small.cu."""

from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.parameters import Fields, divisor, geometry_field
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.scan.look_back import Tree, plan_tree
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.scan import ScanRequest


def plan_small_scan(request: ScanRequest, result: ArraySpec) -> Launch:
    """Plan a scan of a small array.

    The grid depends only on the bit lengths of the sizes, so a new shape has next to nothing to
    bind.
    """
    size_bits, length_bits = int(request.size.bit_length()), int((request.length - 1).bit_length())
    formula = request.formula
    traits = kernel_traits(formula, formula.result_dtypes, request.usage)
    length = 1 << length_bits
    scans = ((1 << size_bits) - 1) // (length // 2 + 1)
    run = tuning.HEAVY_SMALL_RUN if traits.is_heavy else tuning.SMALL_RUN

    # A tile is as tall as the scans where it can be, since a tree costs the host a memset.
    depth = min(power_of_two_from(ceil_div(length, run)), THREADS)
    width, tiles = THREADS // depth, ceil_div(length, depth * run)
    strips = ceil_div(scans, width)
    tree = plan_tree(traits, strips * width, tiles, depth) if tiles > 1 else Tree()

    scanned = sum(1 << axis for axis in request.axes)
    fields: Fields = {
        "kept": (1 << request.ndim) - 1 - scanned,
        "scanned": scanned,
        "reverse": request.reverse,
        "width": divisor(width, 32),
        "height": divisor(depth * run, 32),
        "radix_log2": tree.radix_log2,
        "geometry": geometry_field(request.a, result, range(result.ndim)),
    }
    # A small view can span a lot, so offsets have 64 bits.
    kernel = Kernel("scan/small.cu", "ScanSmall", (request.exclusive, run), bits=64)
    program, parameters = build(kernel, traits, fields)
    strategy = tree.describe(f"any small shape, in tiles of {depth * run} by {width}")
    return Launch(
        strategy, program, tiles * strips, THREADS, parameters, zeroed_bytes=tree.zeroed_bytes
    )
