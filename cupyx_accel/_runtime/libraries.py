"""Finding NVIDIA's libraries and headers, on the system or in their wheels."""

import contextlib
import ctypes
import sys
from pathlib import Path

from cupyx_accel._model.errors import UnavailableError

INSTALL_TOOLKIT = "install CuPy with its extra: cupy-cuda12x[ctk] or cupy-cuda13x[ctk]"


def nvidia_library_path(name: str, advice: str) -> str:
    """Load a library and those that it needs. `advice` says what to install if it is absent."""
    try:
        from cuda import pathfinder

        return str(pathfinder.load_nvidia_dynamic_lib(name).abs_path)
    except (ImportError, OSError, RuntimeError) as error:
        raise UnavailableError(f"the {name} library was not found; {advice}") from error


def toolkit_library_path(name: str, cuda_major: int) -> str:
    """Load the CUDA toolkit's library of one major version.

    NVIDIA's finder cannot be asked for a version, and gives the newest of several.
    """
    advice = f"install cupy-cuda{cuda_major}x[ctk]"
    file = f"{name}64_{cuda_major}.dll" if sys.platform == "win32" else f"lib{name}.so.{cuda_major}"
    newest = nvidia_library_path(name, advice)
    if Path(newest).name.startswith(file):
        return newest
    in_wheels = (path for root in sys.path for path in Path(root).glob(f"nvidia/*/*/{file}"))
    for candidate in map(str, (*in_wheels, file)):
        with contextlib.suppress(OSError):
            ctypes.CDLL(candidate)
            return candidate
    raise UnavailableError(f"{Path(newest).name} does not fit CuPy's CUDA {cuda_major}; {advice}")


def nvidia_header_directory(name: str, advice: str) -> str:
    from cuda import pathfinder

    directory = pathfinder.find_nvidia_header_directory(name)
    if directory is None:
        raise UnavailableError(f"the {name} headers were not found; {advice}")
    return str(directory)
