"""From the subscripts of `einsum` to the request of one reduction.

A label is a letter's code, or for an axis of the ellipsis, its negative place from the end of that.
"""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cupyx_accel._dispatch import operands
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.weighted import product_sum_formula

# We take a product with at most this many multiplications for each element read or written. Beyond
# that, cuBLAS gains by reusing what it loads. It is slow on a batch of small products, so those
# have the higher limit.
MAX_REUSE, MAX_SMALL_REUSE = 2, 3
MAX_SMALL_PRODUCT = 4096  # multiplications
MAX_OPERANDS = 8

_TERM = re.compile(r"([a-zA-Z ]*)(\.\.\.)?([a-zA-Z ]*)")
_Labels = tuple[int, ...]


class Product(NamedTuple):
    """How a call differs from `einsum` with the same subscripts."""

    conjugates: bool = False  # the first operand is conjugated
    is_strict: bool = False  # a letter of extent 1 does not broadcast, and the result is in C order
    is_optimized: bool = False  # CuPy would search for an order in which to take the operands


def _labels(term: str, ndim: int | None, ellipsis_axes: int = 0) -> _Labels:
    """Return the label of each axis of a term. For the result's term, `ndim` is None."""
    if (parts := _TERM.fullmatch(term)) is None:
        raise ValueError(f"{term!r} is no term")
    before, ellipsis, after = (part.replace(" ", "") for part in parts.groups(""))
    spare = ellipsis_axes if ndim is None else ndim - len(before + after)
    if spare < 0 or (spare and not ellipsis):
        raise ValueError(f"{term!r} does not fit its axes")
    return *map(ord, before), *range(-spare, 0), *map(ord, after)


@functools.lru_cache(maxsize=1024)
def _parsed(subscripts: str, ndims: tuple[int, ...]) -> tuple[list[_Labels], _Labels]:
    given, arrow, result = subscripts.partition("->")
    terms = [_labels(*pair) for pair in zip(given.split(","), ndims, strict=True)]
    every = [label for term in terms for label in term]
    if not arrow:
        return terms, tuple(each for each in sorted({*every}) if each < 0 or every.count(each) == 1)
    kept = _labels(result, None, -min([*every, 0]))
    if len({*kept}) < len(kept) or not {*kept} <= {*every}:
        raise ValueError("the result repeats a label, or has one of its own")
    return terms, kept


def _extents(
    terms: Sequence[_Labels], arrays: Sequence[ArraySpec], is_strict: bool
) -> dict[int, int]:
    extents: dict[int, int] = {}
    for term, array in zip(terms, arrays, strict=True):
        for label, extent in zip(term, array.shape, strict=True):
            known = extents.setdefault(label, extent)
            broadcasts = 1 in (known, extent) and not (is_strict and label > 0)
            is_square = extent == array.shape[term.index(label)]
            if extent == 0 or not (is_square and (known == extent or broadcasts)):
                raise ValueError("an operand is empty, or the shapes do not match")
            extents[label] = max(known, extent)
    return extents


def _stored_order(terms: list[list[int]], kept: _Labels) -> list[int]:
    """Return the result's labels in CuPy's memory order. The terms have no axes of length 1.

    CuPy sums over a label that only one operand has, and then joins the operands from the last.
    """
    terms = [
        [each for each in term if each in kept or sum(each in other for other in terms) > 1]
        for term in terms
    ]
    order = terms.pop()
    while terms:
        other = terms.pop()
        later = [*kept, *(label for term in terms for label in term)]
        shared = {*order} & {*other}
        if not (order and other):
            order += other
        elif shared <= {*later} and len({*order, *other}) == len(later):
            order = later  # a plain multiplication
        else:
            parts = shared & {*later}, {*order} - shared, {*other} - shared
            order = [label for part in parts for label in sorted(part)]
    return order


def _placed(array: ArraySpec, term: _Labels, labels: _Labels) -> ArraySpec:
    """Return the array with one axis for each label. A repeated label gives a diagonal."""
    shape, strides = dict.fromkeys(labels, 1), dict.fromkeys(labels, 0)
    for label, extent, stride in zip(term, array.shape, array.strides, strict=True):
        shape[label] = extent
        strides[label] += stride
    return array._replace(shape=(*shape.values(),), strides=(*strides.values(),))


def contraction_request(
    function: str, shapes: Shapes, subscripts: str, product: Product
) -> ReduceRequest:
    """Return the request, or raise TypeError or ValueError if the call is left to CuPy."""
    arrays = operands.describe_all(shapes)
    if len(arrays) > MAX_OPERANDS or any(each.dtype.kind not in "iufc" for each in arrays):
        raise TypeError("it has many operands, or one of bools or bfloat16")
    terms, kept = _parsed(subscripts, tuple(each.ndim for each in arrays))
    extents = _extents(terms, arrays, product.is_strict)
    labels = kept + tuple(label for label in extents if label not in kept)
    shape = tuple(map(extents.__getitem__, labels))
    if not (product.is_strict or math.prod(shape[len(kept) :]) > 1):
        raise ValueError("it sums nothing")

    inputs = tuple(_placed(*pair, labels) for pair in zip(arrays, terms, strict=True))
    moving = [
        [label for label in dict.fromkeys(term) if array.shape[labels.index(label)] > 1]
        for term, array in zip(terms, inputs, strict=True)
    ]
    long_kept = [label for label in kept if extents[label] > 1]
    batch = math.prod(extents[each] for each in long_kept if all(each in term for term in moving))
    work, read = math.prod(shape), sum(each.size for each in inputs)
    written = math.prod(shape[: len(kept)])
    if work <= batch * MAX_SMALL_PRODUCT:
        most = MAX_SMALL_REUSE * (read + written)
    else:  # a result that is larger than the operands is cuBLAS's best case
        most = MAX_REUSE * (read + min(written, read))
    if work > most:
        raise ValueError("it is a true product of matrices, for which cuBLAS is quicker")
    if product.is_optimized and len(arrays) > 2 and len(long_kept) > 1:
        raise ValueError("the result's strides depend on the order that CuPy finds")

    stored = kept if product.is_strict else _stored_order(moving, kept)
    ranked = iter(label for label in stored if label in long_kept)
    order = tuple(kept.index(next(ranked) if label in long_kept else label) for label in kept)
    own = tuple(each.dtype for each in arrays)
    formula = product_sum_formula(own, np.result_type(*own), product.conjugates)
    axes = tuple(range(len(kept), len(labels)))
    return ReduceRequest(function, formula, inputs, shape, axes, order)
