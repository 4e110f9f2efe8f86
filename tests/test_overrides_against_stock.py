"""On a real GPU, whatever works in stock CuPy gives the same shape, dtype and values overridden."""

import contextlib
import importlib
import types

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from tests.reference import REDUCTIONS, sample
from tests.reports import lines_of

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.gpu

SHAPE = (7, 6, 5)
FUNCTIONS = [*REDUCTIONS, "cumsum", "cumprod", "nancumsum", "nancumprod"]
# Stock CuPy's own rounding sets these: it adds some float16 in float16.
TOLERANCES = {"e": 2e-2, "f": 1e-4, "F": 1e-4}


def scipy(name):
    if name in ("sparse", "stats"):
        pytest.importorskip("scipy")
    return importlib.import_module(f"cupyx.scipy.{name}")


def inputs():
    """Made anew for each run, since a case may write to them."""
    x = sample("sum", SHAPE, "f4")
    return types.SimpleNamespace(
        x=cupy.array(x),
        m=cupy.array(x[0]),
        v=cupy.array(x[:, 0, 0]),
        i=cupy.array(abs(x * 2).astype("i4")),
        n=cupy.array(sample("nansum", SHAPE, "f4")),
    )


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, tuple | list):
        for each, wanted in zip(got, expected, strict=True):
            assert_same(each, wanted)
        return
    if isinstance(expected, cupy.ndarray):
        assert got.flags.c_contiguous or not expected.flags.c_contiguous
        got, expected = got.get(), expected.get()
    dtype = np.asarray(expected).dtype
    if dtype.kind in "fc":
        tolerance = TOLERANCES.get(dtype.char, 1e-10)
        np.testing.assert_allclose(got, expected, tolerance, tolerance, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)


def compare(call):
    """Gives the report of the overridden run."""
    try:
        expected = call()
    except ImportError as error:
        pytest.skip(f"stock CuPy lacks a library for this: {error}")
    with ca.overrides(), counting_calls() as tally:
        got = call()
    assert_same(got, expected)
    return "\n".join(lines_of(tally))


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f2", "f4", "c8"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name, dtype):
    if (name, dtype) == ("ptp", "?"):
        pytest.skip("bool cannot be subtracted")
    module = scipy("special") if name == "logsumexp" else cupy
    x = cupy.array(sample(name, SHAPE, dtype))
    assert "native" in compare(lambda: getattr(module, name)(x, axis=0))


def into(shape, dtype, call):
    out = cupy.zeros(shape, dtype)
    result = call(out)
    return result, out, result is out


class Subclass(cupy.ndarray):
    pass


ARGUMENTS = {
    "all axes": lambda a: (a.x.sum(), a.x.max(), a.x.argmin(), a.x.mean(), a.x.cumsum()),
    "positional sum": lambda a: a.x.sum(0, "f8", None, True),
    "positional var": lambda a: a.x.var(0, None, None, 1, True),
    "positional max": lambda a: cupy.max(a.x, 0, None, True),
    "argmax method out": lambda a: into((6, 5), "i8", lambda out: a.x.argmax(0, out)),
    "argmax function out": lambda a: into((6, 5), "i8", lambda o: cupy.argmax(a.x, 0, None, o)),
    "argmax dtype": lambda a: a.i.argmax(0, dtype="i4"),
    "tuple-axis argmax": lambda a: a.x.argmax((0, 2)),
    "list axis": lambda a: (a.x.sum([0, 2]), cupy.nanmax(a.n, [0, 2])),
    "no axes": lambda a: a.x.sum(()),
    "NumPy integer axis": lambda a: a.x.sum(np.int64(0)),
    "all-NaN nanargmax": lambda a: cupy.nanargmax(cupy.full((3, 2), np.nan, "f4"), 0),
    "0-d": lambda a: (a.v[0].sum(), a.v[0].max(), a.v[0].cumsum()),
    "empty": lambda a: (a.x[:0].sum(0), a.x[:0].prod(0), a.x[:, :0].max(0), a.x[:0].cumsum(0)),
    "empty max of nothing": lambda a: a.x[:0, :0].max(0),
    "transposed": lambda a: (a.x.T.sum(1), a.x.T.argmax(1), a.x.T.var(1), a.x.T.cumsum(2)),
    "reversed": lambda a: (a.x[::-1, :, ::2].sum(0), a.x[::-1].cumsum(0)),
    "narrow sum": lambda a: a.i.sum(0, "i1"),
    "integer sum of floats": lambda a: a.x.sum(0, "i4"),
    "integer mean": lambda a: a.x.mean(0, "i4"),
    "wider mean": lambda a: a.i.mean(0, "f8"),
    "integer variance": lambda a: a.i.var(0, "i4"),
    "narrower variance": lambda a: (a.x.astype("f8").var(0, "f4"), a.x.astype("f8").std(0, "f4")),
    "wider nanvar": lambda a: cupy.nanvar(a.n, 0, "f8"),
    "variance out": lambda a: into((6, 5), "f4", lambda out: a.x.var(0, out=out)),
    "integer variance out": lambda a: into((6, 5), "f4", lambda out: a.i.var(0, out=out))[1:],
    "narrow out": lambda a: into((6, 5), "i2", lambda out: a.i.sum(0, out=out)),
    "unsigned out": lambda a: into((6, 5), "u8", lambda out: a.i.sum(0, out=out)),
    # Here CuPy returns a view of `out`, and we return `out` itself, as NumPy does.
    "scan in out's dtype": lambda a: into(SHAPE, "i4", lambda out: a.x.cumsum(0, "f8", out))[:2],
    "scan in place": lambda a: cupy.cumsum(a.i, 2, out=a.i),
    "include_initial": lambda a: cupy.cumulative_sum(a.x, axis=0, include_initial=True),
    "cumulative_prod": lambda a: cupy.cumulative_prod(a.v),
    "weights": lambda a: scipy("special").logsumexp(a.x, 0, a.m, True, True),
    "weighted integers": lambda a: scipy("special").logsumexp(a.i, 0, abs(a.m)),
    "through NumPy": lambda a: (np.sum(a.x, 0), np.nanstd(a.n, 0), np.amax(a.x, 0)),
    "subclass": lambda a: (a.x.view(type=Subclass).sum(0), cupy.max(a.x.view(type=Subclass), 0)),
}


def scattered(ufunc, a):
    ufunc.at(a.v, cupy.array([0, 0, 3]), 2.0)
    return a.v


def fused(a):
    @cupy.fuse()
    def kernel(x, y):
        return cupy.sum(cupy.maximum(cupy.add(x, y), x * y), axis=0)

    return kernel(a.x, a.x)


def fused_with_two_reductions(a):
    @cupy.fuse()
    def kernel(x):
        return cupy.max(cupy.sum(x, axis=0) + 1, axis=0)

    return kernel(a.x)


def jitted(a):
    @importlib.import_module("cupyx.jit").rawkernel()
    def kernel(x):
        x[0] = cupy.maximum(x[1], x[2]) + min(x[3], x[4])

    kernel((1,), (1,), (a.v,))
    return a.v


def sparse(a):
    matrix = scipy("sparse").csr_matrix(cupy.maximum(a.m, 0))
    return matrix.indptr, matrix[cupy.array([3, 1])].toarray(), matrix.sum(axis=0)


def sparse_extremes(a):
    """These tell `max` from `min` by the identity of CuPy's functions."""
    matrix = scipy("sparse").csr_matrix(a.m * (abs(a.m) > 1))
    along_axes = [end(axis=axis).toarray() for end in (matrix.max, matrix.min) for axis in (0, 1)]
    return along_axes, matrix.max(), matrix.min(), matrix.argmax(axis=0), matrix.argmin(axis=1)


UFUNCS = {
    "elementwise": lambda a: (cupy.add(a.x, 1), np.maximum(a.x, a.m), cupy.logaddexp(a.x, a.x)),
    "elementwise out": lambda a: into(SHAPE, "f4", lambda out: cupy.multiply(a.x, a.x, out=out)),
    "operators": lambda a: a.x * a.x + a.m,
    "reduce": lambda a: (cupy.add.reduce(a.x), np.multiply.reduce(a.i, 1, keepdims=True)),
    "accumulate": lambda a: (cupy.add.accumulate(a.x), np.multiply.accumulate(a.x, 1)),
    "reduceat": lambda a: cupy.add.reduceat(a.x, [0, 2, 5]),
    "outer": lambda a: cupy.minimum.outer(a.v, a.v),
    "add.at": lambda a: scattered(cupy.add, a),
    "maximum.at": lambda a: scattered(np.maximum, a),
    "fuse": fused,
    "fuse, two reductions": fused_with_two_reductions,
    "jit": jitted,
}

INTERNAL_CALLERS = {
    "average": lambda a: cupy.average(a.x, 0, abs(a.v), returned=True),
    "trace": lambda a: a.x.trace(),
    "dot": lambda a: a.v.dot(a.v),
    "norm": lambda a: (cupy.linalg.norm(a.x, axis=0), cupy.linalg.norm(a.m, np.inf)),
    "einsum": lambda a: cupy.einsum("ijk->ki", a.x),
    "allclose": lambda a: (cupy.allclose(a.x, a.x), cupy.array_equal(a.i, a.i)),
    "unique": lambda a: cupy.unique(a.i, return_inverse=True, return_counts=True),
    "bincount": lambda a: cupy.bincount(a.i.ravel()),
    "histogram": lambda a: cupy.histogram(a.x, 5),
    "repeat": lambda a: cupy.repeat(a.v, a.i[:, 0, 0]),
    "mask": lambda a: (a.x[a.x > 0], cupy.nonzero(a.i)),
    "choose": lambda a: (a.i % 2).choose(cupy.stack([a.x, -a.x])),
    "pad": lambda a: (cupy.pad(a.m, 2, "mean"), cupy.pad(a.m, 2, "maximum")),
    "trapezoid": lambda a: cupy.trapezoid(a.x, axis=0),
    "unwrap": lambda a: cupy.unwrap(a.x * 3, axis=0),
    "polyval": lambda a: cupy.polyval(a.v[:3], a.v),
    "cov": lambda a: cupy.cov(a.m),
    "softmax": lambda a: (scipy("special").softmax(a.x, 0), scipy("special").log_softmax(a.x, 0)),
    "zscore": lambda a: scipy("stats").zscore(a.x),
    "ndimage": lambda a: (
        # Their results are float64 whatever they add up in, and so are compared as that.
        scipy("ndimage").variance(a.x.astype("f8")),
        scipy("ndimage").center_of_mass(abs(a.m).astype("f8")),
    ),
    "sparse": sparse,
    "sparse extremes": sparse_extremes,
}


@pytest.mark.parametrize("case", ARGUMENTS)
def test_arguments(case):
    compare(lambda: ARGUMENTS[case](inputs()))


@pytest.mark.parametrize("case", UFUNCS)
def test_ufuncs_and_fusion(case):
    compare(lambda: UFUNCS[case](inputs()))


@pytest.mark.parametrize("case", INTERNAL_CALLERS)
def test_internal_callers(case):
    compare(lambda: INTERNAL_CALLERS[case](inputs()))


def test_cupys_compiled_code_sees_the_overrides():
    assert "native" in compare(lambda: inputs().x.trace())


@pytest.mark.parametrize("name", ["sum", "var", "nanmean", "cumsum", "nancumsum"])
def test_the_default_back_end_is_stock_cupy_to_the_bit(name):
    x = inputs().x
    expected = getattr(cupy, name)(x, axis=0)
    with ca.overrides(), ca.accelerators("default"), counting_calls() as tally:
        got = getattr(cupy, name)(x, axis=0)
    np.testing.assert_array_equal(got.get(), expected.get(), strict=True)
    assert [line.split()[:3] for line in lines_of(tally)] == [[name, "default", "1"]]


@pytest.mark.parametrize(
    "call",
    [lambda x: x.sum(3), lambda x: x[:0].max(0), lambda x: x.sum((0, 0)), lambda x: x.sum(1.5)],
    ids=["axis out of range", "empty", "repeated axis", "float axis"],
)
def test_errors_are_stock_cupys(call):
    x = inputs().x
    with pytest.raises((TypeError, ValueError)) as stock:
        call(x)
    with ca.overrides(), pytest.raises(stock.type) as overridden:
        call(x)
    assert str(overridden.value) == str(stock.value)


@pytest.mark.parametrize(
    "name",
    [
        *("sum", "prod", "max", "ptp", "mean", "any", "argmin", "var", "count_nonzero"),
        *("nansum", "nanmax", "nanmean", "nanargmax", "nanstd", "cumsum"),
    ],
)
def test_results_of_fortran_ordered_arrays_lie_as_stocks_do(name):
    import cupy

    differing = []
    for length, dtype in (128, "f4"), *((127, each) for each in ("f4", "f2", "i4", "i8", "?")):
        x = cupy.ones((length, 3, 4), dtype, order="F")
        with contextlib.suppress(TypeError):
            expected = getattr(cupy, name)(x, axis=0).strides
            with ca.overrides():
                differing += [(length, dtype)] * (
                    getattr(cupy, name)(x, axis=0).strides != expected
                )
    assert differing == []
