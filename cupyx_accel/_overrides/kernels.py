"""What takes the place of `cupy.ReductionKernel`. Importing this module imports CuPy."""

import abc
from typing import Any

from cupyx_accel._api import reduction_kernel
from cupyx_accel._api.bind_user_kernel import function_name
from cupyx_accel._api.reduction_kernel import StockKernel
from cupyx_accel._dispatch.tally import count_left_to_original
from cupyx_accel._overrides.patches import require
from cupyx_accel._overrides.routing import obstacles, reason_of_obstacle, switched_on
from cupyx_accel._runtime.stock import stock_cupy_is_wanted


class ReductionKernel(reduction_kernel.ReductionKernel, metaclass=abc.ABCMeta):
    """A kernel that behaves as CuPy's own whenever the overrides are off."""

    __slots__ = ()

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        # This class takes the name of CuPy's, which `generic_filter` checks kernels against. So
        # kernels that were made before the overrides must pass that check too.
        return issubclass(other, StockKernel) if cls is ReductionKernel else NotImplemented

    def _attempt(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if stock_cupy_is_wanted() or not switched_on.is_set():
            return NotImplemented
        try:
            return reduction_kernel.ReductionKernel._attempt(self, args, kwargs)
        except obstacles() as error:
            count_left_to_original(function_name(self.name), reason_of_obstacle(error))
            return NotImplemented


def adopted(kernel: Any) -> ReductionKernel:
    """Return a copy of one of CuPy's kernels, in our class."""
    make, (_, *arguments), state = kernel.__reduce__()
    copy: ReductionKernel = make(ReductionKernel, *arguments)
    copy.__setstate__(state)
    return copy


def check_kernel_class() -> None:
    """Raise unless CuPy's kernels can be copied and read as we do it."""
    probe = adopted(StockKernel("T x", "T y", "x", "a + b", "y = a", "0", "probe"))
    probe._describe()
    require(probe, "nin")
    require(probe, "nout")
