"""Replaying a plan for new shapes.

A planning function is traced on one call's shapes, and its arithmetic is compiled for other shapes
of the same class. `Shapes` is a tuple whose items are the fields of an `ArraySpec`, counts such as
a window's length, or None.
"""

import collections
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

from cupyx_accel._model.generated import compiled
from cupyx_accel._model.symbols import Ledger, Symbol, Term, known

Shapes: TypeAlias = tuple[Any, ...]

_bits = int.bit_length


def shape_class(shapes: Shapes) -> tuple[Hashable, ...]:
    """Return the shapes with a bit length for each extent, stride and count."""
    found: tuple[Hashable, ...] = ()
    for each in shapes:
        if type(each) is tuple:
            found += (each[2:], *map(_bits, each[0] + each[1]))
        else:
            found += (each and _bits(each),)
    return found


class _Inputs:
    """Makes a symbol for each number in the shapes, and the pattern that unpacks them."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._count, self._seen = ledger, 0, dict[int, Any]()

    def _number(self, value: int, is_fixed: bool) -> tuple[str, Any]:
        """Return the number's name in the replay, and its symbol or fixed value.

        A number that equals an earlier one is assumed to stay equal to it, which spares many later
        guards.
        """
        name, least = f"n{self._count}", (1 << _bits(value)) // 2
        self._count += 1
        if is_fixed or value in self._seen:
            same = value if is_fixed else self._seen[value]
            self._ledger.guard(f"{name} == {{}}", same)
            return name, same
        bounds = (least, max(2 * least - 1, 0)) if value >= 0 else (1 - 2 * least, -least)
        return name, self._seen.setdefault(
            value, self._ledger.symbol(Term(name, ()), value, bounds)
        )

    def _signed(self, value: int, is_fixed: bool) -> tuple[str, Any]:
        is_new = not is_fixed and value not in self._seen
        name, number = self._number(value, is_fixed)
        if is_new:  # a bit length says nothing of the sign
            self._ledger.guard(f"{name} {'<' if value < 0 else '>='} 0")
        return name, number

    def item(self, item: Any, earlier: Any) -> tuple[str, Any]:
        if type(item) is not tuple:
            return ("_", None) if item is None else self._signed(item, item == earlier)
        shape, strides, *others = item
        extents = [
            self._number(n, n == before) for n, before in zip(shape, earlier[0], strict=True)
        ]
        steps = {}
        # The fastest axis goes first, since a stride is usually the span of the axis before.
        for axis in sorted(range(len(shape)), key=lambda axis: abs(strides[axis])):
            steps[axis] = self._signed(strides[axis], strides[axis] == earlier[1][axis])
            self._seen.setdefault(strides[axis] * shape[axis], steps[axis][1] * extents[axis][1])
        fields = extents, [steps[axis] for axis in range(len(shape))]
        names = (f"[{', '.join(name for name, _ in field)}]" for field in fields)
        numbers = (tuple(number for _, number in field) for field in fields)
        return f"({', '.join(names)}, _, _, _)", (*numbers, *others)


def _term(value: Any) -> Any:
    """Return nested tuples as terms, as far as they hold symbols."""
    if type(value) is Symbol:
        return known(value)
    if not isinstance(value, tuple):
        return value
    parts = tuple(map(_term, value))
    if not any(type(part) in (Symbol, Term) for part in parts):
        return parts if type(value) is tuple else type(value)(*parts)
    spelled = f"({'{}, ' * len(parts)})"
    if type(value) is tuple:
        return Term(spelled, parts)
    return Term(f"{{}}({{}}, {spelled})", (tuple.__new__, type(value), *parts))


class _Writer:
    """Spells terms as Python. A symbol gets a variable only if it has several uses."""

    def __init__(self, roots: list[Any]) -> None:
        self.lines: list[str] = []
        self.constants: dict[str, Any] = {}
        self._names: dict[int, str] = {}
        self._uses = collections.Counter[int]()
        while roots:
            if type(each := roots.pop()) is Symbol:
                self._uses[each.number] += 1
                roots += each.term.operands if self._uses[each.number] == 1 else ()
            elif type(each) is Term:
                roots += each.operands

    def spell(self, value: Any) -> str:
        if type(value) is Term:
            return value.source.format(*map(self.spell, value.operands))
        if type(value) in (int, bool):
            return repr(value)
        if type(value) is not Symbol:
            self.constants[name := f"c{len(self.constants)}"] = value
            return name
        if value.number in self._names:
            return self._names[value.number]
        source = self.spell(value.term)
        if self._uses[value.number] == 1 or not value.term.operands:
            return source
        name = self._names[value.number] = f"v{value.number}"
        self.lines.append(f"{name} = {source}")
        return name


def replay_of(
    function: Callable[[Shapes], Any], shapes: Shapes, earlier: Shapes
) -> Callable[[Shapes], Any]:
    """Return a function that gives `function(other)`, or None, for other shapes of this class.

    `function` must be pure, and must return nested tuples of numbers and of `applied` results. A
    number that is the same in the `earlier` shapes is assumed to be fixed, which leaves less to
    replay.
    """
    ledger = Ledger()
    patterns, symbolic = zip(*map(_Inputs(ledger).item, shapes, earlier), strict=True)
    result = _term(function(symbolic))
    writer = _Writer([*ledger.guards, result])
    writer.lines.append(f"[{', '.join(patterns)}] = shapes")
    for guard in ledger.guards:
        writer.lines.append(f"if not {writer.spell(guard)}: return None")
    writer.lines.append(f"return {writer.spell(result)}")
    source = "\n    ".join(["def replay(shapes):", *writer.lines])
    return compiled(source, "<a replayed plan>", writer.constants)
