"""Finding out, at a product's first call, whether its ReLU can be fused without losing NaN."""

import math
from typing import Any

import numpy as np

from cupyx_accel._backends.base import Runner
from cupyx_accel._backends.cublaslt import algorithms
from cupyx_accel._backends.cublaslt.products import (
    Product,
    call_sizes,
    most_fused,
    multiplier,
    product_plan,
)
from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.streams import streams

# A trial looks at this many elements at each end of its result.
_TRIAL_SAMPLE = 1 << 16


def runner_on_trial(with_pass: Product) -> Runner:
    """Return a runner whose first call outside a capture finds out whether ReLU can be fused."""
    request, gemm, cuda = with_pass.request, with_pass.gemm, gpu()
    assert request.device is not None
    lease, settled = streams(request.device).lease, None

    def run(*operands: Any) -> Array:
        nonlocal settled
        while settled is None:
            product = most_fused(request, gemm) or with_pass
            if (kernel := product.selection.untried) is None:
                settled = product_plan(product).runner()
            elif (stream := lease().handle) and cuda.is_capturing(stream):
                return product_plan(with_pass).runner()(*operands)
            else:
                algorithms.keeps_nan[kernel] = _keeps_nan(product, *operands)
        return settled(*operands)

    return run


def _keeps_nan(
    product: Product, out: Array, a: Array, b: Array, addend: Any, alpha: Any, beta: Any
) -> bool:
    """Run the product with an alpha of NaN, and wait to see whether that comes through."""
    cuda, written = gpu(), product.path.written
    result = out if written is product.request.out else cuda.temporary(written)
    # The NaN has its sign set, since a ReLU that goes by the sign alone would keep a positive NaN.
    multiplier(product)(call_sizes(product), result, a, b, addend, -math.nan, beta)
    flat = result.reshape(-1)
    ends = map(cuda.to_host, (flat[:_TRIAL_SAMPLE], flat[-_TRIAL_SAMPLE:]))
    return all(np.isnan(end).all() for end in ends)
