"""What a clock has found out about a run."""

from collections.abc import Iterable
from typing import NamedTuple

from cupyx_accel._dispatch.call_sites import Site
from cupyx_accel._dispatch.tally import Row


class Work(NamedTuple):
    """Launches that one line made for one purpose. Times are in milliseconds."""

    site: Site
    row: Row | None  # None if the launches belong to no call that reached the package
    kernel: str
    milliseconds: float
    launches: int = 0
    idle: float = 0  # the GPU's idle time before the launches, apart from compiling


class Usage(NamedTuple):
    work: list[Work]
    # These two are known only to a clock that sees every launch.
    busy: float | None = None
    short_gaps: float = 0  # the idle time between launches that follow each other closely


def total(work: Iterable[Work]) -> float:
    return sum(each.milliseconds for each in work)


def idle(work: Iterable[Work]) -> float:
    return sum(each.idle for each in work)


def cost(work: list[Work]) -> float:
    """Return the time of the launches, with the GPU's wait for them."""
    return total(work) + idle(work)
