"""The requests of boolean masks. A mask is a formula of the inputs, and is never empty."""

from dataclasses import dataclass

from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.requests.map import StockRequest


@dataclass(slots=True)
class MaskRequest(StockRequest):
    passes_saved = 4

    formula: Formula  # its first result is the mask
    shape: tuple[int, ...]  # of the mask


@dataclass(slots=True)
class IndicesRequest(MaskRequest):
    """The result has a row of indices for each place where the mask holds, as `argwhere`'s."""

    is_flat: bool  # the mask counts as having one axis


@dataclass(slots=True)
class SelectRequest(MaskRequest):
    """`array[:, mask]`, or a store of `values` there.

    The runner's last argument is the array, or else the values, and the array is then `out`.
    """

    array: ArraySpec
    axis: int  # the first axis that the mask covers
    values: ArraySpec | None  # broadcast; the runner declines them if the mask's count differs


@dataclass(slots=True)
class MaskedStoreRequest(MaskRequest):
    """The formula's second result is stored in `out` wherever the mask holds."""

    target: ArraySpec
