"""The few lines of source that instantiate a kernel from the files in cuda/."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

from cupyx_accel._model.program import Program

THREADS = 256  # kThreads in bits.cuh
WARP_SIZE = 32
PACK_BYTES = 16

_ROOT = Path(__file__).parent / "cuda"


@functools.cache
def headers() -> Mapping[str, str]:
    paths = sorted(path for path in _ROOT.rglob("*") if path.suffix in (".cu", ".cuh"))
    return {path.relative_to(_ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def program(
    file: str,
    kernel: str,
    *,
    index_bits: int,
    parameter_bytes: int,
    includes: Iterable[str] = (),
    checks: Iterable[str] = (),
    resident_blocks: int = 1,
) -> Program:
    """`kernel` is a struct in `file` with `Parameters` and `run`.

    The compiler must leave registers for `resident_blocks` on a multiprocessor. `checks` are what
    the planner assumed about C++ types; a wrong one stops the compilation.
    """
    name = Path(file).stem
    lines = [
        f"#define ACCEL_INDEX i{index_bits}",
        *(f'#include "{include}"' for include in (file, *includes)),
        "using namespace accel;",
        f"using Kernel = {kernel};",
        f"static_assert(sizeof(Kernel::Parameters) == {parameter_bytes});",
        *(f"static_assert({check});" for check in checks),
        f'extern "C" __global__ void __launch_bounds__({THREADS}, resident({resident_blocks}))',
        f"{name}(const Memory memory, const Kernel::Parameters parameters) {{",
        "  Kernel::run(memory, parameters);",
        "}",
    ]
    return Program(name, "\n".join(lines) + "\n", headers)
