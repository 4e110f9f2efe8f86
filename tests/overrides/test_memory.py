"""An overridden call needs little more memory than stock CuPy's, and yields if it does not fit."""

import functools
import importlib
import types

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._ops.registry import UFUNC_METHODS
from cupyx_accel._overrides import contractions, elementwise, selection
from cupyx_accel._overrides.libraries.grouped import reduce_groups
from cupyx_accel._overrides.replacements import cupy_seams
from cupyx_accel._runtime.gpu import gpu
from tests.gpu_memory import peak_bytes
from tests.reports import table_of
from tests.unbacked import launches_of, unbacked

cupy = pytest.importorskip("cupy")

# A temporary of one byte for each element of the input would exceed the allowance.
SIZE, ALLOWANCE = 2**28, 160 << 20
ROWS = 1024


def scipy(name):
    return importlib.import_module(f"cupyx.scipy.{name}")


@functools.cache
def kernel(kind):
    return kind("T x", "T y", "x * x", "a + b", "y = a", "0", "squares")


def squares(x):
    return cupy.sum(x * x, axis=0)


def field(a):
    xarray = pytest.importorskip("xarray")
    days = {"day": ("t", np.arange(ROWS) % 64)}
    return xarray.DataArray(a.x.reshape(ROWS, 512, -1), days, ("t", "y", "x"))


def by_label(name, index):
    return lambda a: getattr(scipy("ndimage"), name)(a.x, a.labels, cupy.asarray(index))


def plain(name):
    return lambda a: getattr(cupy, name)(a.x, axis=1)


def by_ufunc(name):
    """Stock CuPy has the methods of few ufuncs, and then no peak to compare with."""
    return lambda a: getattr(cupy, name).reduce(a.x, axis=1)


# The first word is the name of the seam, if it is one of CuPy's.
CALLS = {
    "ReductionKernel": lambda a: kernel(cupy.ReductionKernel)(a.x, axis=0),
    "convolve": lambda a: cupy.convolve(a.labels.ravel(), a.labels[0, :3]),
    "fuse": lambda a: cupy.fuse(squares)(a.x),
    "linalg.norm": lambda a: cupy.linalg.norm(a.x, 3, axis=1),
    "average": lambda a: cupy.average(a.x, 1, a.x[0] + 9),
    "top_k": lambda a: cupy.top_k(a.x, 5),
    "bincount": lambda a: cupy.bincount(a.labels.ravel()),
    "bincount weighted": lambda a: cupy.bincount(a.labels.ravel(), a.x.ravel()),
    "histogram": lambda a: cupy.histogram(a.x, 100),
    "histogram weighted": lambda a: cupy.histogram(a.x, 100, (0, 1), weights=a.x),
    "histogram weighted finely": lambda a: cupy.histogram(a.x, 9000, (0, 1), weights=a.x),
    "mask": lambda a: a.x[a.x > 0.5],
    "mask of columns": lambda a: a.x[:, a.x[0] > 0.5],
    "nonzero": lambda a: cupy.nonzero(a.x > 0.9),
    "unique": lambda a: cupy.unique(a.labels, return_inverse=True),
    "unique floats": lambda a: cupy.unique(a.x, return_counts=True),
    "partition": lambda a: cupy.partition(a.x, 5),
    "einsum": lambda a: cupy.einsum("ij,ij->i", a.x, a.x),
    "trapezoid": lambda a: cupy.trapezoid(a.x),
    "sum across the result": lambda a: a.x.reshape(2, ROWS, -1).T.sum(2),
    "sum broadcast": lambda a: cupy.broadcast_to(a.x.reshape(2, -1, 1), (2, SIZE // 2, 2)).sum(0),
    "cumsum transposed": lambda a: a.x.T.cumsum(1),
    "add reduceat": lambda a: cupy.add.reduceat(a.x, [0, 5, 900]),
    "softmax": lambda a: scipy("special").softmax(a.x, 1),
    "log_softmax": lambda a: scipy("special").log_softmax(a.x, 1),
    "logsumexp": lambda a: scipy("special").logsumexp(a.x, 1),
    "zscore": lambda a: scipy("stats").zscore(a.x, 1),
    "ndimage mean": by_label("mean", np.arange(50)),
    "ndimage variance": by_label("variance", np.arange(50) * 99),
    "ndimage sum": by_label("sum_labels", np.arange(5000)),
    "ndimage maximum": by_label("maximum", np.arange(1, 4)),
    "ndimage broadcast": lambda a: scipy("ndimage").mean(a.x, a.labels[0], cupy.arange(9)),
    "xarray groups": lambda a: field(a).groupby("day").mean(skipna=False),
    "xarray groups whole": lambda a: field(a).groupby("day").mean(...),
    "xarray groups count": lambda a: field(a).groupby("day").count(),
    "xarray groups median": lambda a: field(a).groupby("day").median(),
    "xarray rolling": lambda a: field(a).rolling(t=3, center=True).sum(),
    "xarray weighted": lambda a: field(a).weighted(field(a)[0] + 9).mean(("y", "x")),
    "xarray sum": lambda a: field(a).sum("t", min_count=1),
}
CALLS |= {f"{name} reduce": by_ufunc(name) for name in UFUNC_METHODS}
# The tests of statements hold elementwise calls to stock's very peak.
NAMED_ABOVE = {*elementwise.SEAMS, *selection.SEAMS, *contractions.SEAMS}
for name in cupy_seams().keys() - CALLS.keys() - NAMED_ABOVE - {"explain", "statements"}:
    if name.startswith("ndarray."):
        CALLS[name] = lambda a, name=name: getattr(a.x, name.partition(".")[2])(axis=0)
    elif name.endswith(("quantile", "percentile")):
        CALLS[name] = lambda a, name=name: getattr(cupy, name)(a.x, 0.5, axis=1)
    else:
        CALLS[name] = plain(name)


@pytest.mark.gpu
@pytest.mark.gpu_memory(12)
@pytest.mark.filterwarnings("ignore")
def test_peaks_against_stock():
    x = cupy.random.default_rng(0).random((ROWS, SIZE // ROWS), "f4")
    arrays, excesses = types.SimpleNamespace(x=x, labels=(x * 5000).astype("i4")), {}
    for name in sorted(CALLS):
        call = functools.partial(CALLS[name], arrays)
        with ca.overrides():
            ours = peak_bytes(call)
        # Stock's peak matters only beyond the allowance, and some of its calls take seconds.
        if ours > ALLOWANCE and ours > (stock := peak_bytes(call)) + ALLOWANCE:
            excesses[name] = f"{ours >> 20} MiB against {stock >> 20}"
    assert excesses == {}


def _groups(size, groups, func="sum"):
    return reduce_groups(unbacked((size,)), unbacked((size,), "i4"), func, 0, groups)


PLANNED = {
    "few groups": lambda size: _groups(size, 4000),
    "many groups": lambda size: _groups(size, 5000, "var"),
    "broadcast labels": lambda size: reduce_groups(
        unbacked((size // 64, 64)),
        cupy.broadcast_to(unbacked((64,), "i4"), (size // 64, 64)),
        "max",
        axis=None,
        size=9,
    ),
    "few bins": lambda size: cupy.histogram(
        unbacked((size,)), 9, (0, 1), weights=unbacked((size,))
    ),
    "many bins": lambda size: cupy.histogram(
        unbacked((size,)), 9000, (0, 1), weights=unbacked((size,))
    ),
    "a result across the input": lambda size: unbacked((2, ROWS, size // ROWS)).T.sum(2),
}


@pytest.mark.parametrize("call", PLANNED.values(), ids=PLANNED)
def test_scratch_does_not_grow_with_the_input(emulator, monkeypatch, call):
    sizes = []
    monkeypatch.setattr(gpu(), "scratch", lambda n, _: sizes.append(n) or unbacked(()).data)
    monkeypatch.setattr(gpu(), "to_device", emulator.to_device)
    with ca.overrides():
        launches_of(monkeypatch, lambda: call(2**30))
    assert 0 < sum(sizes) <= ALLOWANCE


@pytest.fixture
def no_room(emulator, monkeypatch):
    """Our kernels find no memory for their results."""

    def allocate(shape):
        raise cupy.cuda.memory.OutOfMemoryError(1, 0)

    monkeypatch.setattr(gpu(), "allocator_like", lambda spec: allocate)
    yield emulator.to_device(np.ones((4, 4)))
    ca.uninstall()


@pytest.mark.parametrize(("name", "args"), [("cumsum", ()), ("median", ()), ("nanmax", (0,))])
def test_stock_gets_a_call_that_does_not_fit(no_room, monkeypatch, name, args):
    monkeypatch.setattr(cupy, name, lambda *args: "stock")
    with ca.overrides(), counting_calls() as tally:
        assert getattr(cupy, name)(no_room, *args) == "stock"
    assert "ours does not fit in memory" in table_of(tally)


def test_the_error_stands_where_stock_has_no_such_call(no_room):
    with ca.overrides(), pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.sum(no_room, initial=1)


def test_a_library_gets_a_call_that_does_not_fit(no_room, monkeypatch):
    extmath = pytest.importorskip("sklearn.utils.extmath")
    monkeypatch.setattr(extmath, "row_norms", lambda X, squared=False: "theirs")
    with ca.overrides():
        assert extmath.row_norms(no_room) == "theirs"


@pytest.mark.gpu
def test_a_pool_that_only_stock_fits_in(own_pool):
    labels = cupy.arange(2**22, dtype="i4") % 100_000
    weights = cupy.ones(2**22, "f4")
    own_pool.set_limit(8 << 20)
    with ca.overrides(), counting_calls() as tally, cupy.cuda.using_allocator(own_pool.malloc):
        sums = cupy.bincount(labels, weights)
    np.testing.assert_array_equal(sums.get(), np.bincount(labels.get()))
    assert "ours does not fit in memory" in table_of(tally)
