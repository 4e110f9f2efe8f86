"""Odd arrays get NumPy's answer, or an error that names the argument."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.reference import REDUCTIONS, SCANS

FUNCTIONS = [getattr(ca, name) for name in (*REDUCTIONS, *SCANS, "minmax", "meanvar")]
FUNCTIONS.append(lambda a: ca.matmul(a, [1, 2]))

NOT_NUMERIC = {
    "object": np.array([1, 2], object),
    "string": np.array(["1", "2"]),
    "datetime": np.array([1, 2], "M8[s]"),
    "timedelta": np.array([1, 2], "m8[s]"),
    "structured": np.zeros(2, [("x", "f4")]),
    "masked": np.ma.array([1, 2], mask=[0, 1]),
    "none": None,
    "ragged": [[1], [1, 2]],
}


@pytest.mark.parametrize("name", NOT_NUMERIC)
def test_what_is_not_a_numeric_array(name):
    for function in FUNCTIONS:
        with pytest.raises((TypeError, ValueError), match=r"^a (has|is|cannot)"):
            function(NOT_NUMERIC[name])


@pytest.mark.parametrize("argument", ["where", "mean", "out"])
@pytest.mark.parametrize("name", ["object", "string", "masked"])
def test_other_arguments_that_are_not_numeric_arrays(name, argument):
    with pytest.raises(TypeError, match=f"^{argument} "):
        ca.var([1, 2], axis=(), **{argument: NOT_NUMERIC[name]})


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_byte_swapped_and_unaligned_host_arrays(dtype):
    plain = np.array([3, 1], dtype)
    unaligned = np.frombuffer(b"\0" + plain.tobytes(), dtype, offset=1)
    for function in FUNCTIONS:
        for odd in (plain.astype(plain.dtype.newbyteorder()), unaligned):
            np.testing.assert_array_equal(function(odd), function(plain), strict=True)


def test_a_byte_swapped_out_on_the_host():
    out = np.zeros(2, np.dtype("f8").newbyteorder())
    assert ca.cumsum([1, 2], out=out).tolist() == [1, 3]


def test_long_double_on_the_host():
    tiny = np.finfo(np.longdouble).eps
    assert ca.sum(np.array([1, tiny], np.longdouble)) == 1 + tiny


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_subclass_counts_as_a_plain_array():
    assert ca.sum(np.matrix([[1, 2], [3, 4]]), axis=0).tolist() == [4, 6]


def test_a_subclass_of_cupys_array(native):
    x = native.array([[1, 2], [3, 4]])
    subclass = type("Subclass", (type(x),), {})
    out = native.array([0, 0]).view(type=subclass)
    assert ca.sum(x.view(type=subclass), axis=0, out=out) is out
    assert native.get(out).tolist() == [4, 6]


def test_a_read_only_out():
    out = np.zeros(2)
    ca.cumsum([1.0, 2.0], out=out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        ca.cumsum([1.0, 2.0], out=out)


@pytest.mark.parametrize("strides", [(0, 8), (8, 8)])
def test_an_out_that_overlaps_itself(ours, strides):
    x, buffer = ours.array(np.ones((2, 2))), ours.array(np.zeros(4))
    if ours.is_host:
        out = np.lib.stride_tricks.as_strided(buffer, (2, 2), strides)
    else:
        out = type(buffer)((2, 2), "f8", buffer.data, strides)
    for call in (
        lambda: ca.cumsum(x, 0, out=out),
        lambda: ca.sum(x, (), out=out),
        lambda: ca.matmul(x, x, out=out),
    ):
        with pytest.raises(ValueError, match="out has elements that may share memory"):
            call()


@pytest.mark.parametrize("main_is_on_host", [False, True])
def test_host_and_device_arrays_mixed(native, main_is_on_host):
    main, other = (np.array, native.array) if main_is_on_host else (native.array, np.array)
    x, values, flags = main([1.0, 2.0]), other([1.0, 2.0]), other([True, False])
    calls = {
        "out": lambda: ca.cumsum(x, out=values),
        "where": lambda: ca.sum(x, where=flags),
        "mean": lambda: ca.var(x, mean=values),
        "b": lambda: ca.logsumexp(x, b=values),
        "bias": lambda: ca.matmul(x, x, bias=values),
    }
    for name, call in calls.items():
        with pytest.raises(TypeError, match=f"^{name} is on"):
            call()
    with pytest.raises(TypeError, match=r"^initial"):
        ca.sum(x, initial=native.array(1.0))


@pytest.mark.parametrize(("offset", "stride"), [(1, 4), (0, 6)])
def test_a_misaligned_device_array_leaves_the_context_alive(native, offset, stride):
    buffer = native.array(np.ones(16, "f4"))
    with pytest.raises(ValueError, match=r"^a is not aligned"):
        ca.sum(type(buffer)((4,), "f4", buffer.data + offset, (stride,)))
    assert native.get(ca.sum(buffer)) == 16


def test_a_dask_array_is_never_computed_behind_the_callers_back():
    lazy = pytest.importorskip("dask.array").ones(2)
    with pytest.raises(TypeError, match=r"^b is a Dask array"):
        ca.matmul(np.ones(2), lazy)
    with pytest.raises(TypeError, match=r"^where is a Dask array"):
        ca.sum(np.ones(2), where=lazy > 0)


class Foreign:
    """Another library's array. As JAX's, it gives NumPy a copy from wherever it is."""

    def __init__(self, device_type):
        self.device_type = device_type

    def __dlpack_device__(self):
        if self.device_type is None:
            raise BufferError("only supported for unsharded arrays")
        return self.device_type, 0

    def __array__(self, dtype=None, copy=None):
        return np.array([1.0, 2.0])


class Tensor(Foreign):
    """As PyTorch's on a GPU, it gives NumPy nothing."""

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Use Tensor.cpu() to copy the tensor to host memory first.")


CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13


@pytest.mark.parametrize("device_type", [CUDA, MANAGED])
def test_a_gpu_array_that_numpy_can_copy_warns_once(device_type):
    for function in FUNCTIONS:
        with pytest.warns(UserWarning, match=r"cupy\.from_dlpack\(a\)") as caught:
            got = function(Foreign(device_type))
        np.testing.assert_array_equal(got, function([1.0, 2.0]))
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("device_type", [CPU, PINNED, None])
def test_a_foreign_array_that_cupy_could_not_take_does_not_warn(device_type):
    assert ca.sum(Foreign(device_type)) == 3


def test_a_gpu_tensor_is_pointed_to_dlpack():
    for function in FUNCTIONS:
        with pytest.raises(TypeError, match=r"^a is a Tensor .* cupy\.from_dlpack\(a\)$"):
            function(Tensor(CUDA))
    with pytest.raises(TypeError, match=r"cupy\.from_dlpack\(where\)$"):
        ca.sum([1, 2], where=Tensor(CUDA))


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_data_array_of_cupys_is_pointed_to_its_data(native, monkeypatch, is_lazy):
    xarray, x = pytest.importorskip("xarray"), native.array([1.0, 2.0])
    # xarray probes for `imag`, which CuPy fills with zeros in a way that the emulator cannot.
    monkeypatch.setattr(type(x), "imag", None)
    if is_lazy:
        never_computed = pytest.importorskip("dask").delayed(pytest.fail)()
        x = pytest.importorskip("dask.array").from_delayed(never_computed, (2,), meta=x[:0])
    for function in (*FUNCTIONS, lambda a: ca.explain(ca.sum, a)):
        with pytest.raises(TypeError, match=r"^a is a DataArray .* pass a\.data$"):
            function(xarray.DataArray(x))
