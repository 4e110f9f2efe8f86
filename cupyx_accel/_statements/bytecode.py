"""A code object's expressions as trees, as far as we understand their instructions.

Any other instruction, and any place that a jump leads to, makes us forget the stack. So all that
runs between a node and its consumer is the consumer's later operands.
"""

import dis
import enum
import itertools
import sys
from dataclasses import dataclass
from types import CodeType
from typing import Any

IS_UNDERSTOOD = sys.implementation.name == "cpython" and (3, 12) <= sys.version_info[:2] <= (3, 14)


class Form(enum.Enum):
    UNKNOWN = enum.auto()
    NULL = enum.auto()  # what Python pushes beside a function that it will call
    CONSTANT = enum.auto()
    LOCAL = enum.auto()  # a variable of a function, or of one around it
    GLOBAL = enum.auto()
    NAME = enum.auto()  # a variable of a module, a class body or a notebook's cell
    ATTRIBUTE = enum.auto()
    ITEM = enum.auto()  # the operands are a container and a key
    SLICE = enum.auto()
    TUPLE = enum.auto()
    OPERATOR = enum.auto()
    CALL = enum.auto()  # the operands are a function and its arguments, with keyword ones last
    STORE = enum.auto()  # the operands are a value, a container and a key
    UPDATE = enum.auto()  # `container[key] += value`, in that order; the detail is the operator


@dataclass(eq=False, slots=True)
class Node:
    form: Form
    detail: Any = None  # a value, a name, an operator's method, or a call's keywords
    operands: tuple["Node", ...] = ()
    consumer: "Node | None" = None
    is_shared: bool = False  # the stack holds it twice, so it has no one consumer
    size: int = 1  # the number of nodes in its tree


ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift", "@": "matmul",
}  # fmt: skip
COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">": "gt", ">=": "ge"}
_BINARY = ARITHMETIC | {f"{sign}=": f"i{name}" for sign, name in ARITHMETIC.items()}
_UNARY = {"UNARY_NEGATIVE": "neg", "UNARY_INVERT": "invert"}
_LOCALS = (
    "LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_FAST_LOAD_FAST",
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW",
)  # fmt: skip
_IDLE = ("NOP", "EXTENDED_ARG")
_UPDATE_ENDING = [("SWAP", 3), ("SWAP", 2), ("STORE_SUBSCR", None)]
_MAX_NODES = 400


def sole_consumer(node: Node) -> Node | None:
    """Return the node's only consumer, or None if it has none or several.

    An expression so large that proofs would cost more than they save also gives None.
    """
    consumer = node.consumer
    return None if node.is_shared or consumer is None or consumer.size > _MAX_NODES else consumer


def spelled(node: Node) -> str:
    """Return enough of the node's source for a user to find it in the line."""
    if node.form in (Form.LOCAL, Form.GLOBAL, Form.NAME):
        return str(node.detail)
    ending = {Form.ATTRIBUTE: f".{node.detail}", Form.ITEM: "[...]", Form.CALL: "(...)"}
    return spelled(node.operands[0]) + ending[node.form] if node.form in ending else "(...)"


class _Reader:
    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._stack: list[Node] = []
        self._keywords: tuple[str, ...] = ()
        # Python 3.14 gives a cell of its own to any module with an annotation.
        self._has_cells = {*code.co_cellvars, *code.co_freevars} - {"__conditional_annotations__"}

    def _pop(self, count: int) -> tuple[Node, ...]:
        popped = [self._stack.pop() if self._stack else Node(Form.UNKNOWN) for _ in range(count)]
        return tuple(reversed(popped))

    def _push(self, form: Form, detail: Any = None, operands: tuple[Node, ...] = ()) -> Node:
        node = Node(form, detail, operands, size=1 + sum(each.size for each in operands))
        for each in operands:
            each.consumer = node
        self._stack.append(node)
        return node

    def _push_variable(self, name: str, is_cell: bool) -> None:
        """Push a variable, or an unknown node if its name is ambiguous.

        A frame's variables are read by name, and a comprehension's may share its name with a cell.
        """
        code = self._code
        is_free, is_own = name in code.co_freevars, name in code.co_varnames + code.co_cellvars
        is_clear = not (is_free and is_own) and (is_cell or name not in code.co_cellvars)
        self._push(Form.LOCAL if is_clear else Form.UNKNOWN, name)

    def _push_slice(self, parts: int) -> None:
        self._push(Form.SLICE, None, self._pop(parts))

    def _push_call(self, count: int, keywords: tuple[str, ...]) -> Node | None:
        first, second, *arguments = self._pop(count + 2)
        self._keywords = ()
        if Form.NULL not in (first.form, second.form):
            self._push(Form.UNKNOWN)
            return None
        function = second if first.form is Form.NULL else first
        return self._push(Form.CALL, keywords, (function, *arguments))

    def _read_load(self, name: str, number: int, value: Any) -> bool:
        if name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            self._push(Form.CONSTANT, value)
        elif name in _LOCALS:
            for variable in value if type(value) is tuple else [value]:
                self._push_variable(variable, is_cell=False)
        elif name == "LOAD_DEREF":
            self._push_variable(value, is_cell=True)
        elif name == "LOAD_NAME" and not self._has_cells:
            self._push(Form.NAME, value)
        elif name in ("LOAD_GLOBAL", "LOAD_ATTR"):
            is_global = name == "LOAD_GLOBAL"
            self._push(
                Form.GLOBAL if is_global else Form.ATTRIBUTE, value, self._pop(not is_global)
            )
            if number & 1:
                self._push(Form.NULL)
                # In 3.12 it lies under the value, which may be a module that the function is in.
                if sys.version_info < (3, 13):
                    self._stack[-2:] = self._stack[-1], self._stack[-2]
        else:
            return False
        return True

    def read(self, instruction: dis.Instruction) -> Node | None:
        """Follow one instruction, and return its node if it is an operator, a call or an item."""
        name, number, sign = instruction.opname, instruction.arg or 0, instruction.argrepr
        if instruction.is_jump_target:
            self._stack.clear()
        if name in _IDLE or self._read_load(name, number, instruction.argval):
            return None
        if name == "BINARY_OP" and sign in _BINARY:
            return self._push(Form.OPERATOR, _BINARY[sign], self._pop(2))
        if name == "COMPARE_OP" and sign in COMPARISONS:  # not `bool(<)`, which converts at once
            return self._push(Form.OPERATOR, COMPARISONS[sign], self._pop(2))
        if name == "BINARY_SUBSCR" or (name, sign) == ("BINARY_OP", "[]"):
            return self._push(Form.ITEM, None, self._pop(2))
        if name in _UNARY:
            return self._push(Form.OPERATOR, _UNARY[name], self._pop(1))
        if name == "CALL":
            return self._push_call(number, self._keywords)
        if name == "CALL_KW":
            return self._push_call(number, self._stack.pop().detail)
        self._read_other(name, number, sign, instruction.argval)
        return None

    def read_update(self) -> None:
        """Make the update that `_UPDATE_ENDING` stores the consumer of its item and its key."""
        if len(self._stack) < 3 or self._stack[-1].form is not Form.OPERATOR:
            return
        container, key, result = self._stack[-3:]
        item, value = result.operands[0], result.operands[-1]
        if item.form is Form.ITEM and item.operands == (container, key) and item is not value:
            update = Node(Form.UPDATE, result.detail, (container, key, value), size=result.size)
            item.consumer = key.consumer = update
            key.is_shared = False

    def _read_other(self, name: str, number: int, sign: str, value: Any) -> None:
        if name in ("BINARY_SLICE", "STORE_SLICE"):
            self._push_slice(2)
        if name == "BINARY_SLICE":
            self._push(Form.ITEM, None, self._pop(2))
        elif name in ("STORE_SUBSCR", "STORE_SLICE"):
            self._push(Form.STORE, None, self._pop(3))
            self._stack.clear()
        elif name == "BUILD_SLICE":
            self._push_slice(number)
        elif name == "BUILD_TUPLE":
            self._push(Form.TUPLE, None, self._pop(number))
        elif name == "PUSH_NULL":
            self._push(Form.NULL)
        elif name == "KW_NAMES":
            self._keywords = self._code.co_consts[number]
        elif name == "COPY" and number <= len(self._stack):
            self._stack[-number].is_shared = True
            self._stack.append(self._stack[-number])
        else:
            self._stack.clear()
            if name == "STORE_FAST_LOAD_FAST":
                self._push_variable(value[1], is_cell=False)


def _may_pend(node: Node) -> bool:
    consumer = sole_consumer(node)
    if consumer is None or node.form is not Form.ITEM:
        return consumer is not None
    return consumer.form is Form.UPDATE and node not in consumer.operands


def consumed_operations(code: CodeType) -> dict[int, Node]:
    """Return the nodes whose results might stay pending, keyed by `f_lasti` while they run."""
    reader, found, instructions = _Reader(code), {}, list(dis.get_instructions(code))
    for index, (instruction, following) in enumerate(itertools.pairwise(instructions)):
        if instruction.opname == "SWAP":
            ending = instructions[index : index + len(_UPDATE_ENDING)]
            if [(e.opname, e.arg) for e in ending if not e.is_jump_target] == _UPDATE_ENDING:
                reader.read_update()
        if (node := reader.read(instruction)) is not None:
            # In 3.12, a call of Python code leaves the frame at the instruction's last cache entry.
            found[instruction.offset] = found[following.offset - 2] = node
    return {offset: node for offset, node in found.items() if _may_pend(node)}
