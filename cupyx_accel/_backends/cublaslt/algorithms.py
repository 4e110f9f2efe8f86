"""Which of cuBLASLt's algorithms a product gets, and which of them keep NaN through ReLU.

A search costs many times a call, so products with nearly as many rows share one. It is made for
the rows rounded up, never for whichever came first, so that a shape always gives the same bits.
"""

import functools
import itertools
import math
import operator
from collections.abc import Hashable
from ctypes import byref
from typing import NamedTuple

from cupyx_accel._backends.cublaslt.binding import Algorithm, Operation, Problem, Setting
from cupyx_accel._model.arrays import MAX_ALIGNMENT
from cupyx_accel._model.requests.matmul import Gemm, Matrix
from cupyx_accel._model.symbols import applied, plain

MAX_EXTENT = 2**31 - 1
# Rows are rounded up by at most an eighth, in steps between the smallest tile and a common large
# one. Longer steps would change the number of waves, and with that the best algorithm.
_SIGNIFICANT_BITS, _MIN_STEP, _MAX_STEP = 4, 8, 128
_MAX_RELU_CANDIDATES = 8

# This records for each kernel whether its ReLU keeps NaN, which only a trial can tell.
keeps_nan: dict[Hashable, bool] = {}


class Selection(NamedTuple):
    setting: Setting
    problem: Problem
    untried: Hashable | None  # its key in `keeps_nan`, if it needs a verdict and has none


def select(operation: Operation, gemm: Gemm) -> Selection | None:
    """Return the first algorithm that takes the product and is not known to lose NaN.

    A plan asks again for each shape, so it may look at the answer only through `applied`.
    """
    batch, *matrices = gemm
    found = applied(_select, plain(operation), batch, *itertools.chain(*matrices))
    return None if applied(operator.not_, found) else found


def is_on_trial(selection: Selection) -> bool:
    return bool(applied(_is_untried, selection))


def _is_untried(selection: Selection) -> bool:
    return selection.untried is not None


def _select(operation: Operation, batch: int, *fields: int) -> Selection | None:
    gemm = Gemm(batch, *map(Matrix._make, zip(*[iter(fields)] * len(Matrix._fields), strict=True)))
    rounded = _with_rounded_rows(gemm)
    for searched in (gemm,) if rounded is gemm else (rounded, gemm):
        problem, candidates = _search(operation, searched)
        layouts = problem.layouts(gemm)
        for algorithm, kernel in candidates:
            verdict = kernel is None or keeps_nan.get(kernel)
            if verdict is False:
                continue
            nbytes: int | None = algorithm.workspace_bytes
            if searched is not gemm:
                nbytes = problem.workspace_bytes(algorithm, layouts)
            if nbytes is not None:
                setting = layouts, byref(algorithm), nbytes
                return Selection(setting, problem, None if verdict else kernel)
    return None


def _rounded_rows(rows: int) -> int:
    step = min(max(1 << rows.bit_length() >> _SIGNIFICANT_BITS, _MIN_STEP), _MAX_STEP)
    rounded = rows + -rows % step
    return rounded if _MIN_STEP < rounded <= MAX_EXTENT else rows


def _with_rounded_rows(gemm: Gemm) -> Gemm:
    """Return `gemm` itself if there is nothing to round, or if `a` has no room for more rows."""
    batch, a, b, addend, result = gemm
    rows = _rounded_rows(a.rows)
    if rows == a.rows or not a.leading_dimension:
        return gemm
    return Gemm(batch, a.with_rows(rows), b, addend.with_rows(rows), result.with_rows(rows))


@functools.lru_cache(maxsize=1024)
def _search(
    operation: Operation, gemm: Gemm
) -> tuple[Problem, list[tuple[Algorithm, Hashable | None]]]:
    """Return the algorithms in order, each with its key in `keeps_nan` if it needs a verdict."""
    problem = Problem(operation, gemm)
    if operation.activation != "relu":
        return problem, [(algorithm, None) for algorithm in problem.search(1)]
    # One algorithm may stand for several kernels, by the operands' orders and alignments.
    traits = [gemm.batch > 1, min(gemm.a.rows, _MIN_STEP), gemm.a.columns > 1, gemm.b.columns > 1]
    traits += [math.gcd(extent, MAX_ALIGNMENT) for extent in gemm.b[:2]]
    for matrix in (gemm.a, gemm.b, gemm.addend):
        traits += [math.gcd(stride, MAX_ALIGNMENT) for stride in matrix[2:4]]
    return problem, [
        (algorithm, (bytes(algorithm.configuration), operation, *traits))
        for algorithm in problem.search(_MAX_RELU_CANDIDATES)
    ]
