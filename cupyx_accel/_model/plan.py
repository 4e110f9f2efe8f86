"""What the planners hand to the runtime: kernels, their launches, and the buffers between them."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias

from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType


class Device(NamedTuple):
    """The facts about a GPU that planning depends on."""

    multiprocessors: int
    compute_capability: int  # 90 for 9.0
    l2_bytes: int
    shared_bytes: int  # of a multiprocessor


class Program(NamedTuple):
    """A translation unit with one `extern "C"` kernel, whose first argument is `Arguments`."""

    name: str
    source: str
    headers: Callable[[], Mapping[str, str]]  # the text of each file of ours that it may include
    inputs: int = 0
    outputs: int = 0
    scalars: tuple[DType, ...] = ()
    uses_cub: bool = False
    may_unload: bool = False  # programs that come from users' formulas have no end
    options: tuple[str, ...] = ()  # for NVRTC, beside the usual ones
    follows_cupy: bool = False  # it has CuPy's loops, and is compiled as CuPy would compile them


class Launch(NamedTuple):
    """The kernel's `Arguments` are filled in at each call; its `parameters` are fixed."""

    strategy: str
    program: Program
    blocks: int
    threads: int
    parameters: bytes  # in 8-byte words
    shared_bytes: int = 0  # dynamic
    scratch_bytes: int = 0  # its own, uninitialised
    zeroed_bytes: int = 0
    restores_zeros: bool = False  # the kernel leaves the zeroed memory as it found it
    reads: int = 1  # how often the kernel reads those inputs that are the call's own

    @property
    def grid(self) -> tuple[Any, ...]:
        """The parts of the launch that may differ between the shapes that share a launcher."""
        own = self.shared_bytes, self.scratch_bytes, self.zeroed_bytes, self.parameters
        return (self.blocks, *own) if self.blocks else ()


# A buffer names an array or a number that a launch is given, such as ("temporary", 0).
Buffer: TypeAlias = tuple[Literal["input", "result", "scalar", "temporary"], int]


def buffers(role: Literal["input", "result", "scalar", "temporary"], count: int) -> list[Buffer]:
    return [(role, index) for index in range(count)]


def own_operands(inputs: int, results: int, scalars: int) -> list[Buffer]:
    return buffers("input", inputs) + buffers("result", results) + buffers("scalar", scalars)


class Step(NamedTuple):
    launch: Launch
    # These are the program's inputs, outputs and scalars in turn. None means the call's own.
    operands: tuple[Buffer, ...] | None = None
    offsets: tuple[int, ...] = ()  # the byte offset into each array, if the step takes only a piece


class Schedule(NamedTuple):
    """Launches that run in turn on one stream, and share their temporaries."""

    results: tuple[ArraySpec, ...]
    steps: tuple[Step, ...]
    temporaries: tuple[ArraySpec, ...] = ()

    @property
    def sizes(self) -> tuple[Any, ...]:
        """The parts of the schedule that may differ between the shapes that share a runner."""
        return (
            tuple([spec.stored_shape for spec in self.results]),
            tuple([step.launch.grid for step in self.steps]),
            tuple([step.offsets for step in self.steps]),
            tuple([spec.size * spec.dtype.itemsize or 1 for spec in self.temporaries]),
        )

    @property
    def cost(self) -> str:
        """The reads, launches and temporaries, by which a user can compare two ways to call."""
        steps = [step for step in self.steps if step.launch.blocks]
        reads: Counter[Buffer] = Counter()
        for launch, operands, offsets in steps:
            arrays = operands or buffers("input", launch.program.inputs)
            if not any(offsets):  # the first piece stands for all
                reads.update({each: launch.reads for each in arrays if each[0] == "input"})
        own = (step.launch.scratch_bytes + step.launch.zeroed_bytes for step in steps)
        scratch = sum(x.size * x.dtype.itemsize for x in self.temporaries) + max(own, default=0)
        passes, launches = max(reads.values(), default=0), len(steps)
        return (
            f"{passes} read{'s' * (passes != 1)} of the data, "
            f"{launches} launch{'es' * (launches != 1)}, "
            f"{f'{scratch:,} bytes of' if scratch else 'no'} temporaries"
        )

    @property
    def strategy(self) -> str:
        """The steps' strategies in turn. One that is repeated for each piece is named once."""
        named: set[str] = set()
        strategies = []
        for launch, _, offsets in self.steps:
            if not (offsets and launch.strategy in named):
                strategies.append(launch.strategy)
            named.add(launch.strategy)
        return "; then ".join([each for each, _ in groupby(strategies)])
