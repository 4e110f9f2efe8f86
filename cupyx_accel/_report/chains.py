"""Finds statements whose elementwise result is stored only for the next statement to read."""

import ast
import itertools
import linecache
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_REDUCTIONS = frozenset(("sum", "prod", "min", "max", "mean", "any", "all", "argmin", "argmax"))
_SCOPES = ast.Module, ast.FunctionDef, ast.AsyncFunctionDef


class Chain(NamedTuple):
    name: str
    maker: range  # the lines of each statement
    reader: range


def _called_name(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _is_elementwise(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return not isinstance(node.op, ast.MatMult)
    ufunc = vars(np).get(_called_name(node))
    is_ufunc = isinstance(ufunc, np.ufunc) and ufunc.signature is None
    return is_ufunc or isinstance(node, ast.UnaryOp | ast.Compare)


def _fusing_reads(statement: ast.stmt, name: str) -> int:
    """Count the name's uses as an operand of an elementwise operation or of a reduction."""
    operands: list[ast.AST] = []
    for node in ast.walk(statement):
        if _is_elementwise(node):
            operands += ast.iter_child_nodes(node)
        elif isinstance(node, ast.Call) and _called_name(node) in _REDUCTIONS:
            operands += *node.args[:1], getattr(node.func, "value", node)
    return sum(isinstance(each, ast.Name) and each.id == name for each in operands)


def _is_shared(scope: ast.AST, name: str) -> bool:
    return any(
        isinstance(x, ast.Global | ast.Nonlocal) and name in x.names for x in ast.walk(scope)
    )


def _lines(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)


def _chains_in(node: ast.AST, scope: ast.AST) -> Iterator[Chain]:
    scope = node if isinstance(node, _SCOPES) else scope
    blocks = (block for _, block in ast.iter_fields(node) if isinstance(block, list))
    for first, second in itertools.chain(*map(itertools.pairwise, blocks)):
        match first, second:
            case (
                ast.Assign([ast.Name(name)], value) as maker,
                (ast.Assign() | ast.AugAssign() | ast.Return() | ast.Expr()) as reader,
            ) if _is_elementwise(value) and not _is_shared(scope, name):
                uses = sum(isinstance(x, ast.Name) and x.id == name for x in ast.walk(scope))
                if 1 < uses == 1 + _fusing_reads(reader, name):
                    yield Chain(name, _lines(maker), _lines(reader))
    for child in ast.iter_child_nodes(node):
        yield from _chains_in(child, scope)


def chains_of(path: str) -> list[Chain]:
    """Return a file's chains, or none if its source is gone, is not Python or nests too deeply."""
    try:
        module = ast.parse("".join(linecache.getlines(path)))
        return list(_chains_in(module, module))
    except (SyntaxError, RecursionError):
        return []
