"""Integers that note what is done with them, so that a planner's arithmetic can be replayed.

A planner that is given symbols for its extents runs as it always does. Each comparison that could
go another way for other extents leaves a guard, and each use as a plain int pins the value. The
replay therefore gives either exactly what the planner would, or nothing.

A symbol knows its bounds, and a product its factors. Most comparisons then need no guard.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

_Result = TypeVar("_Result")
_Bounds = tuple[Any, Any]
UNBOUNDED: _Bounds = -(2**128), 2**128


class Term(NamedTuple):
    """Python source with a `{}` for each operand."""

    source: str
    operands: tuple[Any, ...]


class Ledger:
    """The symbols and guards of one run of a planner."""

    def __init__(self) -> None:
        self.guards: list[Term] = []
        self._guarded: set[Any] = set()
        self._symbols: dict[Any, Symbol] = {}

    def symbol(self, term: Term, value: Any, bounds: _Bounds, key: Any = None) -> Any:
        """Return the one symbol of the term, or a plain number if its bounds leave no choice."""
        key = key or _identity(term)
        if (found := self._symbols.get(key)) is None:
            found = self._symbols[key] = Symbol(self, len(self._symbols), term, value, *bounds)
        return known(found)

    def guard(self, source: str, *operands: Any) -> None:
        if (key := _identity(term := Term(source, operands))) not in self._guarded:
            self._guarded.add(key)
            self.guards.append(term)


def _identity(term: Term) -> Any:
    return term.source, *[(x.number,) if type(x) is Symbol else x for x in term.operands]


def known(value: Any) -> Any:
    """Return the plain value of a symbol that can have no other."""
    return value.value if type(value) is Symbol and value.low == value.high else value


def plain(value: _Result) -> _Result:
    """Return nested tuples with their symbols pinned, and as plain ints."""
    own: Any = value
    if isinstance(own, tuple):
        own = tuple.__new__(type(own), map(plain, own))
    return cast(_Result, operator.index(own) if type(own) is Symbol else own)


def _value(x: Any) -> Any:
    return x.value if type(x) is Symbol else x


def _bounds(x: Any) -> _Bounds:
    return (x.low, x.high) if type(x) is Symbol else (x, x)


def _ledger(operands: Iterable[Any]) -> Ledger | None:
    return next((x.ledger for x in operands if type(x) is Symbol), None)


def applied(
    function: Callable[..., _Result], *operands: Any, bounds: _Bounds = UNBOUNDED
) -> _Result:
    """Return `function(*operands)`. For symbols, the replay calls it too, and nothing is pinned."""
    if Symbol not in map(type, operands):
        return function(*operands)
    operands = tuple(map(known, operands))
    result = function(*map(_value, operands))
    if (ledger := _ledger(operands)) is None:
        return result
    term = Term(f"{{}}({', '.join(['{}'] * len(operands))})", (function, *operands))
    return ledger.symbol(term, result, bounds)  # type: ignore[no-any-return]


def gcd(first: int, *others: int) -> int:
    if Symbol not in map(type, (first, *others)):
        return math.gcd(first, *others)
    values = list(map(known, (first, *others)))
    common = math.gcd(*(x for x in values if type(x) is not Symbol))
    open_ones = [x for x in values if type(x) is Symbol and (not common or x.coefficient % common)]
    return applied(math.gcd, common, *open_ones, bounds=(1, common) if common else UNBOUNDED)


def lcm(first: int, second: int) -> int:
    return first * (second // gcd(first, second))


def _corners(function: Callable[[Any, Any], Any], a: _Bounds, b: _Bounds) -> _Bounds:
    """Return the bounds of a function that is monotone in each operand."""
    corners = list(itertools.starmap(function, itertools.product(a, b)))
    return min(corners), max(corners)


def _result_bounds(sign: str, function: Callable[[Any, Any], Any], a: Any, b: Any) -> _Bounds:
    (low, high), (least, most) = own, other = _bounds(a), _bounds(b)
    if sign in "+-*" or (sign in ("//", "/") and least > 0):
        return _corners(function, own, other)
    if sign in ("<<", ">>") and least >= 0 and most <= 128:
        return _corners(function, own, other)
    if sign == "%" and least > 0:
        return 0, most - 1 if low < 0 else min(most - 1, high)
    if sign in "&|" and low >= 0 and least >= 0:
        return (0, min(high, most)) if sign == "&" else (max(low, least), high + most)
    return UNBOUNDED


def _product(ledger: Ledger, coefficient: int, factors: tuple[Symbol, ...]) -> Any:
    if coefficient == 0 or (coefficient == 1 and len(factors) == 1):
        return coefficient and known(factors[0])
    *others, last = factors
    parts = (_product(ledger, 1, factors), coefficient) if coefficient != 1 else None
    a, b = parts or (_product(ledger, 1, tuple(others)), last)
    bounds = _corners(operator.mul, _bounds(a), _bounds(b))
    key = coefficient, *[each.number for each in factors]
    product = ledger.symbol(Term("({} * {})", (a, b)), _value(a) * _value(b), bounds, key)
    if type(product) is Symbol:
        product.coefficient, product.factors = coefficient, factors
    return product


def _simplified(sign: str, a: Any, b: Any) -> Any:
    """Return the result if it needs no new term, or only a product; otherwise None."""
    if type(a) is not Symbol and sign in "+*":
        a, b = b, a
    if type(a) is not Symbol or type(a.value) is not int or type(_value(b)) is not int:
        return None
    if type(b) is Symbol:
        if sign != "*":
            return {"-": 0, "//": 1, "%": 0}.get(sign) if a is b else None
        factors = sorted(a.factors + b.factors, key=operator.attrgetter("number"))
        return _product(a.ledger, a.coefficient * b.coefficient, tuple(factors))
    if sign == "*":
        return _product(a.ledger, a.coefficient * b, a.factors)
    if sign in ("//", "%") and a.coefficient % b == 0:
        return _product(a.ledger, a.coefficient // b, a.factors) if sign == "//" else 0
    return a if b == 0 and sign in ("+", "-", "<<", ">>", "|") else None


def _combine(sign: str, function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    a, b = known(a), known(b)
    if (ledger := _ledger((a, b))) is None:
        return function(a, b)
    if not isinstance(_value(a), int | float) or not isinstance(_value(b), int | float):
        return NotImplemented  # a sequence that is repeated asks for `__index__` next
    if (simple := _simplified(sign, a, b)) is not None:
        return simple
    value, bounds = function(_value(a), _value(b)), _result_bounds(sign, function, a, b)
    return ledger.symbol(Term(f"({{}} {sign} {{}})", (a, b)), value, bounds)


def _is_less(a: Any, b: Any) -> bool:
    (low, high), (least, most) = _bounds(a), _bounds(b)
    if a is b or low >= most or high < least:
        return a is not b and bool(high < least)
    holds, ledger = bool(_value(a) < _value(b)), _ledger((a, b))
    assert ledger is not None
    smaller, larger = (a, b) if holds else (b, a)
    ledger.guard("{} < {}" if holds else "{} <= {}", known(smaller), known(larger))
    if type(_value(a)) is type(_value(b)) is int:
        if type(smaller) is Symbol:
            smaller.high = min(smaller.high, _bounds(larger)[1] - holds)
        if type(larger) is Symbol:
            larger.low = max(larger.low, _bounds(smaller)[0] + holds)
    return holds


def _is_equal(a: Symbol, b: Any) -> bool:
    if not isinstance(_value(b), int | float):
        return False
    (least, most), holds = _bounds(b), bool(a.value == _value(b))
    if a is b or a.high < least or most < a.low or a.low == a.high == least == most:
        return holds
    a.ledger.guard("{} == {}" if holds else "{} != {}", known(a), known(b))
    if holds:
        a.low, a.high = max(a.low, least), min(a.high, most)
        if type(b) is Symbol:
            b.low, b.high = a.low, a.high
    elif least == most and type(a.value) is int:
        a.low, a.high = a.low + (a.low == least), a.high - (a.high == least)
    return holds


class Symbol:
    """A number from `low` to `high`, which is `coefficient` times the product of `factors`."""

    __slots__ = ("coefficient", "factors", "high", "ledger", "low", "number", "term", "value")
    __array_ufunc__ = None

    def __init__(self, ledger: Ledger, number: int, term: Term, value: Any, low: Any, high: Any):
        self.ledger, self.number, self.term = ledger, number, term
        self.value, self.low, self.high = value, low, high
        self.coefficient, self.factors = 1, tuple[Symbol, ...]([self])

    def __index__(self) -> int:
        return int(self._pinned())

    def __float__(self) -> float:
        return float(self._pinned())

    def __hash__(self) -> int:
        return hash(self._pinned())

    def _pinned(self) -> Any:
        _is_equal(self, self.value)
        return self.value

    def __format__(self, specification: str) -> str:
        """Format without pinning the value, so that descriptions add no guards.

        An unknown value gives "?", which would not compile if it reached a kernel's source.
        """
        return format(self.value, specification) if self.low == self.high else "?"

    def __repr__(self) -> str:
        return format(self)

    def __bool__(self) -> bool:
        return not _is_equal(self, 0)

    def __eq__(self, other: object) -> bool:
        return _is_equal(self, other)

    def __lt__(self, other: Any) -> bool:
        return _is_less(self, other)

    def __gt__(self, other: Any) -> bool:
        return _is_less(other, self)

    def __le__(self, other: Any) -> bool:
        return not _is_less(other, self)

    def __ge__(self, other: Any) -> bool:
        return not _is_less(self, other)

    def __neg__(self) -> Any:
        return _combine("*", operator.mul, self, -1)

    def __abs__(self) -> Any:
        return -self if self < 0 else known(self)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return operator.floordiv(self, other), operator.mod(self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def bit_length(self) -> int:
        ends = self.low.bit_length(), self.high.bit_length()
        return applied(int.bit_length, self, bounds=ends if self.low >= 0 else (0, max(ends)))


def _define(name: str, sign: str) -> None:
    combine = functools.partial(_combine, sign, getattr(operator, f"__{name}__"))
    setattr(Symbol, f"__{name}__", lambda a, b: combine(a, b))
    setattr(Symbol, f"__r{name}__", lambda b, a: combine(a, b))


for _name, _sign in {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%",
    "lshift": "<<", "rshift": ">>", "and": "&", "or": "|",
}.items():  # fmt: skip
    _define(_name, _sign)
