"""Where the examples put their arrays."""

import numpy as np


def array_module():
    """CuPy if there is a GPU, and otherwise NumPy."""
    try:
        import cupy

        if cupy.cuda.runtime.getDeviceCount() > 0:
            return cupy
    except (ImportError, RuntimeError):
        pass
    print("There is no GPU, so this runs on the host.")
    return np
