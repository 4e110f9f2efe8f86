"""The rule that says when an operation's result may stay pending.

Its one consumer must be ours, and all that runs until then must be harmless. Both follow if we
know the kind of every operand of the consumer, down to the names in the frame: Python then calls
our override itself, and no other code can write to an array or see the temporary.
"""

import enum
from types import EllipsisType, FrameType, NoneType
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._ops.elementwise import BINARY_OPERATORS
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements import roles
from cupyx_accel._statements.bytecode import ARITHMETIC, Form, Node, sole_consumer, spelled
from cupyx_accel._statements.guards import Known, Looks, UnprovenError
from cupyx_accel._statements.roles import NUMPY_NAMES, ROLES, Role
from cupyx_accel._statements.terms import NUMBER_TYPES


class Link(NamedTuple):
    """An operation of ours within a statement."""

    # This says for each array operand whether the statement made it, and so would soon free it.
    is_made: tuple[bool, ...]
    consumer: "Link | None"  # None if the result must be real


# This is the link of the item in `x[key] += number`, whose operation can wait for the store.
MASKED_UPDATE = Link((), None)


class _Kind(enum.Enum):
    NAMED = enum.auto()  # a plain CuPy array that outlives the statement, or a view of one
    MADE = enum.auto()  # any other plain CuPy array
    NUMBER = enum.auto()
    SHAPE = enum.auto()
    OPTION = enum.auto()  # a dtype, a string, None, or a slice or tuple with no arrays
    INDEX = enum.auto()  # a tuple with arrays


_ARRAYS = _Kind.NAMED, _Kind.MADE
_OPTIONS = _Kind.NUMBER, _Kind.SHAPE, _Kind.OPTION
_ATTRIBUTES = {"size": _Kind.NUMBER, "ndim": _Kind.NUMBER, "shape": _Kind.SHAPE}
_ATTRIBUTES |= {"dtype": _Kind.OPTION, "imag": _Kind.MADE}
_VIEWS = "T", "mT", "real"
_SIGNS = {name: sign for sign, name in ARITHMETIC.items() if sign in ("+", "-", "*", "//", "%")}
_UPDATES = {f"i{name}" for name in ARITHMETIC.values()}
# CuPy picks the ufunc of a power by its exponent.
_MASKED_UPDATES = _UPDATES - {"ipow", "imatmul"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_MIRRORED |= {name: f"r{name}" for name in ARITHMETIC.values()}

# Classes are kept by their ids, since hashing a class can run its metaclass's code.
_NUMBER_IDS = frozenset(map(id, NUMBER_TYPES))
_OPTION_IDS = _NUMBER_IDS | {*map(id, (str, NoneType, EllipsisType))}
_OPTION_IDS |= {id(type(np.dtype(kind))) for kind in NUMBER_TYPES}


def _is_option(value: Any) -> bool:
    if type(value) is slice:
        value = value.start, value.stop, value.step
    if type(value) is tuple:
        return all(map(_is_option, value))
    return id(type(value)) in _OPTION_IDS or id(value) in _NUMBER_IDS


def _only_reads(role: Role, kinds: list[_Kind], keywords: tuple[str, ...]) -> bool:
    """Return whether a call with such arguments writes to none of them, and gives an array."""
    if role is roles.WRITE or role is roles.INDEX or role is roles.ON_NUMBERS:
        return False
    if not role.has_options:
        are_operands = all(kind in (*_ARRAYS, _Kind.NUMBER) for kind in kinds)
        return are_operands and len(kinds) == role.arrays and not keywords
    if roles.may_overwrite(len(kinds), keywords):
        return False
    leading = min(role.arrays, len(kinds) - len(keywords))
    if role.arrays and not (leading and kinds[0] in _ARRAYS):
        return False
    return _Kind.INDEX not in kinds and all(kind in _OPTIONS for kind in kinds[leading:])


class _Operation(NamedTuple):
    kind: _Kind
    role: Role | None = None
    arrays: tuple[Node, ...] = ()


class Proof:
    """What one frame shows of one statement. `looks` notes all that it rests on."""

    def __init__(self, frame: FrameType) -> None:
        self.looks, self._cupy = Looks(frame), gpu().cupy
        self._operations: dict[Node, _Operation] = {}
        self._unproven: Node | None = None  # the innermost operand that may run unknown code
        self.obstacle = ""

    def link(self, node: Node) -> Link | None:
        """Return the link of an operation that is running, or None if its result must be real."""
        chain: list[_Operation] = []
        try:
            if node.form is Form.ITEM:
                assert node.consumer is not None
                self._operation(node.consumer)
                return MASKED_UPDATE
            chain.append(self._operation(node))
            while (consumer := self._taker(node, chain[-1])) is not None:
                chain.append(self._operation(node := consumer))
        except UnprovenError:
            self._note_obstacle(sole_consumer(node))
        link = None
        for operation in reversed(chain if chain[1:] else []):
            link = Link(tuple(self._kind(each) is _Kind.MADE for each in operation.arrays), link)
        return link

    def _note_obstacle(self, consumer: Node | None) -> None:
        """Note why an operator or a store did not fuse. Other consumers may need a real array."""
        if consumer is None or consumer.form not in (Form.OPERATOR, Form.STORE):
            return
        if consumer.detail != "matmul" and self._unproven:
            self.obstacle = spelled(self._unproven)

    def _taker(self, node: Node, operation: _Operation) -> Node | None:
        """Return the node's consumer, if the node can give a temporary and that can take one."""
        consumer = (
            sole_consumer(node) if operation.role and operation.role.gives_temporaries else None
        )
        if consumer is not None and consumer.form is Form.ATTRIBUTE:
            method, consumer = consumer, sole_consumer(consumer)
            if consumer is not None and consumer.operands[0] is not method:
                return None
        if consumer is None or consumer.form not in _PROVERS:
            return None
        _, role, arrays = self._operation(consumer)
        return consumer if role and role.takes_temporaries and node in arrays else None

    def _operation(self, node: Node) -> _Operation:
        if node not in self._operations:
            self._operations[node] = _PROVERS[node.form](self, node)
        return self._operations[node]

    def _arrays_among(self, operands: tuple[Node, ...]) -> tuple[Node, ...]:
        kinds = list(map(self._kind, operands))
        if any(kind not in (*_ARRAYS, _Kind.NUMBER) for kind in kinds):
            raise UnprovenError
        return tuple(each for each, kind in zip(operands, kinds, strict=True) if kind in _ARRAYS)

    def _role(self, function: Known) -> Role:
        if (role := ROLES.get(id(function.value))) is None:
            self.looks.holds("id({}) in {}", function, ROLES)
            raise UnprovenError
        self.looks.holds("{} is {}", function, function.value)
        return role

    def _method_role(self, name: str) -> Role:
        """Return the role of an `ndarray` method. Anybody may have replaced it, even after us."""
        return self._role(self.looks.load(f"{{}}.{name}", self._cupy.ndarray))

    def _cupys_role(self, name: str) -> Role:
        found = self.looks.constant(self._cupy)
        for part in name.split("."):
            found = self.looks.load("{}.__dict__[{}]", found, part)
        return self._role(found)

    def _operator(self, node: Node) -> _Operation:
        name, arrays = node.detail, self._arrays_among(node.operands)
        if not arrays:
            return _Operation(_Kind.NUMBER)
        if name == "matmul":
            return _Operation(_Kind.MADE)
        if arrays[0] is not node.operands[0]:
            plain = name.removeprefix("i") if name in _UPDATES else name
            role = self._method_role(f"__{_MIRRORED[plain]}__")
            if node.operands[0].form is not Form.CONSTANT:  # NumPy's scalars call the ufunc
                self._cupys_role(BINARY_OPERATORS[plain])
            role = role._replace(gives_temporaries=name not in _UPDATES)
        else:
            role = self._method_role(f"__{name}__")
        return _Operation(_Kind.MADE, role, arrays)

    def _store(self, node: Node) -> _Operation:
        value, target, key = node.operands
        arrays = self._arrays_among((value,)) + self._array_in_key(target, key)
        return _Operation(_Kind.MADE, self._method_role("__setitem__"), arrays)

    def _item(self, node: Node) -> _Operation:
        arrays = self._array_in_key(*node.operands)
        return _Operation(_Kind.MADE, self._method_role("__getitem__"), arrays)

    def _update(self, node: Node) -> _Operation:
        target, key, value = node.operands
        arrays = self._array_in_key(target, key)
        if node.detail not in _MASKED_UPDATES or self._kind(value) is not _Kind.NUMBER:
            raise UnprovenError
        self._method_role("__getitem__")
        self._method_role(f"__{node.detail}__")
        return _Operation(_Kind.MADE, self._method_role("__setitem__"), arrays)

    def _array_in_key(self, target: Node, key: Node) -> tuple[Node, ...]:
        """Return the key in a tuple if it is an array. The target must be proven to be an array."""
        if self._kind(target) not in _ARRAYS:
            raise UnprovenError
        return (key,) if self._kind(key) in _ARRAYS else ()

    def _call(self, node: Node) -> _Operation:
        (function, *arguments), keywords = node.operands, node.detail
        if (known := self._value(function)) is None:
            is_method = function.form is Form.ATTRIBUTE
            if not is_method or self._kind(function.operands[0]) not in _ARRAYS:
                raise UnprovenError
            arguments.insert(0, function.operands[0])
        kinds = list(map(self._kind, arguments))
        are_numbers = all(kind is _Kind.NUMBER for kind in kinds) and not keywords
        if known is None:
            role = self._method_role(function.detail)
        elif len(kinds) == 1 and kinds[0] in _ARRAYS and self.looks.holds("{} is len", known):
            return _Operation(_Kind.NUMBER)
        else:
            role = self._callee(known, are_numbers)
        role = role.alone if role.alone and len(kinds) == 1 else role
        if role is roles.ON_NUMBERS and are_numbers:
            return _Operation(_Kind.NUMBER)
        if not _only_reads(role, kinds, keywords):
            raise UnprovenError
        arrays = tuple(each for each, kind in zip(arguments, kinds, strict=True) if kind in _ARRAYS)
        kind = _Kind.INDEX if role.gives_tuple else kinds[0] if role.may_be_view else _Kind.MADE
        return _Operation(kind, role, arrays)

    def _callee(self, function: Known, are_numbers: bool) -> Role:
        """Return a function's role. NumPy's functions and `abs` pass CuPy arrays on to CuPy's."""
        name = NUMPY_NAMES.get(id(function.value))
        if name is None and function.value is not abs:
            if id(function.value) not in ROLES:
                self.looks.holds("{0} is abs or id({0}) in {1}", function, NUMPY_NAMES)
            return self._role(function)
        self.looks.holds("{} is {}", function, function.value)
        if name is None:
            return roles.ON_NUMBERS if are_numbers else self._method_role("__abs__")
        role = self._cupys_role(name)
        if are_numbers and isinstance(function.value, np.ufunc):
            return roles.ON_NUMBERS
        if are_numbers or not role.arrays:  # NumPy would make an array of its own
            raise UnprovenError
        return role

    def _value(self, node: Node) -> Known | None:
        """Return the value of a name, or of a plain attribute or item, and None for all else."""
        if node.form is Form.CONSTANT:
            return self.looks.constant(node.detail)
        if node.form in (Form.LOCAL, Form.GLOBAL, Form.NAME):
            return self.looks.variable(node)
        if node.form not in (Form.ATTRIBUTE, Form.ITEM):
            return None
        owner = self._value(node.operands[0])
        if owner is None or self.looks.holds("type({}) is {}", owner, self._cupy.ndarray):
            return None
        if node.form is Form.ATTRIBUTE:
            return self.looks.attribute(owner, node.detail)
        self.looks.require("type({0}) is list or type({0}) is dict or type({0}) is tuple", owner)
        return self.looks.load("{}[{}]", owner, self._key(node.operands[1]))

    def _key(self, node: Node) -> Known:
        """Return the value of a string, or of arithmetic on ints."""
        if node.form is Form.OPERATOR and node.detail in _SIGNS:
            return self.looks.load(
                f"{{}} {_SIGNS[node.detail]} {{}}", *map(self._key, node.operands)
            )
        if (key := self._value(node)) is None:
            raise UnprovenError
        self.looks.require("type({0}) is int or type({0}) is str", key)
        return key

    def _kind(self, node: Node) -> _Kind:
        """Return the node's kind, or raise UnprovenError unless computing the node is harmless."""
        try:
            return self._proven_kind(node)
        except UnprovenError:
            self._unproven = self._unproven or node
            raise

    def _proven_kind(self, node: Node) -> _Kind:
        form, operands = node.form, node.operands
        if form in (Form.OPERATOR, Form.CALL):
            if form is Form.OPERATOR and node.detail in _UPDATES:
                raise UnprovenError
            return self._operation(node).kind
        if form in (Form.SLICE, Form.TUPLE):
            if all(kind in _OPTIONS for kind in list(map(self._kind, operands))):
                return _Kind.OPTION
            return _Kind.INDEX
        if form is Form.CONSTANT:
            if not _is_option(node.detail):
                raise UnprovenError
            return _Kind.NUMBER if type(node.detail) in NUMBER_TYPES else _Kind.OPTION
        if (known := self._value(node)) is not None:
            return self._kind_of_value(known)
        if form is Form.ATTRIBUTE and (owner := self._kind(operands[0])) in _ARRAYS:
            if (
                kind := owner if node.detail in _VIEWS else _ATTRIBUTES.get(node.detail)
            ) is not None:
                return kind
        elif form is Form.ITEM:
            owner, key = map(self._kind, operands)
            if owner in _ARRAYS:
                return owner if key in _OPTIONS else _Kind.MADE
            if (owner, key) == (_Kind.SHAPE, _Kind.NUMBER):
                return _Kind.NUMBER
        raise UnprovenError

    def _kind_of_value(self, known: Known) -> _Kind:
        if self.looks.holds("type({}) is {}", known, self._cupy.ndarray):
            return _Kind.NAMED
        if self.looks.holds("id(type({})) in {}", known, _NUMBER_IDS):
            return _Kind.NUMBER
        self.looks.require("{}({})", _is_option, known)
        return _Kind.OPTION


_PROVERS = {
    Form.OPERATOR: Proof._operator,
    Form.CALL: Proof._call,
    Form.STORE: Proof._store,
    Form.ITEM: Proof._item,
    Form.UPDATE: Proof._update,
}
