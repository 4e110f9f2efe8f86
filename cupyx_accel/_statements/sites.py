"""The places in users' code where operations run, each with the guards that it has needed."""

import sys
import weakref
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from cupyx_accel._dispatch import tally
from cupyx_accel._statements.bytecode import IS_UNDERSTOOD, Node, consumed_operations
from cupyx_accel._statements.guards import DIFFERS
from cupyx_accel._statements.proofs import Link, Proof

# Compiling a guard takes as long as about this many proofs.
_PROOFS_BEFORE_GUARD = 4
_MAX_GUARDS = 8
# A look at a name, an attribute or an item that is not there raises one of these.
_MISSING = NameError, AttributeError, LookupError, TypeError, ArithmeticError


class _Site:
    __slots__ = ("guards", "node", "proofs")

    def __init__(self, node: Node) -> None:
        self.node, self.proofs = node, 0
        self.guards: tuple[Callable[[FrameType], Any], ...] = ()

    def prove(self, frame: FrameType) -> Link | None:
        proof = Proof(frame)
        try:
            link = proof.link(self.node)
        except _MISSING:
            # The last look failed, so a frame that gets past it needs a proof of its own.
            link, verdict = None, DIFFERS
        else:
            verdict = link
        if proof.obstacle:
            tally.remark(f"not fused: we cannot prove that `{proof.obstacle}` changes no array")
        self.proofs += 1
        if self.proofs % _PROOFS_BEFORE_GUARD == 0:
            self.guards = proof.looks.guard(verdict), *self.guards[: _MAX_GUARDS - 1]
        return link


# Sites are keyed by the id of a code object, since hashing one is slow, and then by `f_lasti`.
_sites: dict[int, dict[int, _Site]] = {}
# A report learns from a proof why a statement is not fused, and a guard would hide that.
tally.on_change.append(_sites.clear)


def _read(code: CodeType) -> dict[int, _Site]:
    try:
        nodes = consumed_operations(code) if IS_UNDERSTOOD else {}
    except ValueError:  # `dis` cannot print an int of thousands of digits
        nodes = {}
    sites = {node: _Site(node) for node in nodes.values()}
    weakref.finalize(code, _sites.pop, id(code), None).atexit = False
    return _sites.setdefault(id(code), {offset: sites[node] for offset, node in nodes.items()})


def link_of_caller(depth: int) -> Link | None:
    """Return the link of the user's operation, if its result may stay pending.

    The frame that called the override is so many calls away from this one.
    """
    try:
        frame = sys._getframe(depth)
    except ValueError:  # compiled code has called the override, at the start of a thread
        return None
    if (sites := _sites.get(id(frame.f_code))) is None:
        sites = _read(frame.f_code)
    if not sites or (site := sites.get(frame.f_lasti)) is None:
        return None
    if frame.f_trace is not None:  # a debugger may run anything between two instructions
        return None
    try:
        for guard in site.guards:
            if (link := guard(frame)) is not DIFFERS:
                return link  # type: ignore[no-any-return]
    except _MISSING:
        return None
    return site.prove(frame)
