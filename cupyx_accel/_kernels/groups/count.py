"""The planners of count.cu and digitize.cu."""

import numpy as np

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.groups import plan_labelled, tuning
from cupyx_accel._kernels.groups.steps import (
    RESERVED_SHARED_BYTES,
    Operand,
    Steps,
    operands,
    plain_traits,
)
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import packed
from cupyx_accel._model.cuda_types import cuda_type, instantiate
from cupyx_accel._model.layout import Axis, map_layout
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.groups import BincountRequest, BinRequest, HistogramRequest
from cupyx_accel._ops.binning import compared_dtype

BYTE_VALUES = 256

_COUNT_BYTES, _CACHE_SLOT_BYTES = 4, 8
_MAX_FOR_EACH_BLOCK = 2**31  # its counts have 32 bits


def plan_bincount(request: BincountRequest, size: int, device: Device) -> Schedule:
    """The result has `size` counts, and then the greatest value, read as unsigned."""
    steps, x = Steps(device), Operand(("input", 0), request.a)
    unsigned = np.dtype(f"u{x.dtype.itemsize}")
    counts = Operand(("result", 0), packed((size + 1,), dtypes.INTP, request.device))
    x = x._replace(spec=x.spec._replace(dtype=unsigned))
    reachable = min(size, 1 << 8 * unsigned.itemsize)
    _count(steps, request, "OwnBin", [x], counts, size, reachable, tuning.COUNT_LOADS)
    return steps.schedule([counts.spec])


def plan_weighted_bincount(request: BincountRequest, size: int, device: Device) -> Schedule:
    steps, (x, weights) = Steps(device), operands("input", request.inputs)
    return _add_up_weights(steps, request, weights, x, size)


def plan_histogram(request: HistogramRequest, device: Device) -> Schedule:
    steps, (x, edges, *weights) = Steps(device), operands("input", request.inputs)
    compared = compared_dtype(x.dtype, edges.dtype)
    binning = instantiate("BinBetweenEdges", edges.dtype, compared, request.scalars[0].dtype)
    if weights:
        labels = _digitize(steps, request, binning, x, edges)
        return _add_up_weights(steps, request, weights[0], labels, request.bins)
    counts = Operand(("result", 0), packed((request.bins,), dtypes.INTP, request.device))
    loads = min(tuning.HISTOGRAM_BATCH * x.dtype.itemsize // access.PACK_BYTES, tuning.COUNT_LOADS)
    if request.bins:
        _count(steps, request, binning, [x, edges], counts, request.bins, request.bins, loads)
    return steps.schedule([counts.spec])


def _add_up_weights(
    steps: Steps, request: BinRequest, weights: Operand, labels: Operand, size: int
) -> Schedule:
    assert request.weights_sum is not None
    result = packed((size,), request.weights_sum.result_dtypes[0], request.device)
    if size:
        results = operands("result", [result])
        plan_labelled(steps, request.weights_sum, weights, labels, results, None)
    return steps.schedule([result])


def _spread(strides: tuple[int, ...], inputs: int) -> tuple[int, ...]:
    """Return those of a map from one array to another, for a kernel with more inputs."""
    return strides[0], *[0] * (inputs - 1), *strides[1:]


def _digitize(
    steps: Steps, request: HistogramRequest, binning: str, x: Operand, edges: Operand
) -> Operand:
    labels = steps.temporary(x.spec.shape, dtypes.UINT32)
    _, origin, axes = map_layout([x.spec], [labels.spec])
    bits, loads = index_bits(origin, axes), tuning.DIGITIZE_LOADS
    origin, axes = _spread(origin, 2), [Axis(n, _spread(strides, 2)) for n, strides in axes]
    fields: Fields = {
        "origin": origin,
        "axes": axes_field(axes, origin, bits),
        "length": x.spec.size,
        "size": request.bins,
    }
    arguments = cuda_type(x.dtype), binning, rank(axes), loads
    steps.launch(
        "the bin of each value", Kernel("groups/digitize.cu", "Digitize", arguments, bits), fields,
        [x, edges], [labels], blocks=ceil_div(x.spec.size, THREADS * loads),
        traits=plain_traits(request.formula),
    )  # fmt: skip
    return labels


def _count(
    steps: Steps,
    request: BinRequest,
    binning: str,
    inputs: list[Operand],
    counts: Operand,
    size: int,
    reachable: int,
    loads: int,
) -> None:
    """No value has a bin from `reachable` up to `size`."""
    x, device, threads = inputs[0].spec, steps.device, tuning.COUNT_THREADS
    _, origin, axes = map_layout([x], [x])
    is_packed = len(axes) == 1 and axes[0].strides[0] == 1
    pack_size = access.PACK_BYTES // x.dtype.itemsize if is_packed else 1
    loads = loads if is_packed else tuning.SINGLE_COUNT_LOADS
    head = min(-access.phase(x, origin[0]) % pack_size, x.size)
    packs = (x.size - head) // pack_size

    room = device.shared_bytes - RESERVED_SHARED_BYTES
    windows = ceil_div(reachable, room // _COUNT_BYTES - 1)
    is_cached = windows > tuning.MAX_WINDOWS
    windows = 1 if is_cached else windows
    shares = min(device.multiprocessors // windows, ceil_div(packs, threads * loads))
    shares = max(shares, ceil_div(x.size, _MAX_FOR_EACH_BLOCK))
    words = min(x.size // (shares or 1) // tuning.VALUES_FOR_EACH_WORD, room // _COUNT_BYTES)
    if is_cached:
        slots, copies = power_of_two_from(words // 2 + 1) // 2 or 1, 1
        bins, shared_bytes = "CachedBins", slots * _CACHE_SLOT_BYTES
    else:
        slots = ceil_div(reachable, windows)
        copies = min(power_of_two_from(words // (slots + 1) + 1) // 2 or 1, WARP_SIZE)
        holds_all = binning == "OwnBin" and x.dtype.itemsize == 1
        bins, shared_bytes = (
            instantiate("WindowOfBins", holds_all),
            (slots + 1) * copies * _COUNT_BYTES,
        )

    # The loop runs up to two rounds of the whole grid past the end.
    bits = index_bits(origin, axes, x.size + 2 * shares * threads * loads * pack_size)
    origin = _spread(origin, len(inputs))
    axes = [Axis(extent, _spread(strides, len(inputs))) for extent, strides in axes]
    fields: Fields = {
        "counting": (size, slots, copies),
        "windows": divisor(windows, 32),
        "origin": origin,
        "axes": axes_field(axes, origin, bits),
        "head": head,
        "packs": packs,
        "singles": x.size - packs * pack_size,
    }
    arguments = cuda_type(x.dtype), binning, bins, rank(axes), pack_size, loads
    where = "behind a cache" if is_cached else f"in {copies} copies of {windows} windows"
    steps.add(plan_fill(0, counts.spec), counts)
    steps.launch(
        f"atomic counts, {where}", Kernel("groups/count.cu", "Count", arguments, bits, 1, threads),
        fields, inputs, [counts], blocks=shares * windows, shared_bytes=shared_bytes,
        traits=plain_traits(request.formula),
    )  # fmt: skip
