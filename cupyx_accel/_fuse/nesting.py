"""Tuples, lists and dicts, as the arguments and results of functions."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

# Their instances hold no array, and lead to none.
INERT: frozenset[type] = frozenset(
    [type(None), type(...), bool, int, float, complex, str, bytes, range, np.ufunc]
    + [np.dtype(code).type for code in "?bhilqBHILQefdgFDG"]
    + [type(np.dtype(code)) for code in "?bhilqBHILQefdgFDG"]
)


def items_of(value: Any) -> Iterable[Any] | None:
    """Return None for all but a plain list or dict, or a tuple, which may be named."""
    kind = type(value)
    if kind is dict:
        return value.values()  # type: ignore[no-any-return]
    is_named = issubclass(kind, tuple) and hasattr(kind, "_make")
    return value if kind is list or kind is tuple or is_named else None


def is_data(items: Iterable[Any]) -> bool:
    return INERT.issuperset(map(type, items))


def rebuilt(container: Any, items: list[Any]) -> Any:
    """Return one of its kind with these items; itself, if they are its own."""
    if all(map(operator.is_, items_of(container) or (), items)):
        return container
    if type(container) is dict:
        return dict(zip(container, items, strict=True))
    return getattr(container, "_make", type(container))(items)


def leaves(values: Iterable[Any], seen: set[int] | None = None) -> Iterator[Any]:
    """Yield all within the values that is neither a container nor inert."""
    seen = set() if seen is None else seen
    for value in values:
        if type(value) in INERT:
            continue
        if (items := items_of(value)) is None:
            yield value
        elif id(value) not in seen and not is_data(items):
            seen.add(id(value))
            yield from leaves(items, seen)


def mapped(function: Callable[[Any], Any], value: Any, done: dict[int, Any] | None = None) -> Any:
    """Return the value with the function of each leaf. `done` has what each object became."""
    if type(value) in INERT:
        return value
    done = {} if done is None else done
    if id(value) not in done:
        done[id(value)] = value  # for a container that holds itself
        if (items := items_of(value)) is None:
            done[id(value)] = function(value)
        elif not is_data(items):
            done[id(value)] = rebuilt(value, [mapped(function, each, done) for each in items])
    return done[id(value)]
