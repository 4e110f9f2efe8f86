"""The CUDA struct behind each operator, and the types that it computes in."""

import enum
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cupyx_accel._kernels.integers import round_up
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests import OperatorRequest, Reduction, Scan

_INT32: DType = np.dtype(np.int32)
_UINT32: DType = np.dtype(np.uint32)

# Below this many 16-bit integers, their squared deviations fit 64 bits.
_MOST_EXACT_SQUARES = 2**33


class Cost(enum.Enum):
    LIGHT = enum.auto()  # an instruction or two for an element or a merge
    MODERATE = enum.auto()  # a merge is worth spreading over more elements
    HEAVY = enum.auto()  # dozens for each element, so loops unroll less


class Op(NamedTuple):
    type: str
    state_bytes: int  # at most
    includes: tuple[str, ...]
    cost: Cost

    @property
    def is_heavy(self) -> bool:
        return self.cost is Cost.HEAVY


class Task(NamedTuple):
    """An instance of `Task` in operands.cuh."""

    type: str
    op: Op

    @property
    def checks(self) -> tuple[str, ...]:
        return (f"sizeof({self.op.type}::State) <= {self.op.state_bytes}",)


def _op(file: str, state_bytes: int, template: str, *arguments: str | int | DType) -> Op:
    cost = Cost.LIGHT if file in ("arithmetic", "extremes") else Cost.MODERATE
    return Op(instantiate(template, *arguments), state_bytes, (f"operators/{file}.cuh",), cost)


def _wrapped(op: Op, template: str, *arguments: str | int | DType) -> Op:
    return op._replace(type=instantiate(template, op.type, *arguments))


def _both(first: Op, second: Op, template: str = "Both", *arguments: DType) -> Op:
    alignment = min(8, max(first.state_bytes, second.state_bytes))
    return Op(
        instantiate(template, first.type, second.type, *arguments),
        round_up(first.state_bytes, alignment) + round_up(second.state_bytes, alignment),
        tuple(dict.fromkeys(first.includes + second.includes)),
        second.cost,
    )


def _wrapping(dtype: DType) -> DType:
    """The type in which arithmetic on `dtype` is done; for integers, one whose overflow wraps."""
    if dtypes.is_inexact(dtype):
        return dtypes.arithmetic(dtype)
    return _UINT32 if dtype.itemsize <= 4 else dtypes.UINT64


def _has_companion(request: OperatorRequest) -> bool:
    return isinstance(request, Reduction) and request.companion is not None


def _read_as(request: OperatorRequest) -> DType:
    """Narrow integers skip a cast that cannot change them, so that batches add up in few bits."""
    given, element = request.a.dtype, request.element_dtype
    adds = request.operator.name == "sum" or request.operator.counts
    narrow = given.kind in "biu" and given.itemsize <= 4
    exact = not dtypes.is_bfloat16(element) and np.can_cast(given, element)
    return given if adds and narrow and exact and not _has_companion(request) else element


def _logical(is_any: bool, request: OperatorRequest) -> Op:
    return _op("arithmetic", 4, "Logical", is_any)


def _sum(request: OperatorRequest) -> Op:
    element, value = request.element_dtype, _read_as(request)
    if element.kind == "b":
        return _logical(True, request)
    total = batch = _wrapping(element)
    if isinstance(request, Reduction):
        total = dtypes.wide(total)
    if value != element:
        batch = _INT32 if value.itemsize <= 2 else dtypes.INT64
    return _op("arithmetic", total.itemsize, "Sum", batch, total)


def _count_nonzero(request: OperatorRequest) -> Op:
    return _op("arithmetic", 8, "Sum", _INT32, dtypes.INT64)


def _product(request: OperatorRequest) -> Op:
    if request.element_dtype.kind == "b":
        return _logical(False, request)
    number = _wrapping(request.element_dtype)
    return _op("arithmetic", number.itemsize, "Product", number)


def _mean(request: Reduction) -> Op:
    total, numerator = _sum(request), dtypes.wide(request.element_dtype)
    if request.where is None and not request.operator.skips_nan:
        return _wrapped(total, "MeanOfAll", numerator)
    with_count = round_up(total.state_bytes, 8) + 8
    return _wrapped(total, "MeanOfPresent", numerator)._replace(state_bytes=with_count)


def _extreme(greatest: bool, request: OperatorRequest) -> Op:
    value = dtypes.arithmetic(request.element_dtype)
    if value.kind == "b":
        return _logical(greatest, request)
    if request.operator.skips_nan and not request.operator.yields_index:
        return _op("extremes", value.itemsize, "ExtremeNumber", value, greatest)
    held = value if value.itemsize >= 4 else _INT32
    return _op("extremes", held.itemsize, "Extreme", value, held, greatest)


def _ends(request: Reduction) -> Op:
    return _both(_extreme(False, request), _extreme(True, request))


def _range(request: Reduction) -> Op:
    difference = _wrapping(request.element_dtype)
    return _both(_extreme(False, request), _extreme(True, request), "Range", difference)


def _position(greatest: bool, request: Reduction) -> Op:
    extreme = _extreme(greatest, request)
    state_bytes = round_up(extreme.state_bytes, 8) + 8
    op = _op("extremes", state_bytes, "ExtremePosition", extreme.type, greatest)
    return op._replace(
        includes=tuple(dict.fromkeys(op.includes + extreme.includes)), cost=Cost.MODERATE
    )


def _variance(root: bool, request: Reduction) -> Op:
    number, value = dtypes.arithmetic(request.element_dtype), _read_as(request)
    real = dtypes.real_part(number)
    if request.companion is not None:
        scatter = _op("variance", 2 * real.itemsize, "DeviationsFromCompanion", real)
    elif value.kind in "biu" and value.itemsize <= 2 and request.length < _MOST_EXACT_SQUARES:
        square = _UINT32 if value.itemsize == 1 else dtypes.UINT64
        scatter = _op("variance", 24, "IntegerDeviations", square)
    else:
        scatter = _op("variance", 2 * (number.itemsize + real.itemsize), "Deviations", number)
    return _wrapped(scatter, "Variance", root, request.operator.skips_nan)


def _mean_and_variance(request: Reduction) -> Op:
    return _both(_mean(request), _variance(False, request))


def _log_sum(signed: bool, request: OperatorRequest) -> Op:
    number, weighted = dtypes.arithmetic(request.element_dtype), _has_companion(request)
    if not (signed or weighted or number.kind == "c"):
        op = _op("log_sum", 2 * number.itemsize, "LogSum", number)
        return op._replace(cost=Cost.HEAVY) if number.itemsize > 4 else op
    state_bytes = dtypes.real_part(number).itemsize + 2 * number.itemsize
    op = _op(
        "log_sum", state_bytes, "SignedLogSum" if signed else "WeightedLogSum", number, weighted
    )
    return op._replace(cost=Cost.HEAVY)


_BUILDERS: dict[str, Callable[..., Op]] = {
    "sum": _sum,
    "prod": _product,
    "min": partial(_extreme, False),
    "max": partial(_extreme, True),
    "ptp": _range,
    "minmax": _ends,
    "argmin": partial(_position, False),
    "argmax": partial(_position, True),
    "mean": _mean,
    "var": partial(_variance, False),
    "std": partial(_variance, True),
    "meanvar": _mean_and_variance,
    "any": partial(_logical, True),
    "all": partial(_logical, False),
    "count_nonzero": _count_nonzero,
    "logsumexp": partial(_log_sum, False),
    "signed_logsumexp": partial(_log_sum, True),
}


def task_for(request: Reduction | Scan, target: ArraySpec) -> Task:
    op = _BUILDERS[request.operator.name](request)
    masked = False
    companion: str | DType = "NoCompanion"
    if isinstance(request, Reduction):
        masked = isinstance(request.where, ArraySpec)
        if request.initial is not None:
            op = _wrapped(op, "WithInitial", request.element_dtype)
        if isinstance(request.companion, ArraySpec):
            companion = request.companion.dtype
        elif request.companion is not None:
            companion = "ConstantCompanion"
    skips_nan = request.operator.skips_nan
    reader = instantiate("Reader", request.a.dtype, _read_as(request), skips_nan, masked, companion)
    writer = instantiate(
        "Writer", request.result_dtypes[0], target.dtype, *request.result_dtypes[1:]
    )
    return Task(instantiate("Task", reader, op.type, writer), op)
