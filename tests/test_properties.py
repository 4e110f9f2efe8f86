"""Drawn layouts: normalisation keeps every element's place, and the kernels get it right."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cupyx_accel as ca
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.bind_scan import bind_scan
from cupyx_accel._dispatch.plans import request_of
from cupyx_accel._kernels.common import parameters
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import advanced, reduce_layout, scan_layout

INT64 = np.dtype("i8")


@st.composite
def specs(draw):
    shape = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
    steps = st.sampled_from([0, 1, -1, 2, 3, -3, 4, 6, 8, 12, -12, 16])
    return ArraySpec(tuple(shape), tuple(8 * draw(steps) for _ in shape), INT64)


def request(call, a, axes, **options):
    fields = {"inputs": (a,), "shape": a.shape, "axes": tuple(axes), **options}
    return dataclasses.replace(request_of(call[0]), **fields)


def walk(origin, axes):
    for index in itertools.product(*(range(axis.extent) for axis in axes)):
        at = origin
        for i, axis in zip(index, axes, strict=True):
            at = advanced(at, axis.strides, i)
        yield at


@given(specs(), st.data())
def test_a_reduction_layout_visits_each_element_once(a, data):
    axes = sorted(data.draw(st.sets(st.integers(0, a.ndim - 1))))
    reduction = request(bind_reduction("argmax", [1]), a, axes, keepdims=True)
    target = reduction.new_result(INT64)
    _, origin, kept, reduced = reduce_layout(reduction, [target])

    lengths = [a.shape[axis] for axis in axes]
    expected = [
        (
            np.dot(index, a.element_strides),
            np.dot(index, target.element_strides),
            np.ravel_multi_index([index[axis] for axis in axes], lengths) if axes else 0,
        )
        for index in np.ndindex(a.shape)
    ]
    assert sorted(walk(origin, kept + reduced)) == sorted(expected)
    for group in (kept, reduced):
        assert all(axis.extent > 1 and axis.strides[0] >= 0 for axis in group)
        assert all(a.abs_stride(0) >= b.abs_stride(0) for a, b in itertools.pairwise(group))


@given(specs(), st.booleans(), st.data())
def test_a_scan_layout_keeps_each_scan_in_order(a, reverse, data):
    axis = data.draw(st.integers(0, a.ndim - 1))
    scan = request(bind_scan("cumsum", [1]), a, [axis], reverse=reverse)
    target = scan.new_result(INT64)
    _, origin, outer, scanned, inner = scan_layout(scan, [target])

    places = np.stack(
        [np.tensordot(each.element_strides, np.indices(a.shape), 1) for each in (a, target)], -1
    )
    lines = np.moveaxis(places, axis, -2).reshape(-1, a.shape[axis], 2)[:, :: -1 if reverse else 1]
    found = [[list(at[:2]) for at in walk(start, scanned)] for start in walk(origin, outer + inner)]
    assert sorted(found) == sorted(lines.tolist())


@given(st.sampled_from([32, 64]), st.data())
def test_division_by_multiplication(bits, data):
    numbers = st.integers(1, 2 ** (bits - 1) - 1)
    divisor, near = data.draw(numbers), data.draw(numbers)
    _, multiplier, shift = np.array(parameters.divisor(divisor, bits)).view("u8").tolist()
    multiple = near - near % divisor
    for n in (near, multiple, max(multiple - 1, 0), 2 ** (bits - 1) - 1):
        assert ((n * multiplier >> bits) + n) >> shift == n // divisor


@st.composite
def views(draw):
    """A stored shape, and a function that takes a view of such an array."""
    extents = st.sampled_from([1, 2, 3, 4, 5, 8, 12, 17, 33, 64, 130, 257, 1024, 2051, 9000])
    shape = draw(st.lists(extents, min_size=1, max_size=3).filter(lambda s: math.prod(s) < 70_000))
    slices = st.sampled_from([np.s_[:]] * 4 + [np.s_[1:], np.s_[:-1], np.s_[::-1], np.s_[::2]])
    select = tuple(draw(slices) if extent > 1 else np.s_[:] for extent in shape)
    order = draw(st.permutations(range(len(shape))))
    return shape, lambda x: x[select].transpose(order)


@pytest.mark.parametrize(("function", "dtype"), [("sum", "u1"), ("argmax", "i4"), ("cumsum", "i4")])
def test_kernels_on_drawn_views(native, function, dtype):
    options = {"dtype": dtype} if function == "cumsum" else {}

    @settings(max_examples=150)
    @given(views(), st.data())
    def check(drawn, data):
        shape, view = drawn
        axes = st.integers(0, len(shape) - 1)
        axis = data.draw(st.none() | (st.sets(axes).map(tuple) if function == "sum" else axes))
        stored = np.random.default_rng(shape).integers(0, 200, shape).astype(dtype)
        got = native.call(getattr(ca, function), view(native.array(stored)), axis, **options)
        expected = getattr(np, function)(view(stored), axis, **options)
        np.testing.assert_array_equal(native.get(got), expected, strict=True)

    check()
