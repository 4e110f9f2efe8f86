"""Runs a fused function on any kind of array, and compares it with the plain one on NumPy's."""

import warnings

import numpy as np
import pytest

import cupyx_accel as ca
from tests.machines import Machine

HOST = Machine("numpy")


class Lazy:
    """Like a `Machine`, with Dask arrays that have several chunks along each axis."""

    def run(self, function, *args, **kwargs):
        da = pytest.importorskip("dask.array")

        def chunked(place, value):
            return da.from_array(value, 2 + place % 2) if isinstance(value, np.ndarray) else value

        results = function(*map(chunked, range(len(args)), args), **kwargs)
        (computed,) = da.compute(results, scheduler="sync")
        for lazy, values in zip(as_tuple(results), as_tuple(computed), strict=True):
            assert (np.shape(lazy), np.result_type(lazy)) == (
                np.shape(values),
                np.result_type(values),
            )
        return computed


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_like(got, wanted, tolerance=None, name=""):
    """The same shape and dtype; and the same values, within some roundings of that dtype."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), name
    if got.dtype.kind in "biu":
        np.testing.assert_array_equal(got, wanted, name)
        return
    epsilon = 2**-7 if got.dtype.name == "bfloat16" else float(np.finfo(got.dtype).eps)
    rtol, atol = tolerance or (16 * epsilon, 16 * epsilon)
    np.testing.assert_allclose(got.astype("c16"), wanted.astype("c16"), rtol, atol, err_msg=name)


def check(machine, function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        wanted = function(*args, **kwargs)
        got = machine.run(ca.fuse(function), *args, **kwargs)
    assert isinstance(got, tuple) == isinstance(wanted, tuple)
    for place, pair in enumerate(zip(as_tuple(got), as_tuple(wanted), strict=True)):
        assert_like(*pair, name=f"result {place}")
