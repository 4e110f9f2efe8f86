"""The planners of count.cu, and of sums of weights."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_up_to
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import (
    RESERVED_SHARED_BYTES,
    Operand,
    Steps,
    operands,
    plain_traits,
)
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.digitize import Binning
from cupyx_accel._kernels.groups.labelled import plan_labelled
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, packed
from cupyx_accel._model.cuda_types import cuda_type, instantiate
from cupyx_accel._model.layout import Axis, map_layout
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.groups import BincountRequest, BinRequest, HistogramRequest
from cupyx_accel._ops.binning import compared_dtype

BYTE_VALUES = 256

_COUNT_BYTES = 4
_MAX_FOR_EACH_BLOCK = 2**31  # limits a block's values and bins, which it counts in 32 bits


def plan_bincount(request: BincountRequest, size: int, device: Device) -> Schedule:
    """Plan a result of `size` counts, followed by the greatest value, read as unsigned."""
    steps, x = Steps(device), Operand(("input", 0), request.a)
    unsigned = np.dtype(f"u{x.dtype.itemsize}")
    counts = Operand(("result", 0), packed((size + 1,), dtypes.INTP, request.device))
    x = x._replace(spec=x.spec._replace(dtype=unsigned))
    _count(steps, request, "OwnBin", [x], counts, size)
    return steps.schedule([counts.spec])


def plan_weighted_bincount(request: BincountRequest, size: int, device: Device) -> Schedule:
    steps, (x, weights) = Steps(device), operands("input", request.inputs)
    return _add_up_weights(steps, request, weights, x, size)


def plan_histogram(request: HistogramRequest, device: Device) -> Schedule:
    steps, (x, edges, *weights) = Steps(device), operands("input", request.inputs)
    compared = compared_dtype(x.dtype, edges.dtype)
    binning = instantiate("BinBetweenEdges", edges.dtype, compared, request.scalars[0].dtype)
    if request.has_limits:
        binning = instantiate("BinWithinLimits", binning)
    if weights:
        return _add_up_weights(steps, request, weights[0], x, request.bins, Binning(binning, edges))
    counts = Operand(("result", 0), packed((request.bins,), dtypes.INTP, request.device))
    if request.bins:
        _count(steps, request, binning, [x, edges], counts, request.bins)
    return steps.schedule([counts.spec])


def _add_up_weights(
    steps: Steps,
    request: BinRequest,
    weights: Operand,
    labels: Operand,
    size: int,
    binning: Binning | None = None,
) -> Schedule:
    assert request.weights_sum is not None
    result = packed((size,), request.weights_sum.result_dtypes[0], request.device)
    if size:
        formula = replace(request.weights_sum, scalars=request.scalars)  # for the binning
        results = operands("result", [result])
        plan_labelled(
            steps, formula, weights, labels, results, None, binning, request.bounds_scratch
        )
    return steps.schedule([result])


def _spread(strides: tuple[int, ...], inputs: int) -> tuple[int, ...]:
    """Return the strides of a map from one array to another, with 0 for each further input."""
    return strides[0], *[0] * (inputs - 1), *strides[1:]


class _Bins(NamedTuple):
    """The numbers of `Counting` in count.cu, and the class of bins that uses them."""

    type: str
    windows: int
    shares: int
    window: int
    slots: int
    copies: int
    shared_bytes: int


def _choose_bins(device: Device, x: ArraySpec, bins: int, batches: int) -> _Bins:
    room = (device.shared_bytes - RESERVED_SHARED_BYTES) // _COUNT_BYTES
    windows = ceil_div(bins, room - 1)
    is_cached = windows > tuning.MAX_WINDOWS
    shares = min(device.multiprocessors // (1 if is_cached else windows), batches)
    shares = max(shares, ceil_div(x.size, _MAX_FOR_EACH_BLOCK))
    words = min(x.size // (shares or 1) // tuning.VALUES_FOR_EACH_WORD, room)
    if not is_cached:
        slots = ceil_div(bins, windows)
        copies = min(power_of_two_up_to(words // (slots + 1)) or 1, WARP_SIZE)
        name = instantiate("SharedBins", x.dtype.itemsize == 1)
        return _Bins(
            name, windows, shares, slots, slots, copies, (slots + 1) * copies * _COUNT_BYTES
        )

    # Each window reads all the values again, which only many of them for each bin can pay for.
    windows = ceil_div(bins * dtypes.INTP.itemsize, int(device.l2_bytes * tuning.WINDOW_L2_SHARE))
    if windows > tuning.MAX_L2_WINDOWS or x.size < bins:
        windows = ceil_div(bins, _MAX_FOR_EACH_BLOCK)
    slots = power_of_two_up_to(words // 2) or 1
    window = ceil_div(bins, windows)
    return _Bins("CachedBins", windows, shares, window, slots, 1, 2 * slots * _COUNT_BYTES)


def _count(
    steps: Steps,
    request: BinRequest,
    binning: str,
    inputs: list[Operand],
    counts: Operand,
    size: int,
) -> None:
    x, threads, itemsize = inputs[0].spec, tuning.COUNT_THREADS, request.a.dtype.itemsize
    origin, axes, _ = map_layout([x], [x])
    is_packed = len(axes) == 1 and axes[0].strides[0] == 1
    pack_size = access.PACK_BYTES // itemsize if is_packed else 1
    head = min(-access.phase(x, origin[0]) % pack_size, x.size)
    packs = (x.size - head) // pack_size
    loads = tuning.COUNT_LOADS if is_packed else tuning.SINGLE_COUNT_LOADS
    if isinstance(request, HistogramRequest) and itemsize > 1:
        loads = min(loads, tuning.HISTOGRAM_BATCH // pack_size)
    # Bytes are counted by value, and no integer reaches a bin beyond its range.
    reachable = size if isinstance(request, HistogramRequest) else min(size, 1 << 8 * itemsize)
    batches = ceil_div(packs, threads * loads)
    bins = _choose_bins(steps.device, x, BYTE_VALUES if itemsize == 1 else reachable, batches)

    # The loop runs up to two rounds of the whole grid past the end.
    bits = index_bits(origin, axes, x.size + 2 * bins.shares * threads * loads * pack_size)
    origin = _spread(origin, len(inputs))
    axes = [Axis(extent, _spread(strides, len(inputs))) for extent, strides in axes]
    fields: Fields = {
        "counting": (size, bins.window, bins.slots, bins.copies),
        "windows": divisor(bins.windows, 32),
        "shares": divisor(bins.shares, 32),
        "origin": origin,
        "axes": axes_field(axes, origin, bits),
        "head": head,
        "packs": packs,
        "singles": x.size - packs * pack_size,
    }
    arguments = cuda_type(x.dtype), binning, bins.type, rank(axes), pack_size, loads
    steps.add(plan_fill(0, counts.spec), counts)
    steps.launch(
        f"atomic counts in {bins.windows} windows, with {bins.copies} of {bins.slots} slots",
        Kernel("groups/count.cu", "Count", arguments, bits, threads=threads), fields,
        inputs, [counts], blocks=bins.shares * bins.windows, shared_bytes=bins.shared_bytes,
        traits=plain_traits(request.formula),
    )  # fmt: skip
