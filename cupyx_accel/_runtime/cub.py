"""CuPy's copy of CUB. Each function raises UnavailableError if its part is missing."""

import functools
from pathlib import Path
from typing import Any

from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._runtime import libraries


@functools.cache
def algorithms() -> Any:
    """Return the module of CUB's algorithms that are compiled into CuPy."""
    try:
        from cupy.cuda import cub
    except ImportError as error:
        raise UnavailableError("this CuPy was built without CUB; install a CuPy wheel") from error
    return cub


def version() -> str:
    code = algorithms().get_build_version()
    return f"{code // 100_000}.{code // 100 % 1000}.{code % 100}"


def cupy_include_directory() -> Path:
    import cupy

    return Path(cupy.__file__).parent / "_core" / "include"


@functools.cache
def include_directories() -> tuple[Path, ...]:
    """Return the directories of CUB's headers, and of CUDA's, which CUB includes."""
    bundled = cupy_include_directory() / "cupy" / "_cccl"
    if not bundled.is_dir():
        raise UnavailableError(f"this CuPy has no CUB headers; {libraries.INSTALL_TOOLKIT}")
    cuda = libraries.nvidia_header_directory("cudart", libraries.INSTALL_TOOLKIT)
    return (*(bundled / part for part in ("cub", "thrust", "libcudacxx")), Path(cuda))
