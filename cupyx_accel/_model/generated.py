"""Functions that the package writes for itself, where a general one would be too slow."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any


def compiled(source: str, title: str, names: dict[str, Any] | None = None) -> Callable[..., Any]:
    """Return the one function that the source defines. `names` become its globals."""
    defined: dict[str, Callable[..., Any]] = {}
    exec(compile(source, title, "exec"), names or {}, defined)
    (function,) = defined.values()
    function.__doc__ = source
    return function


def picker(places: Sequence[int]) -> Callable[[Sequence[Any]], Any]:
    """Return a function that picks these places from a list, as a sequence even if only one."""
    return itemgetter(*places) if places[1:] else itemgetter(slice(places[0], places[0] + 1))
