"""Hostile neighbours in a statement: none may see a temporary, or change what it stands for."""

import concurrent.futures
import gc
import sys
import traceback
import weakref
from unittest import mock

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements import roles, sites
from tests.gpu_memory import peak_bytes
from tests.stock_bench import assert_same, fuses, values

pytestmark = fuses

SHAPE = (9, 12)
HELPERS = '''
def seen(value):
    assert type(value) is cp.ndarray, type(value)
    return value

def poke(array):
    array[...] = 7
    return 2

class Foreign:
    __array_ufunc__ = None
    def __add__(self, other): return seen(other)
    __radd__ = __call__ = __getitem__ = __iadd__ = __add__
    def __setitem__(self, key, value): seen(value)

class Wrapper:
    """Compiled code calls the operator of the array, from the user's own instruction."""
    def __init__(self, array): type(self).__mul__ = array.__mul__

class Poking:
    def __init__(self, array): self.array = array
    w = property(lambda self: poke(self.array))
    def __getattr__(self, name): return poke(self.array)
    def __getitem__(self, key): return poke(self.array)
    def __index__(self): return poke(self.array)
    def __float__(self): return float(poke(self.array))

class Watching:
    w = 2
    def __init__(self, array): self.array = array
    def __getattribute__(self, name): return poke(object.__getattribute__(self, "array"))

class Late:
    pass

class Sub(cp.ndarray):
    def __radd__(self, other): return seen(other)

class Table(dict):
    def __missing__(self, key): return poke(self["array"])
'''


def check(bench, lines, **options):
    names = {"cp": bench.cupy}
    exec("import math, types\n" + HELPERS, names)
    given = {name: values(SHAPE, "f4", seed) for seed, name in enumerate("xyz")}
    return bench.check(lines, **given, **names, **options)


@pytest.mark.parametrize(
    "lines",
    [
        # Something writes to an operand before the consumer runs.
        "r = (x + y) * poke(x)",
        "h = Poking(x)\nr = (x + y) * h.w",
        "h = Poking(x)\nr = (x + y) * h.missing",
        "h = Poking(x)\nr = (x + y) * h[0]",
        "h = Poking(x)\nr = (x + y) * z[h:3]",
        "h = slice(Poking(x), 3)\nr = (x + y) * z[h]",
        "h = Poking(x)\nr = (x + y) * math.sqrt(h)",
        "h, items = Poking(x), [1, 2, 3]\nr = (x + y) * items[h]",
        "h = Watching(x)\nr = (x + y) * h.w",
        "h = Table(array=x)\nr = (x + y) * h['w']",
        "h = types.ModuleType('h')\nh.__getattr__ = lambda name: poke(x)\nr = (x + y) * h.w",
        "r = (x + y) * cp.add(z, z, x)",
        "r = (x + y) * np.add(z, z, out=x)",
        "r = (x + y) * z.clip(0, 1, x)",
        "r = (x + y) * cp.clip(z, 0, 1, out=x)",
        "r = (x + y) * (x.fill(3) or 2)",
        "r = (x + y) * x.__imul__(2)",
        "r = (x + y) * [poke(x) for _ in range(1)][0]",
        pytest.param(f"r = (x + y) * 2 if 0x{'f' * 4000} > x.ndim else None", id="a huge int"),
        "r = (x.astype('f8', 'F')[:, :1] * 2).astype('f8', 'F', copy=False)",
        # Somebody else is the consumer.
        "r = seen(x + y)",
        "r = seen(value=x * y + z)",
        "h = Foreign()\nr = x * y + h",
        "h = Foreign()\nr = h + x * y",
        "h = Foreign()\nr = h(x * y), h[x * y]",
        "h = Foreign()\nh[0] = x * y\nh += x * y",
        "h = z.view(type=Sub)\nr = seen(x * y + h)",
        "h = Wrapper(x)\nr = seen(h * 2.0 + 1)",
        "h = np.empty(1, object)\nh[0] = x\nr = seen((h * 2.0 + 1)[0])",
        "h = {}\nh[0] = x * y\nr = seen(h[0])",
        "h = Late()\nh.w = x * y\nr = seen(h.w)",
        "r = (t := x * y) + z\nseen(t)",
        "r = t = x * y + z\nseen(t)",
        "r = seen((x * y).T), seen((x * y)[0]), (x * y).data.ptr > 0, len(x * y)",
        "r = seen((x * y).astype.__self__)",
        "r = (x * y if x.ndim else y * z) + z",
        "r = x[0, 0] < x[0, 1] * 2 < z[0, 0] + 99",
        "r = seen(*(x * y,))",
        "def g(): yield x * y + (yield)\nh = g()\nnext(h)\npoke(x)\nr = h.send(2)",
        # A site's names change between its runs, also after it has a guard.
        "for h in [z] * 9 + [Foreign(), 2, z]: r = x * y + h",
        "for f in [cp.floor] * 9 + [seen]: r = f(x * y)",
        "h = Late()\nh.w = 2\nfor n in range(10):\n"
        "    if n == 9: Late.w = property(lambda self: poke(x))\n    r = (x + y) * h.w\ndel Late.w",
        "h = [2]\nfor n in range(10):\n    h = Poking(x) if n == 9 else h\n    r = (x + y) * h[0]",
    ],
)
def test_neighbours(bench, lines):
    assert check(bench, lines) is None


def test_a_method_that_was_replaced_after_ours_sees_no_temporary(bench):
    x, seen = bench.to_device(values(SHAPE)), []
    with ca.overrides(), pytest.MonkeyPatch.context() as patch:
        for turn in range(10):
            if turn == 9:
                patch.setattr(bench.cupy.ndarray, "__add__", lambda a, b: seen.extend([a, b]))
            x * 2 + x * 3
    assert list(map(type, seen)) == [bench.cupy.ndarray] * 2


@pytest.mark.parametrize(
    "lines",
    [
        "x[...] = y * 2 + z[:, 1:]",
        "x[...] = (y + z[:, 1:]) * z[99]",
        "x[...] = (y * 2) * z[99]",
        "x[1:] = y * 2",
        "x[...] = y * 2 + missing",
        "x += (y * 2 & z) * (1 / 0)",
        "x += (y.astype('u1') + 300) * z[99]",
        "r = (y * 2).sum(axis=5)",
        "r = (y * 2).astype('nothing')",
        "r = (y > 0) - (z > 0)",
        "h = (x > 0)\nh += y * 2",
    ],
)
def test_the_first_error_is_stocks_and_the_target_is_untouched(bench, lines):
    if bench.is_emulated and ".sum(" in lines:
        pytest.skip("the emulator has no stock reductions")
    assert check(bench, lines) is not None


def test_an_error_points_to_the_statement(bench):
    x = bench.to_device(values(SHAPE))
    with ca.overrides(), pytest.raises(ValueError, match="broadcast") as caught:
        x[1:] += x * 2 + 1
    assert "x * 2 + 1" in traceback.extract_tb(caught.value.__traceback__)[0].line


def test_an_alias_with_another_owner_overlaps_too(bench):
    host, cupy = values(5000), bench.cupy
    x = bench.to_device(host)
    memory = cupy.cuda.UnownedMemory(x.data.ptr, x.nbytes, x, x.data.device_id)
    alias = cupy.ndarray(x.shape, x.dtype, cupy.cuda.MemoryPointer(memory, 0))
    with ca.overrides():
        x[...] = alias[::-1] * 2
    assert_same(bench.to_host(x), host[::-1] * 2)


def test_a_frame_keeps_no_array_alive(bench):
    def program():
        x, y = (bench.to_device(values(SHAPE)) for _ in range(2))
        for _ in range(9):
            x * y + x * 2
        watched = weakref.ref(x)
        del x
        return watched()

    gc.disable()
    try:
        with ca.overrides():
            assert program() is None
    finally:
        gc.enable()
    assert bench.launches == 9


def test_a_guard_keeps_no_class_alive(bench):
    def program():
        x = bench.to_device(values(SHAPE))
        holder = type("Holder", (), {"w": x})()
        for _ in range(9):
            x * holder.w + 1
        return weakref.ref(x)

    with ca.overrides():
        watched = program()
    gc.collect()
    assert (watched(), bench.launches) == (None, 9)


def test_a_debugger_finds_nothing_pending(bench):
    host = values(SHAPE)
    x = bench.to_device(host)

    def program():
        return (
            (x + x)
            * x.ndim
        )  # fmt: skip

    def trace(frame, event, _):
        if frame.f_code is not program.__code__:
            return None
        if frame.f_lineno == frame.f_code.co_firstlineno + 3:
            x.fill(7)
        return trace

    with ca.overrides():
        before = sys.gettrace()
        sys.settrace(trace)
        try:
            found = program()
        finally:
            sys.settrace(before)
    assert_same([bench.to_host(found), bench.to_host(x)], [4 * host, np.full_like(host, 7)])


def test_a_median_that_may_overwrite_its_input(bench):
    def median(a, overwrite_input):
        a.fill(7)
        return a[0]

    roles.assign(median, roles.Role())
    assert check(bench, "r = (x + y) - median(x, overwrite_input=True)", median=median) is None


def test_a_driver_that_fails_once_does_not_change_what_is_fused(bench, monkeypatch):
    x = bench.to_device(values(SHAPE))
    with ca.overrides():
        with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="busy"):  # noqa: PT012
            patch.setattr(gpu(), "kernel", mock.Mock(side_effect=RuntimeError("busy")))
            (x * x + x).sum(1)
        (x * x + x).sum(1)
    assert bench.launches == 1


def test_a_code_objects_sites_go_with_it(bench):
    names = {"x": bench.to_device(values(SHAPE))}
    with ca.overrides():
        for _ in range(2):
            gc.collect()
            before = len(sites._sites)
            for n in range(20):
                exec(f"for _ in range(9): r = x * {n} + 1", names)
    gc.collect()
    assert len(sites._sites) <= before


def test_threads_share_a_site_but_no_temporary(bench):
    def work(seed):
        host = values(SHAPE, seed=seed)
        x = bench.to_device(host)
        for _ in range(20):
            assert_same(bench.to_host((x + seed) * x - 1), (host + seed) * host - 1)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ca.overrides(), concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["wait", "background"])
def test_a_statement_in_a_stream_and_in_a_graph(monkeypatch, mode):
    import cupy

    monkeypatch.setenv("CUPYX_COMPILE", mode)
    host = values(2**22)
    x, y = cupy.array(host), cupy.zeros(2**22, "f4")
    stream = cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with ca.overrides(), stream:
        stream.begin_capture()
        for _ in range(100):
            y += x * 0.25 - 0.75
        graph = stream.end_capture()
        graph.launch()
        stream.synchronize()
    assert_same(y.get(), 100 * (host * 0.25 - 0.75))


@pytest.mark.gpu
@pytest.mark.parametrize("is_ready", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        "((x + y) * (x - y)) + x[index]",
        "x[index] * 2 + y[index] * 3 + x[index] * 4 + y[index] * 5",
        "((x[index] * 2 + 1) * 3 - 1) * 5",
        "(x[index] > 0) & (y[index] > 0) & (x[index] < 1)",
    ],
)
def test_peak_memory_is_at_most_stocks(monkeypatch, line, is_ready):
    import cupy

    monkeypatch.setenv("CUPYX_COMPILE", "wait" if is_ready else "background")
    if not is_ready:
        monkeypatch.setattr("cupyx_accel._runtime.background.Job.obstacle", lambda *_: "not yet")
    names = {"x": cupy.ones(2**20), "y": cupy.ones(2**20), "index": cupy.arange(2**20)}

    stock = peak_bytes(lambda: eval(line, names))
    with ca.overrides():
        assert peak_bytes(lambda: eval(line, names)) <= stock
