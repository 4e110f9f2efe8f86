"""The planner of exact sums into many groups: exact_add.cu and exact_round.cu."""

import functools
import itertools
from typing import NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.parameters import Fields, divisor
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import RESERVED_SHARED_BYTES, Operand
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.shares import WalkPlanner
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula
from cupyx_accel._ops.grouped import grouped_formula

# A group takes this many bytes of shared memory, by the size of a float, as in exact.cuh.
_BIN_BYTES = {4: 8, 8: 12}
# A group takes this many words of global memory, also by the size of a float.
_WORDS = {4: 13, 8: 70}
_COUNT_BYTES, _STATIC_SHARED_BYTES = 4, 256


class Summing(NamedTuple):
    skips_nan: bool
    averages: bool


_BY_FUNCTION = {
    "sum": Summing(skips_nan=False, averages=False),
    "nansum": Summing(skips_nan=True, averages=False),
    "mean": Summing(skips_nan=False, averages=True),
    "nanmean": Summing(skips_nan=True, averages=True),
}


@functools.lru_cache(maxsize=256)
def _summing_of(formula: Formula, given: DType, labels: DType) -> Summing | None:
    """Return None unless the formula is one of `_BY_FUNCTION` on floats, with no narrowing."""
    if dtypes.kind(given) != "f" or formula.is_partial:
        return None
    wide = None, dtypes.arithmetic(given), dtypes.FLOAT64
    for (name, summing), dtype in itertools.product(_BY_FUNCTION.items(), wide):
        if formula.results == grouped_formula(name, given, labels, dtype).results:
            return summing
    return None


def _bin_bytes(planner: WalkPlanner, summing: Summing) -> int:
    return _BIN_BYTES[max(planner.itemsize, 4)] + _COUNT_BYTES * summing.averages


def _windows(planner: WalkPlanner, summing: Summing) -> int:
    room = planner.steps.device.shared_bytes - RESERVED_SHARED_BYTES - _STATIC_SHARED_BYTES
    return ceil_div(planner.places, room // _bin_bytes(planner, summing))


def exact_summing(planner: WalkPlanner, labels: Operand) -> Summing | None:
    """Return None unless the call sums one line of floats into a fitting number of groups."""
    summing = _summing_of(planner.formula, planner.values.dtype, labels.dtype)
    if summing is None or (planner.lines, planner.bits) != (1, 32) or planner.length == 0:
        return None
    is_many = planner.places * planner.traits.state_bytes >= tuning.BIN_BYTES
    return summing if is_many and _windows(planner, summing) <= tuning.MAX_EXACT_WINDOWS else None


def plan_exact_sums(planner: WalkPlanner, labels: Operand, summing: Summing) -> None:
    steps, values, (result,) = planner.steps, planner.values, planner.results
    length, groups, windows = planner.length, planner.places, _windows(planner, summing)
    window, batch = ceil_div(groups, windows), tuning.EXACT_LOADS * tuning.EXACT_THREADS
    # Each block clears and reads all its bins, which its share must pay for.
    share = max(ceil_div(length, max(steps.device.multiprocessors // windows, 1)), window)
    share = round_up(share, batch)
    fields: Fields = {
        "length": length,
        "value_stride": planner.along.strides[0],
        "label_stride": labels.stride,
        "groups": groups,
        "window": window,
        "windows": divisor(windows, 32),
        "share": share,
        "count_bits": share.bit_length(),
    }
    sums = steps.temporary((_WORDS[max(planner.itemsize, 4)], groups), dtypes.INT64)
    steps.add(plan_fill(0, sums.spec), sums)
    arguments = cuda_type(values.dtype), cuda_type(labels.dtype), tuning.EXACT_LOADS, *summing
    steps.launch(
        f"exact sums in {windows} windows of {window} groups",
        Kernel("groups/exact_add.cu", "AddExactly", arguments, 32, threads=tuning.EXACT_THREADS),
        fields, [values, labels], [sums],
        blocks=ceil_div(length, share) * windows,
        shared_bytes=window * _bin_bytes(planner, summing),
    )  # fmt: skip
    types = cuda_type(dtypes.arithmetic(values.dtype)), cuda_type(result.dtype), summing.averages
    steps.launch(
        "rounding the sums", Kernel("groups/exact_round.cu", "RoundSums", types, 32),
        {"groups": groups, "stride": planner.along.strides[1]}, [sums], [result],
        blocks=ceil_div(groups, THREADS),
    )  # fmt: skip
