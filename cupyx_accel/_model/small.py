"""Small arrays, for which one kernel serves every layout: compiling would cost more than it saves.

The route is chosen by size and layout alone, so that a call gives the same bits every time.
"""

from cupyx_accel._model.requests.base import FormulaRequest

MAX_RANK = 4  # kSmallRank in geometry.cuh
MAX_REDUCED_SIZE = 2**20
MAX_SCANNED_SIZE = 2**18
# Arrays without gaps need few kernels anyway, and those take the GPU half the time.
MAX_CONTIGUOUS_SIZE = 2**13 - 1


def is_small(request: FormulaRequest, max_size: int) -> bool:
    is_plain = len(request.inputs) == 1 and request.out is None and request.a.shape == request.shape
    if is_plain and request.size > MAX_CONTIGUOUS_SIZE and request.a.is_c_contiguous:
        return False
    return is_plain and len(request.shape) <= MAX_RANK and 0 < request.size <= max_size
