"""The planner of digitize.cu."""

from typing import NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import index_bits
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps, plain_traits
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.formula import Formula


class Binning(NamedTuple):
    """A class of binning.cuh, and the edges or keys that it searches."""

    type: str
    table: Operand


def digitize(steps: Steps, formula: Formula, binning: Binning, x: Operand, bins: int) -> Operand:
    """Return the bin of each value of `x`, which has one axis. The formula lends its scalars."""
    (length,), loads = x.spec.shape, tuning.DIGITIZE_LOADS
    labels, bits = steps.temporary((length,), dtypes.UINT32), index_bits((), [], x.reach)
    kernel = Kernel(
        "groups/digitize.cu", "Digitize", (cuda_type(x.dtype), binning.type, loads), bits
    )
    steps.launch(
        "the bin of each value", kernel, {"length": length, "stride": x.stride, "size": bins},
        [x, binning.table], [labels], blocks=ceil_div(length, THREADS * loads),
        traits=plain_traits(formula),
    )  # fmt: skip
    return labels
