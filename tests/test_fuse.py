"""What `fuse` follows, and how it cuts a function into launches."""

import collections
import functools
import inspect
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cupyx_accel as ca
from tests.formulas import HOST, Lazy, assert_like, check
from tests.unbacked import launches_of, unbacked

X, Y = np.random.default_rng(0).uniform(0.5, 2, (2, 5, 7)).astype("f4")


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    e /= e.sum(axis, keepdims=True)
    return e


def layer_norm(x, axis=-1, epsilon=1e-5):
    centred = x - x.mean(axis, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis, keepdims=True) + epsilon)


def cosine(x, y, axis=-1):
    return (x * y).sum(axis) / np.sqrt((x * x).sum(axis) * (y * y).sum(axis))


def in_place(x, y):
    total = alias = x * 2
    before = total + 0
    total += y.astype("f8")
    np.clip(total, 2.5, 4, out=total)
    np.negative(total, total)
    column = x.mean(1)[:, None]
    column += 1
    scalar = x.sum()
    scalar *= 2
    return alias, before, column, scalar


FORMULAS = {
    "cosine": cosine,
    "in place": in_place,
    "arguments and repeats": lambda x, y: (x, x, y[None], x.real, x.imag, x.sum(), x.sum()),
    "no use of the data": lambda x, y: (np.ones_like(x, "i1").sum(0), np.full_like(y, 2.5)),
    "casts before folds": lambda x, y: (
        (x * 60).astype("i4").astype("u1").max(1),
        (x * 100).astype("i4").astype("i1").argmin(1),
        x.astype("i2").mean(1),
        (x - 1).astype("i4").astype(bool).sum(1),
    ),
    "nearest": lambda x, y: ((x[:, None] - y[None]) ** 2).sum(2).argmin(1),
    "after folds": lambda x, y: (x.sum(0) + y.max(0)[None], np.nanargmax(x, 0)),
    "scans": lambda x, y: (np.cumsum(x * y, 1) / x.sum(), x.cumsum(1), x.cumsum(1)),
    "options": lambda x, y: (x.sum(1, where=y > 1, initial=2), x.std(1, ddof=1), np.ptp(x, 1)),
}
# Their kernels are like those above.
MORE_FORMULAS = {
    "unit axes": lambda x, y: (
        np.expand_dims(x, (0, 2)).squeeze(0),
        x.sum(1).reshape(-1, 1) * y,
        np.broadcast_to(x.max(0), (2, 5, 7)).sum(1),
        np.broadcast_to(x.sum(), (3,)),
        x[..., None].sum(-1),
    ),
    "functions": lambda x, y: (
        np.round(x, 2),
        (x * 50).round(-1),
        np.nan_to_num(np.log(x - 1) / (y > 1), nan=7),
        np.isclose(x, y, atol=0.3),
        np.angle(x + 1j * y),
        x.clip(max=y),
        np.clip(1.0, x, 3),
        *divmod(x, y),
        *(each(np.log(x - x.min())) for each in (np.isposinf, np.isneginf, np.fix, np.isreal)),
        np.sinc(x - x.min()),
    ),
    "methods of ufuncs": lambda x, y: (
        np.add.reduce(x),
        np.maximum.accumulate(x, axis=1),
        np.logical_or.reduce(x > 1.9, 1),
        np.logaddexp.reduce(x, axis=1),
        np.add(x, y, dtype="f8"),
    ),
    "facts": lambda x, y: (
        x.sum() / x.size * len(x) * np.ndim(y) * x.shape[1] * np.size(x, 0),
        x.astype(np.result_type(x, 1j)).conj() * np.iscomplexobj(x),
    ),
    "our names": lambda x, y: (
        *ca.minmax(x * y, 0),
        *ca.meanvar(x, 1),
        ca.logsumexp(x, 1, b=y),
        ca.cummax(x - y, 0, reverse=True),
        ca.softmax(x * y, 1),
        np.linalg.norm(x - y, axis=0),
    ),
    "folds of folds": lambda x, y: (x.sum(0).max(), (x - x.mean(0)).var(1), x.cumsum().max()),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_on_the_device(native, name):
    check(native, FORMULAS[name], X, Y)


@pytest.mark.parametrize("machine", [HOST, Lazy()], ids=["host", "dask"])
@pytest.mark.parametrize("name", FORMULAS | MORE_FORMULAS)
def test_formulas(machine, name):
    check(machine, (FORMULAS | MORE_FORMULAS)[name], X, Y)


@pytest.mark.parametrize("shapes", [((), ()), ((0, 3), (3,)), ((2, 0), (2, 1)), ((1, 1), (4,))])
def test_empty_and_tiny_arrays(native, shapes):
    x, y = (np.full(shape, 1.5, "f4") for shape in shapes)
    for machine in native, HOST, Lazy():
        check(machine, lambda x, y: (x - y, (x * y).sum()), x, y)


def test_results_share_memory_as_the_plain_functions_do():
    def function(x):
        t = x * 2
        return x, x[1:], t, t[:, None], x * 2, x.copy()

    same, part, t, column, twice, copy = ca.fuse(function)(X)
    assert same is X
    assert part.base is X.base
    assert np.shares_memory(t, column)
    assert not np.shares_memory(t, twice)
    assert not np.shares_memory(X, copy)


def test_results_keep_their_form():
    pair = collections.namedtuple("pair", "total rest")
    fused = ca.fuse(lambda x, scale: pair(x.sum(), (x.ndim, scale * 2, None, (x.max(),))))
    for scale in 1.5, 2.5:
        result = fused(X, scale)
        assert result.total == ca.sum(X)
        assert result.rest == (2, scale * 2, None, (X.max(),))
    assert ca.fuse(lambda x: x.shape)(X) == (5, 7)
    assert ca.fuse(lambda a, b: a + b)(1, 2.5) == 3.5


def test_keywords_defaults_and_odd_names(native):
    def größe(länge, /, 幅=2.0, *rest, axis=0, **more):
        return (länge * 幅 + sum(rest) + sum(more.values())).sum(axis)

    check(native, größe, X, axis=1)
    check(HOST, größe, X, 3.0, Y, 1, axis=None, z=Y, a=0.5)
    check(HOST, größe, X, z=0.5, 幅=Y)
    assert inspect.signature(ca.fuse(größe)) == inspect.signature(größe)


def test_constants_that_compare_equal_are_told_apart():
    fused, x = ca.fuse(lambda x, c: x * c[0]), np.ones(2, bool)
    for constant in 1, True, 1.0, np.int8(1), 0.0, -0.0:
        assert_like(fused(x, (constant,)), x * constant)
        assert np.signbit(fused(x, (constant,))[0]) == np.signbit(constant)


def test_other_callables_and_nesting():
    inner = ca.fuse(lambda pair, scale: (pair[0] - pair[1]) * scale)
    assert_like(ca.fuse(lambda x, y, s: inner((x, y), s).max())(X, Y, 2.0), ((X - Y) * 2).max())
    check(HOST, functools.partial(cosine, axis=0), X, Y)
    check(HOST, np.hypot, X, Y)
    check(HOST, lambda x, f, g: f(g(x)), X, softmax, np.exp)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, p: x * p if p > 1 else x - p,
        lambda x, p: x / math.sqrt(p + 1),
        lambda x, p: x * (2 if isinstance(p, float) else 3),
        lambda x, p: x + round(p) + np.float32(p) + p.is_integer(),
        lambda x, p: x * np.sqrt(p) * (1 - p) ** 2,
        lambda x, p: np.linalg.norm(x, p, axis=0),
    ],
)
def test_a_function_may_use_the_value_of_a_float(function):
    fused = ca.fuse(function)
    assert ca.explain(fused, X, 1.0).accelerator == "numpy"
    for p in 0.5, 2.0, 3.25, 0.5:
        assert_like(fused(X, p), function(X, p), (1e-5, 0))


@ca.fuse
def doubled(x):
    return x * 2


def test_pickling():
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    fused = ca.fuse(lambda x: doubled(x).sum(0))
    wanted = fused(X)
    assert_like(pickle.loads(pytest.importorskip("cloudpickle").dumps(fused))(X), wanted)


@pytest.mark.parametrize("is_installed", [False, True])
def test_cupys_names(is_installed):
    cupy = pytest.importorskip("cupy")

    def formula(xp, x, y):
        return (
            xp.where(x > y, x, 0), xp.clip(x, 1, y), xp.any(x > 1.9, 0), xp.nansum(x, axis=1),
            xp.around(x, 1), xp.real(x * 1j), xp.imag(x * 1j), xp.amax(xp.maximum(x, y), 1),
            xp.var(x), xp.linalg.norm(x, axis=1), xp.cumsum(xp.add(2, x), 0),
            xp.zeros_like(x), xp.count_nonzero(xp.isnan(x)), xp.argmin(xp.abs(x - y), axis=0),
        )  # fmt: skip

    try:
        if is_installed:
            ca.install()
        before = dict(vars(cupy))
        got = ca.fuse(lambda x, y: formula(cupy, x, y))(X, Y)
        assert all(vars(cupy)[name] is value for name, value in before.items())
        assert type(cupy) is type(np)
    finally:
        ca.uninstall()
    for pair in zip(got, formula(np, X, Y), strict=True):
        assert_like(*pair)


def test_bad_arguments_raise_what_the_plain_function_raises():
    for function, arguments, error, message in [
        (lambda x, y: x + y, [X, Y.T], ValueError, r"\(5,7\) \(7,5\)"),
        (lambda x: x.sum(2), [X], np.exceptions.AxisError, "axis 2"),
        (lambda x: x.sum(0, where=x[0, :5] > 1), [X], ValueError, r"\(5,\).*\(5, 7\)"),
        (lambda x: x.max(0), [X[:0]], ValueError, "no identity"),
        (lambda x: np.nanargmin(x * np.nan), [X], ValueError, "All-NaN"),
        (lambda x: x.astype(int).__iadd__(x), [X], TypeError, "same_kind"),
        (lambda x: x.astype("i1") + 128, [X], OverflowError, "128"),
        (lambda x: (x + 1)[5], [X], IndexError, "index 5"),
        (lambda x: x.__imul__(2), [np.broadcast_to(X, (2, 5, 7))], ValueError, "read-only"),
        (lambda x: np.average(x, weights=x * 0), [X], ZeroDivisionError, "sum to zero"),
    ]:
        with pytest.raises(error, match=message):
            ca.fuse(function)(*arguments)


def test_how_a_function_is_cut_into_stages():
    def stages(function, *args):
        return int(re.search(r"in (\d) stages", ca.explain(ca.fuse(function), *args).strategy)[1])

    assert stages(cosine, X, Y) == stages(lambda x: (np.exp(x) + 1, x > 0), X) == 1
    assert stages(softmax, X) == stages(layer_norm, X) == 2


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("function", [softmax, layer_norm])
def test_rewritten_normalisations_keep_numpys_special_values(native, function):
    inf, nan = np.inf, np.nan
    rows = [[1, 2, 4], [-inf, 0, 1], [-inf] * 3, [inf, 1, 2], [inf] * 3, [1, nan, 2], [900, 900, 0]]
    for machine in native, HOST, Lazy():
        check(machine, function, np.array(rows, "f4"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: np.exp(x - x.max(1)).sum(1),
        lambda x, y: np.exp(x - x.max(0, keepdims=True)).sum(1),
        lambda x, y: np.exp(x - y.max(1, keepdims=True)).sum(1),
        lambda x, y: np.exp(x - x.min(1, keepdims=True)).sum(1),
        lambda x, y: np.exp(x - x.max(1, keepdims=True, initial=3)).sum(1),
        lambda x, y: np.exp(x - x.max(1, keepdims=True)).sum(1, where=y > 1),
        lambda x, y: ((x - x.mean(1, keepdims=True)) * y).mean(1),
        lambda x, y: ((x - x.mean(1, keepdims=True, where=y > 0.9)) ** 2).mean(1),
    ],
)
def test_lookalikes_are_not_rewritten(function):
    check(HOST, function, X[:, :5], Y[:, :5])


def test_new_numbers_and_shapes_compile_nothing(emulator, monkeypatch):
    fused = ca.fuse(lambda x, scale, n: ((x * scale + n) / x.shape[1]).sum(1) if scale else x)

    def program(shape, scale, n):
        (launch,) = launches_of(monkeypatch, lambda: fused(unbacked(shape), scale, n))
        return launch.program.source

    assert program((300, 512), 0.5, 3) == program((320, 520), 1.25, 7)


def test_explain_shows_launches_and_bytes(emulator):
    x = unbacked((1000, 128))
    assert "1,028,000 bytes" in ca.explain(ca.fuse(cosine), x, x[:]).strategy


def test_dask_stays_lazy_and_is_explained():
    da = pytest.importorskip("dask.array")

    def fail(block):
        raise AssertionError("it was computed")

    x = da.ones((6, 8), chunks=4).map_blocks(fail, meta=np.empty((0, 0)))
    for function in softmax, lambda x: np.nanargmax(x, 0), lambda x: x.cumsum(0) + 1, abs:
        assert isinstance(ca.fuse(function)(x), da.Array)
        assert "4 Dask chunks" in ca.explain(ca.fuse(function), x).call
    first, second = (ca.fuse(lambda x, s: x * s)(da.ones(3), s) for s in (2.0, 3.0))
    assert (second - first).sum().compute() == 3


def test_threads_share_a_function():
    fused = ca.fuse(lambda x, scale, n: (x * scale).sum(0) + n)

    def work(i):
        x = np.ones((i % 7 + 1, 2))
        return fused(x, float(i), i % 5)[0] == len(x) * i + i % 5

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(200)))
