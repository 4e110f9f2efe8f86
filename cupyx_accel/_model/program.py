"""What the planners hand to the runtime: a kernel's source, and one launch of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Program(NamedTuple):
    """A translation unit with one `extern "C"` kernel."""

    name: str
    source: str
    headers: Callable[[], Mapping[str, str]]  # the text of each file of ours that it may include
    uses_cub: bool = False


class Device(NamedTuple):
    """The facts about a GPU that planning depends on."""

    multiprocessors: int
    compute_capability: int  # 90 for 9.0
    l2_bytes: int


@dataclass(frozen=True)
class Launch:
    """The kernel's arguments are `Memory`, filled in at each call, and `parameters`."""

    strategy: str
    program: Program
    blocks: int
    threads: int
    parameters: bytes
    scratch_bytes: int = 0  # uninitialised
    zeroed_bytes: int = 0
    restores_zeros: bool = False  # the kernel leaves the zeroed memory as it found it
