"""A launch of a kernel in cuda/, with the few lines of source that instantiate it."""

import functools
from collections.abc import Mapping
from pathlib import Path

from cupyx_accel._kernels.operators import Task
from cupyx_accel._kernels.parameters import Field, encode
from cupyx_accel._model.program import Launch, Program

THREADS = 256  # kThreads in bits.cuh
WARP_SIZE = 32
PACK_BYTES = 16

_ROOT = Path(__file__).parent / "cuda"


@functools.cache
def headers() -> Mapping[str, str]:
    paths = sorted(path for path in _ROOT.rglob("*") if path.suffix in (".cu", ".cuh"))
    return {path.relative_to(_ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def kernel_launch(
    strategy: str,
    file: str,
    kernel: str,
    fields: Field,
    *,
    bits: int,
    blocks: int,
    task: Task | None = None,
    resident_blocks: int = 1,
) -> Launch:
    """`kernel` is a struct in `file` with `run`, and `Parameters` made of `fields`.

    Its `Index` has so many `bits`. The compiler must leave registers for `resident_blocks` on a
    multiprocessor, and stops if the planner assumed a wrong size for a C++ type.
    """
    parameters = encode(fields, bits)
    includes, checks = (task.op.includes, task.checks) if task else ((), ())
    name = Path(file).stem
    lines = [
        f"#define ACCEL_INDEX i{bits}",
        *(f'#include "{include}"' for include in (file, *includes)),
        "using namespace accel;",
        f"using Kernel = {kernel};",
        f"static_assert(sizeof(Kernel::Parameters) == {len(parameters)});",
        *(f"static_assert({check});" for check in checks),
        f'extern "C" __global__ void __launch_bounds__({THREADS}, resident({resident_blocks}))',
        f"{name}(const Memory memory, const Kernel::Parameters parameters) {{",
        "  Kernel::run(memory, parameters);",
        "}",
    ]
    program = Program(name, "\n".join(lines) + "\n", headers)
    return Launch(strategy, program, blocks, THREADS, parameters)
