"""The names that a function's code loads, and how far it follows each before it uses the value."""

import dis
import functools
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")


class Path(NamedTuple):
    """A name with the attributes and constant indices after it, such as `settings.scales["x"]`."""

    scope: Literal["global", "local", "module"]  # a closure's cells count as local
    name: str
    steps: list[tuple[Callable[[Any, Any], Any], Any]]  # `getattr` or `getitem`, and the key
    line: int


def codes(code: types.CodeType) -> Iterator[types.CodeType]:
    """Yield the code, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)


def _started(instruction: dis.Instruction, line: int) -> list[Path]:
    """Return a path for each name that the instruction loads."""
    opname, name = instruction.opname, instruction.argval
    if opname in ("LOAD_GLOBAL", "LOAD_NAME"):
        return [Path("global", name, [], line)]
    if opname == "IMPORT_NAME":
        return [Path("module", name, [], line)]
    if opname == "LOAD_DEREF" or "LOAD_FAST" in opname:
        # Since Python 3.13, one instruction may do the work of two.
        names = name[opname.startswith("STORE") :] if isinstance(name, tuple) else (name,)
        return [Path("local", each, [], line) for each in names]
    return []


def _paths_within(code: types.CodeType) -> list[Path]:
    paths: list[Path] = []
    lines, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    is_open, place = False, 0
    while place < len(instructions):
        this, *following = instructions[place : place + 2]
        line = lines.get(this.offset) or line
        is_indexed = any(op.opname == "BINARY_SUBSCR" or op.argrepr == "[]" for op in following)
        if is_open and this.opname in _ATTRIBUTES:
            paths[-1].steps.append((getattr, this.argval))
        elif is_open and this.opname in _CONSTANTS and is_indexed:
            paths[-1].steps.append((operator.getitem, this.argval))
            place += 1
        elif is_open and (paths[-1].name, this.argval) == ("super", "__class__"):
            is_open = False  # since Python 3.12, `super()` loads it unasked
        else:
            started = _started(this, line)
            paths += started
            is_open = bool(started)
        place += 1
    return paths


@functools.lru_cache(maxsize=256)
def paths(code: types.CodeType) -> list[Path]:
    return [path for each in codes(code) for path in _paths_within(each)]
