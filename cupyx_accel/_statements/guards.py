"""Looking at a frame's values without running its code, and noting each look for a later frame."""

import ctypes
import functools
from collections.abc import Callable
from types import FrameType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from cupyx_accel._model.generated import compiled
from cupyx_accel._statements.bytecode import Form, Node

# What a guard gives for a frame in which some look turns out otherwise.
DIFFERS: Any = object()


class Known(NamedTuple):
    """A value, and the guard's name for it."""

    name: str
    value: Any


# The descriptors of `__slots__` and of a named tuple's fields only load.
_FIELD_TYPES = MemberDescriptorType, type(vars(Known)["name"])
_PLAIN_LOOKUPS = object, SimpleNamespace, tuple


class UnprovenError(Exception):
    """An expression may run code that we do not know."""


@functools.cache
def _variable_reader() -> Callable[[FrameType, str], Any]:
    """Before 3.13, `f_locals` keeps a copy of all variables, and so their arrays alive."""
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
    return prototype(("PyFrame_GetVar", ctypes.pythonapi))


@functools.cache
def _function_of(template: str, count: int) -> Callable[..., Any]:
    names = [f"v{k}" for k in range(count)]
    return compiled(f"def look({', '.join(names)}): return {template.format(*names)}", "<a look>")


class Looks:
    """Every look is an expression with a `{}` for each operand, so that it can be repeated."""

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
        """Return what gives the verdict for a frame in which all the looks turn out the same."""
        lines = ["def guard(frame):", *self._lines, f"return {self.constant(verdict).name}"]
        return compiled("\n    ".join(lines), "<a statement's guard>", self._constants)

    def variable(self, node: Node) -> Known:
        if node.form is Form.LOCAL:
            return self.load("{}({}, {})", _variable_reader(), self._frame, node.detail)
        for scope in ["locals"] * (node.form is Form.NAME) + ["globals", "builtins"]:
            names = self.load(f"{{}}.f_{scope}", self._frame)
            self.require("type({}) is dict", names)
            if self.holds("{} in {}", node.detail, names):
                return self.load("{}[{}]", names, node.detail)
        raise UnprovenError

    def attribute(self, owner: Known, name: str) -> Known:
        """Raises UnprovenError unless the attribute is stored, and Python simply loads it."""
        if self.holds("type({}) is {}", owner, ModuleType):
            names = self.load("{}.__dict__", owner)
            self.require("{} in {}", name, names)
            return self.load("{}[{}]", names, name)
        kind = type(owner.value)
        self.require("type({}) is {}", owner, kind)
        bases = type.__dict__["__mro__"].__get__(kind)
        self.require("{}({}) is {}", type.__dict__["__mro__"].__get__, kind, bases)
        if self._definer(bases, "__getattribute__") not in _PLAIN_LOOKUPS:
            raise UnprovenError
        if (definer := self._definer(bases, name)) is not None:
            default = self.load("{}[{}]", _members(definer), name)
            self.require("{}(type({}))", _only_loads, default)
        return self.load("{}({}, {})", object.__getattribute__, owner, name)

    def _definer(self, bases: tuple[type, ...], name: str) -> type | None:
        for base in bases:
            # Nobody can add to a built-in class.
            members = _members(base)
            if name in members if base is object else self.holds("{} in {}", name, members):
                return base
        return None


def _members(kind: type) -> Any:
    """Unlike `vars`, this does not ask a metaclass."""
    return type.__dict__["__dict__"].__get__(kind)


def _only_loads(kind: type) -> bool:
    """Return whether a class's attribute of this type leaves an instance's plain."""
    bases = type.__dict__["__mro__"].__get__(kind)
    return kind in _FIELD_TYPES or not any("__get__" in _members(base) for base in bases)
