"""What every back end answers: is it installed, can it take a request, and how to run it."""

import abc
import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from cupyx_accel._model.errors import UnavailableError

# Takes the arrays of one call, in the order that its kind of request documents.
Runner = Callable[..., Any]


class Plan(NamedTuple):
    strategy: str
    prepare: Callable[[], Runner]  # compiles and allocates, with the request's device current


class Refusal(NamedTuple):
    reason: str


class Installation(NamedTuple):
    version: str = ""
    problem: str = ""  # empty if the back end can be used


class Backend(abc.ABC):
    name: ClassVar[str]
    serves: ClassVar[tuple[type, ...]]  # the kinds of request; it is not even loaded for others
    on_host: ClassVar[bool] = False
    only_when_named: ClassVar[bool] = False

    @abc.abstractmethod
    def probe(self) -> str:
        """Load the library and give its version, or raise UnavailableError with what to install."""

    @abc.abstractmethod
    def plan(self, request: Any) -> Plan | Refusal:
        """Decide without running anything."""

    @functools.cached_property
    def installation(self) -> Installation:
        try:
            return Installation(version=self.probe())
        except UnavailableError as error:
            return Installation(problem=str(error))
