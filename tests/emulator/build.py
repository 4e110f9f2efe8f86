"""Compiles the scheduler and the package's kernels with g++, into a cache."""

import functools
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from cupyx_accel._model.errors import CompileError
from tests.locks import locked

HERE = Path(__file__).parent
CACHE = HERE.parent.parent / ".cache" / "emulator"
FLAGS = ["-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-fwrapv", "-w", "-pipe"]
# Without these, the shared memory of equal templates in two kernels would be one object.
KERNEL_FLAGS = ["-fvisibility-inlines-hidden", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
KERNEL_FLAGS += ["-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"]
# The tests build over a thousand kernels, so they link nothing that the process has loaded.
KERNEL_FLAGS += ["-fno-exceptions", "-fno-asynchronous-unwind-tables", "-nostdlib"]
KERNEL_FLAGS += ["-lgcc"]


def _compile(files, flags, path):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        unfinished = path.with_suffix(".part")
        command = [os.environ.get("CXX", "g++"), "-I.", next(iter(files)), *flags, "-o", unfinished]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise CompileError(f"{next(iter(files.values()))}\n{done.stderr[:4000]}")
    unfinished.replace(path)


def _library(files, flags):
    """`files` maps names to text; the first is the one to compile."""
    path = CACHE / f"{hashlib.sha256(repr((files, flags)).encode()).hexdigest()[:24]}.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        lock = path.with_suffix(".lock")
        lock.touch()
        with locked(lock):
            if not path.exists():  # another worker may have built it during the wait
                _compile(files, flags, path)
    return path


@functools.cache
def scheduler_library():
    return _library({"scheduler.cpp": (HERE / "scheduler.cpp").read_text()}, [*FLAGS, "-O2"])


@functools.cache
def _stand_ins():
    paths = sorted([*HERE.rglob("*.cuh"), *HERE.glob("cupy/*.h")])
    return {path.relative_to(HERE).as_posix(): path.read_text() for path in paths}


@functools.cache
def _includes(text):
    return re.findall(r'^#include [<"](.*)[>"]', text, re.MULTILINE)


def _included(files, name, found):
    """Adds a file and all that it includes to `found`, so that no other file's edit rebuilds it."""
    if name in files and name not in found:
        found[name] = files[name]
        for other in _includes(files[name]):
            _included(files, other, found)
    return found


def _alignment_flags(files):
    """This check takes a seventh of a build. Without casts, each access is checked anyway."""
    texts = (text for name, text in files.items() if name not in _stand_ins())
    casts = any("reinterpret_cast" in text or "dynamic_shared_memory" in text for text in texts)
    return ["-fsanitize=alignment"] * casts


@functools.cache
def kernel_library(program):
    entry = (
        "static void enter(void** table) {\n"
        f"  {program.name}(*(Arguments*)table[0], *(Kernel::Parameters*)table[1]);\n"
        "}\n"
        'extern "C" { void* entry[] = {(void*)enter, __bss_start, _end}; }\n'
    )
    ours, end, users = program.source.partition("}  // namespace _accel_frame\n")
    if users:
        ours = (HERE / "user_source.h").read_text() + ours
        users = re.sub(r'#include [<"]cupy/.*[>"]', "", users)
    files = {"kernel.cpp": ours + entry + end + users, **program.headers(), **_stand_ins()}
    files = _included(files, "kernel.cpp", {})
    return _library(files, FLAGS + KERNEL_FLAGS + _alignment_flags(files))
