"""NVRTC, called directly: CuPy's own route to it forces subnormals to be flushed."""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any

from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.plan import Program
from cupyx_accel._runtime import cub, kernel_cache, libraries

_OPTIONS = ("--std=c++17", "--device-as-default-execution-space")

# What an instruction of PTX writes: the register after its name, or a vector of them.
_TARGETS = re.compile(r"\b[a-z][\w.:]*\s+(%rd\d+|\{[^}\n]*\})\s*[,;]")


def _nvrtc() -> Any:
    from cupy_backends.cuda.libs import nvrtc

    return nvrtc


@functools.cache
def version() -> str:
    """Raises UnavailableError if NVRTC cannot be loaded."""
    try:
        return "{}.{}".format(*_nvrtc().getVersion())
    except (ImportError, OSError, RuntimeError) as error:
        raise UnavailableError(f"NVRTC cannot be loaded; {libraries.INSTALL_TOOLKIT}") from error


@functools.cache
def _architectures() -> tuple[int, ...]:
    version()  # reports a missing NVRTC
    return tuple(_nvrtc().getSupportedArchs())


def reason_not_to_compile(compute_capability: int) -> str | None:
    """Return why NVRTC cannot compile for a GPU, or None if it can."""
    try:
        oldest = min(_architectures())
    except UnavailableError as error:
        return str(error)
    if compute_capability >= oldest:
        return None
    return f"NVRTC {version()} needs sm_{oldest} or later, and this GPU is sm_{compute_capability}"


@functools.cache
def _identity() -> str:
    """Tells apart even the patch releases of NVRTC, which report one version."""
    release = version()
    library = Path(libraries.nvidia_library_path("nvrtc", libraries.INSTALL_TOOLKIT)).resolve()
    status = library.stat()
    return f"{release} {library} {status.st_size} {status.st_mtime_ns}"


def uncomputed_addresses(ptx: str) -> set[str]:
    """Return the registers that are used as addresses, but that no instruction writes."""
    written = set(re.findall(r"%rd\d+", " ".join(_TARGETS.findall(ptx))))
    return set(re.findall(r"\[(%rd\d+)", ptx)) - written


def _check_addresses(ptx: str, program: Program) -> None:
    """NVRTC 12.9 and 13.0 can lose an address that two branches share. Never run such a kernel."""
    if uncomputed_addresses(ptx):
        raise RuntimeError(f"NVRTC {version()} left an address uncomputed in\n{program.source}")


def compile_program(program: Program, compute_capability: int) -> bytes:
    """Machine code, or PTX for the driver to finish if the GPU is newer than NVRTC."""
    if reason := reason_not_to_compile(compute_capability):
        raise UnavailableError(reason)
    nvrtc = _nvrtc()
    known = max(arch for arch in _architectures() if arch <= compute_capability)
    exact = known == compute_capability
    options = [*_OPTIONS, *program.options, f"-arch={'sm' if exact else 'compute'}_{known}"]
    if program.uses_cub:
        options += [f"-I{os.fspath(path)}" for path in cub.include_directories()]

    headers = program.headers()
    texts, names = [text.encode() for text in headers.values()], [name.encode() for name in headers]
    handle = nvrtc.createProgram(program.source, f"main_{program.name}.cu", texts, names)
    try:
        nvrtc.compileProgram(handle, options)
        _check_addresses(bytes(nvrtc.getPTX(handle)).decode(), program)
        # CuPy drops the last byte as if it ended a string; in machine code it is part of the file.
        return bytes(nvrtc.getCUBIN(handle) if exact else nvrtc.getPTX(handle)) + b"\0"
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(handle)
        raise RuntimeError(f"NVRTC failed on\n{program.source}\n{log}") from error
    finally:
        nvrtc.destroyProgram(handle)


def _cache_key(program: Program, compute_capability: int) -> str:
    inputs = [_identity(), compute_capability, _OPTIONS, program.source, dict(program.headers())]
    inputs += program.options
    if program.uses_cub:
        inputs += [(path, path.stat().st_mtime_ns) for path in cub.include_directories()]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def build(program: Program, compute_capability: int) -> bytes:
    """The compiled program, from the disk cache if it is there."""
    key = _cache_key(program, compute_capability)
    binary = kernel_cache.load(key)
    if binary is None:
        binary = compile_program(program, compute_capability)
        kernel_cache.store(key, binary)
    return binary
