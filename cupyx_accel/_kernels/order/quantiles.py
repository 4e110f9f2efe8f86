"""What the kernels of quantiles are asked for: `Quantiles` in quantiles.cuh."""

import struct
from typing import NamedTuple

from cupyx_accel._kernels.common.parameters import Fields
from cupyx_accel._kernels.common.source import Kernel
from cupyx_accel._kernels.common.steps import Steps
from cupyx_accel._kernels.order.slices import Slices
from cupyx_accel._ops.quantiles import QuantileMethod

# Up to this many fractions travel as scalars. More must be in the second input.
SCALAR_FRACTIONS = 8


class Quantiles(NamedTuple):
    """One launch's part of a call's `total` fractions: `number` of them, from `first` on."""

    method: QuantileMethod
    skips_nan: bool
    first: int
    number: int
    total: int
    result_stride: int  # between fractions, in elements

    def launch(
        self,
        steps: Steps,
        strategy: str,
        kernel: Kernel,
        slices: Slices,
        fields: Fields,
        blocks: int,
        shared_bytes: int,
    ) -> None:
        *constants, rounding, is_single = self.method
        words = [
            *struct.unpack("4q", struct.pack("4d", *constants)),
            rounding,
            is_single,
            *self[1:],
        ]
        fields = {"quantiles": words, **fields}
        slices.launch(steps, strategy, kernel, fields, blocks, shared_bytes, SCALAR_FRACTIONS)
