"""The priority list of back ends.

The names that go first come from `accelerators`, or else from `set_accelerators`, or else from the
environment variable.
"""

import contextlib
import contextvars
import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cupyx_accel._backends.base import Backend
from cupyx_accel._backends.registry import ALIASES, BACKENDS
from cupyx_accel._model.errors import UnavailableError

VARIABLE = "CUPYX_ACCELERATORS"


@dataclass(frozen=True, eq=False)
class Priority:
    """A priority list. It is compared by identity, which keeps it cheap in every cache key."""

    named: tuple[str, ...]
    strict: bool = False
    internal: bool = False  # calls are steps of another call, and are not counted

    @functools.cached_property
    def order(self) -> list[Backend]:
        order = [BACKENDS[name] for name in self.named]
        if not self.strict:
            others = (backend for backend in BACKENDS.values() if backend not in order)
            order += [backend for backend in others if not backend.only_when_named]
        return order

    @functools.cached_property
    def takes_maps(self) -> bool:
        """Whether our own kernels come before stock CuPy's, as elementwise overrides need."""
        names = (backend.name for backend in self.order)
        return next((name for name in names if name in ("native", "default")), "") == "native"

    def require_named(self, on_host: bool | None = None) -> None:
        """Raise if a named back end cannot be used.

        If `on_host` is given, only the back ends for that kind of array are checked.
        """
        for name in self.named:
            backend = BACKENDS[name]
            if on_host in (None, backend.on_host) and backend.installation.problem:
                raise UnavailableError(f"{name} was asked for, but {backend.installation.problem}")


INTERNAL = Priority((), internal=True)

_interned = functools.cache(Priority)
_in_context: contextvars.ContextVar[Priority | None] = contextvars.ContextVar(
    "cupyx_accel_priority", default=None
)
_in_process: Priority | None = None


def _parse(texts: Iterable[str], origin: str = "") -> tuple[str, ...]:
    names: list[str] = []
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"an accelerator's name must be a string, not {text!r}")
        for name in filter(None, (part.strip().lower() for part in text.split(","))):
            if name not in BACKENDS and name not in ALIASES:
                known = ", ".join([*BACKENDS, *ALIASES])
                raise ValueError(f"unknown accelerator {name!r}{origin}; the names are {known}")
            names += ALIASES.get(name, (name,))
    return tuple(dict.fromkeys(names))


def _checked(names: Iterable[str], strict: bool) -> Priority:
    priority = _interned(_parse(names), strict)
    priority.require_named()
    return priority


def _from_variable() -> Priority:
    global _in_process
    _in_process = _interned(_parse([os.environ.get(VARIABLE, "")], f" in {VARIABLE}"), False)
    return _in_process


def current_priority() -> Priority:
    return _in_context.get() or _in_process or _from_variable()


def lenient(priority: Priority) -> Priority:
    return _interned(priority.named, False)


@contextlib.contextmanager
def _using(priority: Priority) -> Iterator[None]:
    token = _in_context.set(priority)
    try:
        yield
    finally:
        _in_context.reset(token)


def set_accelerators(*names: str) -> None:
    """Put `names` in front of the built-in order, for the whole process.

    With no names, `CUPYX_ACCELERATORS` decides again.

    Parameters
    ----------
    *names : str
        Accelerators, such as "native", "cub" or "default". One that is not installed raises
        UnavailableError.

    Examples
    --------
    >>> ca.set_accelerators("numpy")
    >>> ca.get_accelerators()[0]
    'numpy'
    >>> ca.set_accelerators()
    """
    global _in_process
    _in_process = _checked(names, strict=False) if names else None


def accelerators(*names: str, strict: bool = False) -> contextlib.AbstractContextManager[None]:
    """Put `names` in front of the built-in order, for this thread or task, within a `with`.

    Parameters
    ----------
    *names : str
        As for `set_accelerators`.
    strict : bool, optional
        Whether a call that they all decline raises `DeclinedError`, instead of passing on.

    Examples
    --------
    >>> with ca.accelerators("numpy", strict=True):
    ...     ca.sum(np.arange(4))
    np.int64(6)
    """
    priority = _checked(names, bool(strict))
    if strict and not priority.named:
        raise ValueError("strict=True needs the name of at least one accelerator")
    return _using(priority)


def get_accelerators() -> list[str]:
    """Return the names in the order in force, without the accelerators that are not installed.

    Examples
    --------
    >>> "numpy" in ca.get_accelerators()
    True
    """
    order = current_priority().order
    return [backend.name for backend in order if not backend.installation.problem]
