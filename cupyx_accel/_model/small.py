"""Small arrays, for which one kernel serves every layout: compiling would cost more than it saves.

The route is chosen by size alone, so that a call gives the same bits every time.
"""

from cupyx_accel._model.requests.base import FormulaRequest

MAX_RANK = 4  # kSmallRank in geometry.cuh
MAX_REDUCED_SIZE = 2**20
MAX_SCANNED_SIZE = 2**18


def is_small(request: FormulaRequest, max_size: int) -> bool:
    is_plain = len(request.inputs) == 1 and request.out is None and request.a.shape == request.shape
    return is_plain and len(request.shape) <= MAX_RANK and 0 < request.size <= max_size
