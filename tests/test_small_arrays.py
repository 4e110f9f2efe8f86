"""The kernels that fit any small shape."""

import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cupyx_accel as ca
from tests.reference import assert_right, sample
from tests.test_properties import views


def test_slices_crops_and_growing_batches(native_small):
    values = sample("sum", (90, 70), "f4")
    x = native_small.array(values)
    for n in range(1, 90, 7):
        for crop in (np.s_[:n], np.s_[n // 2 : n, 3 : 4 + n // 2], np.s_[::-1, :n]):
            assert_right("sum", native_small.get(ca.sum(x[crop], 0)), values[crop], 0)


def test_the_first_call_has_the_bits_of_the_hundredth(native_small):
    x = native_small.array(sample("sum", 5000, "f4"))
    first = native_small.get(ca.var(x)).tobytes()
    for n in range(100, 200):
        ca.var(x[:n])
    assert native_small.get(ca.var(x)).tobytes() == first
    with ca.accelerators("numpy"):  # it declines
        assert native_small.get(ca.var(x)).tobytes() == first


def test_a_library_that_declined_one_shape_is_asked_about_the_next(native_small, caplog):
    x = native_small.array(np.ones((8, 8), "f4"))
    with ca.accelerators("cub_block"), caplog.at_level(logging.DEBUG, "cupyx_accel"):
        for view in (x, x.T):
            assert native_small.get(ca.sum(view, 0)).tolist() == [8] * 8
    assert [text.split("\n")[1].split()[0] for text in caplog.messages] == ["native:", "cub_block:"]


@pytest.mark.parametrize(("offset", "stride"), [(1, 4), (0, 6)])
def test_a_warm_plan_refuses_a_misaligned_array(native_small, offset, stride):
    buffer = native_small.array(np.ones(16, "f4"))
    ca.sum(buffer[:4])
    with pytest.raises(ValueError, match=r"^a is not aligned"):
        ca.sum(type(buffer)((4,), "f4", buffer.data + offset, (stride,)))


def test_a_warm_plan_leaves_an_empty_array_its_error(native_small):
    x = native_small.array(np.ones(4, "f4"))
    ca.max(x)
    with pytest.raises(ValueError, match="no identity"):
        ca.max(x[:0])


@pytest.mark.parametrize("keepdims", [False, True])
def test_two_results_keep_the_memory_order(native_small, keepdims):
    values = sample("var", (4, 5, 6), "c8")
    x = native_small.array(values)
    for view in (lambda a: a, lambda a: a.T):
        results = ca.meanvar(view(x), 1, keepdims=keepdims)
        for name, got in zip(("mean", "var"), results, strict=True):
            assert got.flags.f_contiguous == view(x).flags.f_contiguous
            assert_right(name, native_small.get(got), view(values), 1, keepdims=keepdims)


@pytest.mark.parametrize(("function", "dtype"), [("sum", "u1"), ("argmax", "i4")])
def test_drawn_views(native_small, function, dtype):
    @settings(max_examples=100)
    @given(views(), st.booleans(), st.data())
    def check(drawn, keepdims, data):
        shape, view = drawn
        axes = st.integers(0, len(shape) - 1)
        axis = data.draw(st.none() | (st.sets(axes).map(tuple) if function == "sum" else axes))
        stored = np.random.default_rng(shape).integers(0, 200, shape).astype(dtype)
        got = getattr(ca, function)(view(native_small.array(stored)), axis, keepdims=keepdims)
        expected = getattr(np, function)(view(stored), axis, keepdims=keepdims)
        np.testing.assert_array_equal(native_small.get(got), expected, strict=True)

    check()
