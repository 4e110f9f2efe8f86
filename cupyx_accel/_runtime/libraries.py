"""Finding NVIDIA's libraries and headers, on the system or in their wheels."""

from cupyx_accel._model.errors import UnavailableError

INSTALL_TOOLKIT = "install CuPy with its extra: cupy-cuda12x[ctk] or cupy-cuda13x[ctk]"


def nvidia_library_path(name: str, advice: str) -> str:
    """Load a library and those that it needs. `advice` says what to install if it is absent."""
    try:
        from cuda import pathfinder

        return str(pathfinder.load_nvidia_dynamic_lib(name).abs_path)
    except (ImportError, OSError, RuntimeError) as error:
        raise UnavailableError(f"the {name} library was not found; {advice}") from error


def nvidia_header_directory(name: str, advice: str) -> str:
    from cuda import pathfinder

    directory = pathfinder.find_nvidia_header_directory(name)
    if directory is None:
        raise UnavailableError(f"the {name} headers were not found; {advice}")
    return str(directory)
