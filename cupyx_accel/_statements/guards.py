"""Looking at a frame's values without running its code, and noting each look for a later frame."""

import ctypes
import functools
import sys
from collections.abc import Callable
from types import FrameType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from cupyx_accel._model.generated import compiled
from cupyx_accel._statements.bytecode import Form, Node

# A guard returns this for a frame in which some look has a different outcome.
DIFFERS: Any = object()


class Known(NamedTuple):
    """A value, and the guard's name for it."""

    name: str
    value: Any


# The descriptors of `__slots__` and of a named tuple's fields only load a value, and run no code.
_FIELD_TYPES = id(MemberDescriptorType), id(type(vars(Known)["name"]))
_PLAIN_BASES = id(object), id(SimpleNamespace), id(tuple)
_COMPUTED = object()  # in place of an attribute that code would work out
# Unlike `vars` and `__mro__`, these do not ask a metaclass.
_members_of, _bases_of = type.__dict__["__dict__"].__get__, type.__dict__["__mro__"].__get__


class UnprovenError(Exception):
    """An expression may run code that we do not know."""


@functools.cache
def _variable_reader() -> Callable[[FrameType, str], Any]:
    """Return the C function that reads one variable of a frame.

    Before Python 3.13, `f_locals` keeps a copy of all variables, which keeps their arrays alive.
    """
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
    return prototype(("PyFrame_GetVar", ctypes.pythonapi))


@functools.cache
def _function_of(template: str, count: int) -> Callable[..., Any]:
    names = [f"v{k}" for k in range(count)]
    return compiled(f"def look({', '.join(names)}): return {template.format(*names)}", "<a look>")


class Looks:
    """The looks that a proof takes at one frame.

    Each look is an expression with a `{}` for each operand, so that a guard can repeat it.
    """

    def __init__(self, frame: FrameType) -> None:
        self._frame = Known("frame", frame)
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {"DIFFERS": DIFFERS}
        self._seen: dict[str, Any] = {}

    def constant(self, value: Any) -> Known:
        self._constants[name := f"c{id(value)}"] = value
        return Known(name, value)

    def _known(self, operands: tuple[Any, ...]) -> list[Known]:
        return [each if type(each) is Known else self.constant(each) for each in operands]

    def load(self, template: str, *operands: Any) -> Known:
        names, values = zip(*self._known(operands), strict=True)
        if (source := template.format(*names)) not in self._seen:
            self._lines.append(f"{(name := f'v{len(self._lines)}')} = {source}")
            self._seen[source] = Known(name, _function_of(template, len(names))(*values))
        return self._seen[source]  # type: ignore[no-any-return]

    def holds(self, template: str, *operands: Any) -> bool:
        names, values = zip(*self._known(operands), strict=True)
        if (source := template.format(*names)) not in self._seen:
            outcome = self._seen[source] = _function_of(template, len(names))(*values)
            self._lines.append(f"if {'not ' * outcome}({source}): return DIFFERS")
        return self._seen[source]  # type: ignore[no-any-return]

    def require(self, template: str, *operands: Any) -> None:
        if not self.holds(template, *operands):
            raise UnprovenError

    def guard(self, verdict: Any) -> Callable[[FrameType], Any]:
        """Return a function that gives the verdict for any frame whose looks all match these."""
        lines = ["def guard(frame):", *self._lines, f"return {self.constant(verdict).name}"]
        return compiled("\n    ".join(lines), "<a statement's guard>", self._constants)

    def variable(self, node: Node) -> Known:
        if node.form is Form.LOCAL:
            if sys.version_info >= (3, 13):
                return self.load("{}[{}]", self.load("{}.f_locals", self._frame), node.detail)
            return self.load("{}({}, {})", _variable_reader(), self._frame, node.detail)
        for scope in ["locals"] * (node.form is Form.NAME) + ["globals", "builtins"]:
            names = self.load(f"{{}}.f_{scope}", self._frame)
            self.require("type({}) is dict", names)
            if self.holds("{} in {}", node.detail, names):
                return self.load("{}[{}]", names, node.detail)
        raise UnprovenError

    def attribute(self, owner: Known, name: str) -> Known:
        """Return the attribute, or raise UnprovenError unless it is a plain stored value."""
        if self.holds("type({}) is {}", owner, ModuleType):
            names = self.load("{}.__dict__", owner)
            self.require("{} in {}", name, names)
            return self.load("{}[{}]", names, name)
        found = self.load("{}({}, {})", _stored_attribute, owner, name)
        self.require("{} is not {}", found, _COMPUTED)
        return found


def _stored_attribute(owner: Any, name: str) -> Any:
    """Return the attribute if it is simply stored, and otherwise `_COMPUTED`.

    The classes are inspected on every call, since a guard that held one would keep it alive.
    """
    for base in _bases_of(type(owner)):
        members = _members_of(base)
        if id(base) not in _PLAIN_BASES and (
            "__getattribute__" in members or "__getattr__" in members
        ):
            return _COMPUTED
        if name in members and id(kind := type(members[name])) not in _FIELD_TYPES:
            is_descriptor = any("__get__" in _members_of(each) for each in _bases_of(kind))
            if is_descriptor:
                return _COMPUTED
    return object.__getattribute__(owner, name)
