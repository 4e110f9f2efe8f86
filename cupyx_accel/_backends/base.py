"""What every back end answers: is it installed, can it take a request, and how to run it."""

import abc
import functools
from collections.abc import Callable, Mapping
from types import MethodType
from typing import Any, ClassVar, NamedTuple

from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.plan import Schedule

# A runner takes `out` or None, then the arrays of one call, then its scalars.
Runner = Callable[..., Any]

# This is why a library declines a formula that is no call of one operator.
UNNAMED = "it has neither formulas nor the partial states of chunks"


class Plan(NamedTuple):
    strategy: str
    prepare: Callable[[], Runner]  # compiles and allocates, with the request's device current
    # If sizes are given, the runner takes them first, and depends on the request's extents in no
    # other way.
    sizes: Any = None
    # Stock CuPy takes the calls until the kernels of these schedules, if any, have been compiled.
    awaited: tuple[Schedule, ...] = ()
    schedule: Schedule | None = None  # for `explain`, if our own kernels do all the work

    @classmethod
    def of(cls, schedule: Schedule, prepare: Callable[[], Runner]) -> "Plan":
        strategy = schedule.strategy or "an empty result"
        return cls(strategy, prepare, schedule.sizes, schedule=schedule)

    def runner(self) -> Runner:
        """Return the runner for the request's own extents."""
        return self.prepare() if self.sizes is None else MethodType(self.prepare(), self.sizes)


class Refusal(NamedTuple):
    reason: str


# Planners are keyed by the kind of request. A planner decides without running anything.
Planners = Mapping[type, Callable[[Any], Plan | Refusal]]


class Installation(NamedTuple):
    version: str = ""
    problem: str = ""  # empty if the back end can be used


class Backend(abc.ABC):
    name: ClassVar[str]
    planners: ClassVar[Planners]  # for any other kind of request, it is not even loaded
    on_host: ClassVar[bool] = False
    only_when_named: ClassVar[bool] = False
    takes_old_gpus: ClassVar[bool] = False  # even a library may need our kernels, for a last pass

    @abc.abstractmethod
    def probe(self) -> str:
        """Load the library and give its version, or raise UnavailableError with what to install."""

    @functools.cached_property
    def installation(self) -> Installation:
        try:
            return Installation(version=self.probe())
        except UnavailableError as error:
            return Installation(problem=str(error))
