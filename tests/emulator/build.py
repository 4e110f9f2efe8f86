"""Compiles the scheduler and the package's kernels with g++, into a cache."""

import functools
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE.parent.parent / ".cache" / "emulator"
FLAGS = ["-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-fwrapv", "-w", "-pipe"]
# Without these, the shared memory of equal templates in two kernels would be one object.
KERNEL_FLAGS = ["-fvisibility-inlines-hidden", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
KERNEL_FLAGS += ["-fsanitize=alignment,bounds", "-fsanitize-undefined-trap-on-error"]
# The tests build over a thousand kernels, and none needs the C++ runtime, which is slow to link.
KERNEL_FLAGS += ["-fno-exceptions", "-fno-asynchronous-unwind-tables", "-nodefaultlibs"]
KERNEL_FLAGS += ["-lm", "-lgcc"]


def _library(files, flags):
    """`files` maps names to text; the first is the one to compile."""
    path = CACHE / f"{hashlib.sha256(repr((files, flags)).encode()).hexdigest()[:24]}.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            command = [os.environ.get("CXX", "g++"), "-I.", next(iter(files)), *flags, "-o", "out"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{next(iter(files.values()))}\n{done.stderr[:4000]}")
            Path(folder, "out").replace(path)
    return path


@functools.cache
def scheduler_library():
    return _library({"scheduler.cpp": (HERE / "scheduler.cpp").read_text()}, [*FLAGS, "-O2"])


def _included(files, name, found):
    """Adds a file and all that it includes to `found`, so that no other file's edit rebuilds it."""
    if name in files and name not in found:
        found[name] = files[name]
        for other in re.findall(r'^#include [<"](.*)[>"]', files[name], re.MULTILINE):
            _included(files, other, found)
    return found


def kernel_library(program):
    entry = (
        'extern "C" void entry(void** table) {\n'
        f"  {program.name}(*(Arguments*)table[0], *(Kernel::Parameters*)table[1]);\n"
        "}\n"
    )
    ours, end, users = program.source.partition("}  // namespace _accel_frame\n")
    if users:
        ours = (HERE / "user_source.h").read_text() + ours
        users = re.sub(r'#include [<"]cupy/.*[>"]', "", users)
    files = {"kernel.cpp": ours + entry + end + users, **program.headers()}
    files |= {path.relative_to(HERE).as_posix(): path.read_text() for path in HERE.rglob("*.cuh")}
    return _library(_included(files, "kernel.cpp", {}), FLAGS + KERNEL_FLAGS)
