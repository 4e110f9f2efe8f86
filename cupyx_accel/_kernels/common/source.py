"""A kernel's program, which is the few lines that instantiate it, and its parameters."""

import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cupyx_accel._kernels.common.parameters import Fields
from cupyx_accel._kernels.common.traits import KernelTraits, scalar_words
from cupyx_accel._model.cuda_types import instantiate
from cupyx_accel._model.plan import Program
from cupyx_accel._model.symbols import applied, plain

THREADS = 256  # in a block, unless a kernel asks for others
WARP_SIZE = 32

_WORD_BYTES = 8
_PACKAGE = Path(__file__).parents[2]


@functools.cache
def headers() -> Mapping[str, str]:
    """Return the CUDA files by the names that they include each other by: "family/file"."""
    paths = sorted(path for path in _PACKAGE.rglob("*.cu*") if path.suffix in (".cu", ".cuh"))
    return {f"{p.parent.name.lstrip('_')}/{p.name}": p.read_text("utf-8") for p in paths}


class Kernel(NamedTuple):
    """A struct in `file` with `run` and `Parameters`. Its first template argument is `Formula`."""

    file: str
    template: str
    arguments: tuple[str | int, ...]
    bits: int  # of its `Index`
    resident_blocks: int = 1  # on a multiprocessor; the compiler must leave registers for them
    threads: int = THREADS
    uses_cub: bool = False
    reads: int = 1  # has the meaning of `Launch.reads`


@functools.cache
def _packer(words: int) -> Callable[..., bytes]:
    return struct.Struct(f"={words}q").pack


def _words(field: int | Sequence[int]) -> Sequence[int]:
    return field if isinstance(field, tuple | list) else (field,)


def build(kernel: Kernel, traits: KernelTraits, fields: Fields) -> tuple[Program, bytes]:
    """Return the program, and its `Parameters`."""
    words = [word for field in fields.values() for word in _words(field)]
    kernel = plain(kernel)
    program = traits.programs.get(kernel)
    if program is None:
        program = traits.programs[kernel] = _program(kernel, traits, fields)
    return program, applied(_packer(len(words)), *words)


def _layout_checks(fields: Fields) -> list[str]:
    """Return assertions that stop the compiler if the planner has a field in the wrong place."""
    checks, offset = [], 0
    for name, value in fields.items():
        checks.append(f"static_assert(ACCEL_OFFSET_OF(Kernel::Parameters, {name}) == {offset});")
        offset += _WORD_BYTES * len(_words(value))
    return [*checks, f"static_assert(sizeof(Kernel::Parameters) == {offset});"]


def _program(kernel: Kernel, traits: KernelTraits, fields: Fields) -> Program:
    name = "_".join(dict.fromkeys(Path(kernel.file).with_suffix("").parts))
    inputs, outputs, threads = len(traits.inputs), len(traits.outputs), kernel.threads
    lines = [
        f"#define ACCEL_INDEX i{kernel.bits}",
        f"#define ACCEL_THREADS {threads}",
        f"#define ACCEL_INPUTS {inputs}",
        f"#define ACCEL_OUTPUTS {outputs}",
        f"#define ACCEL_SCALAR_WORDS {scalar_words(traits.scalars)}",
        *(f'#include "{header}"' for header in (kernel.file, *traits.headers)),
        *filter(None, [traits.stock_source]),
        "using namespace accel;",
        traits.source,
        f"using Kernel = {instantiate(kernel.template, 'Formula', *kernel.arguments)};",
        *_layout_checks(fields),
        'extern "C" __global__ void',
        f"__launch_bounds__({threads}, resident({kernel.resident_blocks}, {threads}))",
        f"{name}(const Arguments arguments, const Kernel::Parameters parameters) {{",
        "  Kernel::run(arguments, parameters);",
        "}",
    ]
    source = "\n".join(lines) + "\n"
    return Program(
        name,
        source,
        headers,
        inputs,
        outputs,
        traits.scalars,
        kernel.uses_cub,
        may_unload=not traits.is_named,
        follows_cupy=bool(traits.stock_source),
    )
