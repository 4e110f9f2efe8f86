"""NVRTC, called directly: CuPy's own route to it forces subnormals to be flushed."""

import ctypes
import functools
import hashlib
import os
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cupyx_accel._model.errors import CompileError, UnavailableError
from cupyx_accel._model.plan import Program
from cupyx_accel._runtime import cub, kernel_cache, libraries

_OPTIONS = ("--std=c++17", "--device-as-default-execution-space")

# This matches what an instruction of PTX writes: the register after its name, or a vector of them.
_TARGETS = re.compile(r"\b[a-z][\w.:]*\s+(%rd\d+|\{[^}\n]*\})\s*[,;]")


# Once this is set, as the process ends, compiles in daemon threads give up.
cancelled = threading.Event()


_FlowCallback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_is_cancelled = _FlowCallback(lambda payload, unused: cancelled.is_set())


def _nvrtc() -> Any:
    from cupy_backends.cuda.libs import nvrtc

    return nvrtc


@functools.cache
def version() -> str:
    """Return NVRTC's version, or raise UnavailableError if it cannot be loaded."""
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
def _library() -> Path:
    return Path(libraries.nvidia_library_path("nvrtc", libraries.INSTALL_TOOLKIT)).resolve()


def _allow_cancelling(handle: int) -> None:
    """Let `cancelled` stop this compile.

    CuPy has no binding for the callback, and older versions of NVRTC always compile to the end.
    """
    set_callback = getattr(ctypes.CDLL(os.fspath(_library())), "nvrtcSetFlowCallback", None)
    if set_callback is not None:
        set_callback(ctypes.c_void_p(handle), _is_cancelled, None)


def first_error(error: Exception) -> str:
    """Return the first error in a compiler's log, or else all that the exception says."""
    found = re.search(r"\berror(?: #[\w-]+)?: (.*)", str(error))
    return found[1] if found else str(error)


@functools.cache
def _identity() -> str:
    """Return a string that tells apart even NVRTC's patch releases, which report one version."""
    release = version()
    library = _library()
    status = library.stat()
    return f"{release} {library} {status.st_size} {status.st_mtime_ns}"


def uncomputed_addresses(ptx: str) -> set[str]:
    """Return the registers that are used as addresses, but that no instruction writes."""
    written = set(re.findall(r"%rd\d+", " ".join(_TARGETS.findall(ptx))))
    return set(re.findall(r"\[(%rd\d+)", ptx)) - written


def _check_addresses(ptx: str, program: Program) -> None:
    """NVRTC 12.9 and 13.0 can lose an address that two branches share. Never run such a kernel."""
    if uncomputed_addresses(ptx):
        raise CompileError(f"NVRTC {version()} left an address uncomputed in\n{program.source}")


def _include_directories(program: Program) -> tuple[Path, ...]:
    if program.follows_cupy:
        return *cub.include_directories(), cub.cupy_include_directory()
    return cub.include_directories() if program.uses_cub else ()


def compile_program(program: Program, compute_capability: int) -> bytes:
    """Return machine code, or PTX for the driver to finish if the GPU is newer than NVRTC."""
    if reason := reason_not_to_compile(compute_capability):
        raise UnavailableError(reason)
    nvrtc = _nvrtc()
    known = max(arch for arch in _architectures() if arch <= compute_capability)
    exact = known == compute_capability
    options = [*_OPTIONS, *program.options, f"-arch={'sm' if exact else 'compute'}_{known}"]
    options += [f"-I{os.fspath(path)}" for path in _include_directories(program)]
    options += ["-ftz=true"] * program.follows_cupy

    headers = program.headers()
    texts, names = [text.encode() for text in headers.values()], [name.encode() for name in headers]
    handle = nvrtc.createProgram(program.source, f"main_{program.name}.cu", texts, names)
    try:
        if threading.current_thread().daemon:
            _allow_cancelling(handle)
        nvrtc.compileProgram(handle, options)
        _check_addresses(bytes(nvrtc.getPTX(handle)).decode(), program)
        # CuPy drops the last byte as if it ended a string; in machine code it is part of the file.
        return bytes(nvrtc.getCUBIN(handle) if exact else nvrtc.getPTX(handle)) + b"\0"
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(handle)
        raise CompileError(f"NVRTC failed on\n{program.source}\n{log}") from error
    finally:
        nvrtc.destroyProgram(handle)


@functools.cache
def _digest(headers: Callable[[], Mapping[str, str]]) -> str:
    return hashlib.sha256(repr(dict(headers())).encode()).hexdigest()


def _cache_key(program: Program, compute_capability: int) -> str:
    inputs = [_identity(), compute_capability, _OPTIONS, program.source, _digest(program.headers)]
    inputs += program.options
    inputs += [(path, path.stat().st_mtime_ns) for path in _include_directories(program)]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def cached(program: Program, compute_capability: int) -> bytes | None:
    """Return the compiled program, if the disk cache has it."""
    return kernel_cache.load(_cache_key(program, compute_capability))


def build(program: Program, compute_capability: int) -> bytes:
    """Return the compiled program, from the disk cache if it is there."""
    key = _cache_key(program, compute_capability)
    binary = kernel_cache.load(key)
    if binary is None:
        binary = compile_program(program, compute_capability)
        kernel_cache.store(key, binary)
    return binary
