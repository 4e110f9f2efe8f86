"""The planner of exact sums into many groups: exact_add.cu and exact_round.cu."""

import numpy as np

from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.parameters import Fields, divisor
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import RESERVED_SHARED_BYTES, Operand
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.shares import WalkPlanner
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.expressions import Input
from cupyx_accel._model.operators import Fold, Result
from cupyx_accel._ops.arithmetic import SUM

# By the bytes of a float, as in exact.cuh: those of a group in shared memory, and its global words.
_BIN_BYTES, _WORDS = {4: 8, 8: 12}, {4: 12, 8: 69}
_STATIC_SHARED_BYTES = 256


def _bin_bytes(planner: WalkPlanner) -> int:
    return _BIN_BYTES[max(planner.itemsize, 4)]


def _windows(planner: WalkPlanner) -> int:
    room = planner.steps.device.shared_bytes - RESERVED_SHARED_BYTES - _STATIC_SHARED_BYTES
    return ceil_div(planner.places, room // _bin_bytes(planner))


def suits_exact_sums(planner: WalkPlanner) -> bool:
    """Return whether it is a plain sum of one line of floats, into a fitting number of groups."""
    formula, given = planner.formula, planner.values.dtype
    (result, *others), element = formula.results, formula.folds[0].operands[0]
    is_plain = result.uncast.op == Result(Fold(SUM, (element,)), 0) and element.uncast.op == Input(
        0
    )
    if others or formula.is_partial or not is_plain or dtypes.kind(given) != "f":
        return False
    if element.dtype != given and not (
        element.dtype.kind == "f" and np.can_cast(given, element.dtype)
    ):
        return False
    return (
        (planner.lines, planner.bits) == (1, 32)
        and planner.length > 0
        and planner.places >= tuning.MIN_EXACT_GROUPS
        and _windows(planner) <= tuning.MAX_EXACT_WINDOWS
    )


def plan_exact_sums(planner: WalkPlanner, labels: Operand) -> None:
    steps, values, (result,) = planner.steps, planner.values, planner.results
    length, groups, windows = planner.length, planner.places, _windows(planner)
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
    arguments = cuda_type(values.dtype), cuda_type(labels.dtype), tuning.EXACT_LOADS
    steps.launch(
        f"exact sums in {windows} windows of {window} groups",
        Kernel("groups/exact_add.cu", "AddExactly", arguments, 32, threads=tuning.EXACT_THREADS),
        fields, [values, labels], [sums],
        blocks=ceil_div(length, share) * windows, shared_bytes=window * _bin_bytes(planner),
    )  # fmt: skip
    types = cuda_type(dtypes.arithmetic(values.dtype)), cuda_type(result.dtype)
    steps.launch(
        "rounding the sums", Kernel("groups/exact_round.cu", "RoundSums", types, 32),
        {"groups": groups, "stride": planner.along.strides[1]}, [sums], [result],
        blocks=ceil_div(groups, THREADS),
    )  # fmt: skip
