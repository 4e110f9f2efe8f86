"""Prints the extra that fits this machine's NVIDIA driver, or nothing if there is no GPU."""

import ctypes
import sys


def driver_extra() -> str:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ""
    version, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    failed = (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
        or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0)
    )
    if failed:
        return ""
    if version.value < 12000:
        print("This NVIDIA driver predates CUDA 12, so the GPU cannot be used.", file=sys.stderr)
        return ""
    # CUDA 13 compiles for nothing older than Turing.
    return "cuda13" if version.value >= 13000 and (major.value, minor.value) >= (7, 5) else "cuda12"


if __name__ == "__main__":
    print(driver_extra())
