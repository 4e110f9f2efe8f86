"""Every back end, in the built-in order."""

from cupyx_accel._backends.base import Backend
from cupyx_accel._backends.cub_block import CubBlock
from cupyx_accel._backends.cub_device import CubDevice
from cupyx_accel._backends.cublaslt import CublasLt
from cupyx_accel._backends.cudnn import Cudnn
from cupyx_accel._backends.cutensor import Cutensor
from cupyx_accel._backends.default import StockCupy
from cupyx_accel._backends.host import Numpy
from cupyx_accel._backends.native import Native
from cupyx_accel._backends.onednn import OneDnn

BACKENDS: dict[str, Backend] = {
    backend.name: backend
    for backend in (
        Native(),
        CubDevice(),
        CubBlock(),
        Cutensor(),
        CublasLt(),
        Cudnn(),
        StockCupy(),
        OneDnn(),
        Numpy(),
    )
}

ALIASES = {"cub": ("cub_device", "cub_block")}
