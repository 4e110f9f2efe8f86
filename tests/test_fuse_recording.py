"""A fused function returns what the plain one returns, and leaves its arguments as that does."""

import collections
import copy
import ctypes
import dataclasses
import gc
import inspect
import itertools
import json
import math
import os
import re
import types
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._fuse import values
from tests.formulas import HOST, assert_like
from tests.unbacked import launches_of, unbacked

X, Y = np.random.default_rng(0).uniform(0.5, 2, (2, 6, 6)).astype("f4")


def placed(machine, value):
    if isinstance(value, np.ndarray):
        return machine.array(value)
    if isinstance(value, dict):
        return {key: placed(machine, each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(placed(machine, each) for each in value)
    if isinstance(value, types.SimpleNamespace):
        return types.SimpleNamespace(**placed(machine, vars(value)))
    return value


def assert_same(machine, got, wanted):
    assert type(got).__name__ != "StandIn"
    if isinstance(wanted, types.SimpleNamespace):
        got, wanted = vars(got), vars(wanted)
    if isinstance(wanted, dict):
        assert list(got) == list(wanted)
        got, wanted = list(got.values()), list(wanted.values())
    if isinstance(wanted, list | tuple):
        assert type(got) is type(wanted)
        for pair in zip(got, wanted, strict=True):
            assert_same(machine, *pair)
    elif isinstance(wanted, np.ndarray | np.generic):
        assert type(got) is type(wanted) or not machine.is_host
        assert_like(machine.get(got), wanted, (2e-5, 2e-5))
    else:
        assert type(got) is type(wanted)
        assert got == (pytest.approx(wanted) if isinstance(wanted, float) else wanted)


def check(machine, function, *args):
    """Twice, since the second call takes every step from the memo."""
    fused, theirs, ours = ca.fuse(function), placed(HOST, args), placed(machine, args)
    for _ in range(2):
        assert_same(machine, machine.call(fused, *ours), function(*theirs))
        assert_same(machine, ours, theirs)


def heat(u, rate=0.1):
    u[1:-1, 1:-1] += rate * (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    )


def bodies(position, velocity, dt=0.01):
    apart = position[None] - position[:, None]
    pull = ((apart * apart).sum(-1) + 1) ** -1.5
    velocity += dt * (apart * pull[..., None]).sum(1)
    position += dt * velocity
    return velocity[:, 0].max()


def adam(p, g, m, v, step=3):
    m[...] = 0.9 * m + 0.1 * g
    v[...] = 0.999 * v + 0.001 * g * g
    p -= 0.01 * (m / (1 - 0.9**step)) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)


def before_and_after_a_write(x, y):
    before, row, whole = x * 2, x[0] + 1, x[:, None] * y
    x += y
    return before, row, whole, x * 2


def overlapping_stores(x, y):
    x[1:] = x[:-1]
    y += y.T
    x[:, ::-1] -= x * 2
    y[0] = 5
    y[y > 3] = 0


def a_stored_value_lives_on(x, y):
    new = x * y
    x[...] = new
    x *= 2
    return new


def views_of_what_is_pending(x, y):
    t = x - y[0]
    part, column = t[1:].T[::2], t[:, 0]
    early = part + 1
    column *= 3
    return t, part, early, np.roll(x * y, (1, -2), (0, 1))


def an_array_from_outside(x, layer):
    t, u = x + layer.w, x * layer.row
    layer.w += 1
    layer.row[...] = 0
    layer.kept = t * 2
    return t, u, np.sum(x, 1, where=layer.w > 2)


def containers(state, pair, log):
    state["p"] = state["p"] - pair[0] * 0.5
    state["m"][0] += pair[1]
    state["m"], state["count"] = state.pop("m"), state["count"] + 1
    log.append((state["p"].max(), "step"))
    return {"state": state, "both": [pair[0] * 2, pair]}


WRITES = {
    "heat": (heat, X),
    "bodies": (bodies, X[:, :3], Y[:, :3]),
    "adam": (adam, X, Y, X * Y, X + Y),
    "before and after": (before_and_after_a_write, X, Y),
    "overlap": (overlapping_stores, X, Y),
    "stored value": (a_stored_value_lives_on, X, Y),
    "views": (views_of_what_is_pending, X, Y),
    "containers": (containers, {"p": X, "m": [Y], "count": 0}, (X, Y), []),
    "out without axes": (lambda x, out: np.add(x.sum(), 1, out=out), X, np.zeros((), "f4")),
    "out of a reduction": (lambda x, y: (x * y).sum(0, out=x[1]) + x, X, Y),
}


@pytest.mark.parametrize("name", WRITES)
def test_stores_and_views(native, name):
    for machine in native, HOST:
        check(machine, *WRITES[name])


def newton(x, y):
    rounds = 0
    while abs(x * x - y).max() > 1e-3:
        x, rounds = x - (x * x - y) / (2 * x), rounds + 1
    return x, rounds


def unseen_writes(x, y):
    t = x + 1
    real = np.asarray(x)
    u = x + 2
    real *= 2
    v = y * 3
    y.sort(0)
    w = y * 4
    np.copyto(y, t)
    windows = np.lib.stride_tricks.sliding_window_view(y, 2, 0)
    z = windows + 1
    y.flat[3] = 9
    return t, u, v, w, z, x + 3


def memory_order(x, y):
    z, w = np.zeros_like(x), x.T * 2
    z[...] = y.T
    z.reshape(-1)[1] = 99
    w += y
    c = x + 0j
    c.real, c.imag = y, x
    c.imag *= 2
    return z, w.flags.f_contiguous, c


def scalars(x, y):
    total = np.zeros_like(x.sum())
    total[...] = 1
    return np.arange(x.max() + 1), total, json.dumps(y.astype("f8").min())


def many_arrays(*arrays):
    return sum(a * i for i, a in enumerate(arrays)), [a + 1 for a in arrays]


def long_loop(x, y):
    for i in range(400):
        x = np.sin(x) + y * (i % 7) / 9
    return x


BREAKS = {
    "branch": newton,
    "product": lambda x, y: np.tanh((x + 1) @ y.T / 9) * x + Y @ (x * 2),
    "sort": lambda x, y: np.sort(x - y, 0)[1:] * 2 + np.argsort(x, 0)[1:],
    "FFT": lambda x, y: abs(np.fft.rfft(x * y)) ** 2,
    "to Python": lambda x, y: (x / float(x.max()), f"{y.min():.2f}", (x > 1).sum().item(), 1 in y),
    "loop over rows": lambda x, y: [row.sum() for row in x * y],
    "indices": lambda x, y: ((x + y)[[0, 2]], x[y > 1] * 2, x[y.argmax(0)[0]]),
    "joins": lambda x, y: np.concatenate([x * 2, y]).reshape(-1)[::5] + 1,
    "ours": lambda x, y: (ca.median(x * y, 0) - x, ca.move_sum(x + 1, 1), ca.top_k(-y, 2)[0]),
    "options": lambda x, y: (np.add(x, 1, out=y * 2, where=x > 1), np.add.outer(x[0], y[1])),
    "complex": lambda x, y: np.arcsin(x * 1j) + (x + 1j * y).imag,
    "copies": lambda x, y: (copy.deepcopy(x + 1), x.T.copy().flags.c_contiguous, len(x.tolist())),
    "writes": unseen_writes,
    "long loop": long_loop,
    "memory order": memory_order,
    "scalars": scalars,
    "outside": lambda x, y: an_array_from_outside(x, types.SimpleNamespace(w=Y + 1, row=X[0] + 1)),
}


@pytest.mark.parametrize("name", BREAKS)
def test_what_cannot_be_fused_is_computed_there_and_then(name):
    check(HOST, BREAKS[name], X, Y)


@pytest.mark.gpu
@pytest.mark.parametrize("is_installed", [False, True])
def test_breaks_with_cupys_own_kernels(is_installed):
    import cupy
    import cupyx.scipy.ndimage

    double = cupy.ElementwiseKernel("T a", "T b", "b = 2 * a", "double_it")
    raw = cupy.RawKernel('extern "C" __global__ void clear(float* a) { a[0] = 0; }', "clear")
    held = cupy.asarray(Y)

    def function(x, y):
        t = x + 1
        raw((1,), (1,), (x.data.ptr,))
        u = y * 2
        double(t, y)
        into = cupy.zeros_like(held)
        into[1:] = u[1:] + 1
        into += t
        return (
            t, u, into, x + y, held @ t, t @ held, (held * t).sum(0), cupy.sort(t - u, 0) * 2,
            abs(cupy.fft.fft(t * 2)), cupy.linalg.inv(t @ t.T + cupy.eye(6, dtype="f4")),
            cupy.concatenate([t, u * 2]), cupyx.scipy.ndimage.uniform_filter(t * u), t[u > 2],
            cupy.roll(t * 2, 1, 0), cupy.maximum(t, held), t.cumsum(0) + 1, cupy.median(u * 3),
            x * float(t.max()) * isinstance(t, cupy.ndarray), cupy.asarray((t * 2).get()),
            cupy.get_array_module(t).where(t > 2, t, held), cupy.dot(u + 1, t), cupy.add.reduce(t),
            cupy.einsum("ij,ij->i", t, u), cupy.linalg.norm(t - u, 2), cupy.unique(t > 2),
            cupy.matmul(held, t), np.matmul(held, u), held > t, held[u > 2],
            held.take((t > 2).argmax(0)), cupy.array(t + 1),
        )  # fmt: skip

    wanted = function(cupy.asarray(X), cupy.asarray(Y))
    with ca.overrides() if is_installed else ca.accelerators("native"):
        got = ca.fuse(function)(cupy.asarray(X), cupy.asarray(Y))
    for place, (own, theirs) in enumerate(zip(got, wanted, strict=True)):
        assert type(own) is cupy.ndarray
        assert_like(own.get(), theirs.get(), (1e-4, 1e-4), f"result {place}")


@pytest.mark.gpu
def test_nothing_contracts_across_operations():
    import cupy

    x, y = cupy.full((2, 4), 88.9, "f4")
    assert cupy.isnan(ca.fuse(lambda x, y: np.exp(x) - np.exp(y))(x, y)).all()


def test_an_array_from_outside_is_read_when_the_plain_function_reads_it(emulator):
    def function(x, layer):
        t, u = x + layer.w, x * layer.row
        for view in views:
            view[...] = 0
        return t, u

    layer = types.SimpleNamespace(w=emulator.to_device(Y), row=emulator.to_device(Y[0]))
    views = list(map(emulator.host_view, (layer.w, layer.row)))
    t, u = map(emulator.to_host, ca.fuse(function)(emulator.to_device(X), layer))
    assert_same(HOST, (t, u), (X + Y, X * Y[0]))


class Model:
    def __init__(self):
        self.layers = [{"w": X.copy()}]

    def bump(self):
        self.layers[0]["w"] += 1

    @ca.fuse
    def step(self, x):
        t = x * 2
        self.bump()
        self.last = [t + 1]
        return t


STATE = X.copy()


def bump_state():
    STATE[0] += 1


def test_an_argument_that_is_written_to_under_another_name():
    model, held = Model(), X.copy()
    assert_like(model.step(model.layers[0]["w"][:3]), X[:3] * 2)
    assert_like(ca.fuse(lambda x: (x * 2, held.fill(0))[0])(held), X * 2)
    before = STATE.copy()
    assert_like(ca.fuse(lambda x: (x * 2, bump_state())[0])(STATE), before * 2)


class Described:
    def __init__(self, interface):
        self._interface = interface

    @property
    def __array_interface__(self):
        return self._interface


def writers_through_pointers(x):
    """Each clears `x`, and holds nothing that leads to it."""
    address, size, memset = x.ctypes.data, x.nbytes, ctypes.memset
    buffer, described = (
        (ctypes.c_char * size).from_address(address),
        Described(x.__array_interface__),
    )

    namespace = types.SimpleNamespace(__array_interface__=x.__array_interface__)

    def importing():
        import ctypes as imported

        imported.memset(address, 0, size)

    return {
        "module": lambda: ctypes.memset(address, 0, size),
        "function": lambda: memset(address, 0, size),
        "import": importing,
        "buffer": lambda: np.frombuffer(buffer, "u1").fill(0),
        "attribute": lambda: np.asarray(namespace).fill(0),
        "interface": lambda: np.asarray(described).fill(0),
    }


@pytest.mark.parametrize("name", writers_through_pointers(X))
def test_a_write_through_a_pointer_from_before_the_call(name):
    clear = writers_through_pointers(x := X.copy())[name]

    def function(x):
        before = x[1:] * 2
        clear()
        return before + x[1:]

    np.testing.assert_array_equal(ca.fuse(function)(x), X[1:] * 2)
    assert not x.any()


def test_a_class_that_cannot_be_hashed_may_be_within_reach():
    unhashable = type("Meta", (type,), {"__hash__": None})("Unhashable", (), {})
    np.testing.assert_array_equal(ca.fuse(lambda x: x * 2 if unhashable else None)(X), X * 2)


def test_a_write_through_an_address_that_is_an_argument(emulator):
    def function(x, address):
        before = x * 2
        ctypes.memset(address, 0, 4)
        return before

    for _ in range(2):  # the second call finds the module already known
        x = emulator.to_device(X)
        assert_like(emulator.to_host(ca.fuse(function)(x, x.data.ptr)), X * 2)


def test_which_code_may_keep_a_pointer(emulator):
    cupy, x = emulator.cupy, emulator.to_device(X)
    pointer, kernel = x.data, cupy.RawKernel("", "kernel")
    own = cupy.ElementwiseKernel("T a", "T b", "b = a", "same")
    compiled, generator = pytest.importorskip("yaml._yaml").get_version, np.random.default_rng()

    def is_guarded(mention):
        function = ca.fuse(lambda x: x * 2 if mention else None)
        return "may keep a pointer" in ca.explain(function, x).strategy

    unsafe = [
        lambda: pointer, lambda: kernel, lambda: own, lambda: compiled, lambda: np.ctypeslib,
        lambda: cupy.cuda.runtime.memset, lambda: cupy.cuda.UnownedMemory, lambda: cupy.RawModule,
        lambda: cupy.cuda.Graph, lambda: ca.ReductionKernel,
    ]  # fmt: skip
    safe = [
        lambda: (cupy.cuda.Stream, cupy.cuda.Device, cupy.cuda.get_current_stream),
        lambda: (cupy.exp, cupy.ndarray, cupy.asarray, cupy.fft.fft, cupy.random.normal, ca.sum),
        lambda: (math.sqrt, os.path.join, json.dumps, np.random.normal, generator.normal, print),
    ]
    assert [*map(is_guarded, unsafe + safe)] == [True] * len(unsafe) + [False] * len(safe)


def test_an_argument_whose_alias_gets_no_stand_in():
    def function(records, p):
        before = p * 1
        records["p"] += 1
        return before

    records = np.zeros(4, [("p", "f8"), ("v", "f8")])
    assert ca.fuse(function)(records, records["p"]).tolist() == [0] * 4
    masked = np.ma.array(np.zeros(4))
    assert ca.fuse(lambda m, x: (x * 1, m.fill(1))[0])(masked, masked.data.view(np.ndarray))[0] == 0


def test_an_argument_that_a_special_method_writes_to():
    class Clock:
        def __iadd__(self, step):
            bump_state()

    def function(clock, x):
        before = x * 1
        clock += 1
        return before

    wanted = STATE.copy()
    assert_like(ca.fuse(function)(Clock(), STATE), wanted)


def test_a_method_fuses_the_attributes_that_it_gets_as_arguments():
    class Optimiser:
        def __init__(self):
            self.p, self.rate = X.copy(), 0.5
            self.losses = [(step, np.zeros(())) for step in range(10_000)]

        @ca.fuse
        def step(self, p):
            self.losses.append(type(p).__name__)
            p -= self.rate * p

    optimiser = Optimiser()
    optimiser.step(optimiser.p)
    assert optimiser.losses[-1] == "StandIn"


@dataclasses.dataclass(slots=True)
class Slotted:
    total: object


def test_no_stand_in_is_left_behind():
    model, kept, queue = Model(), None, collections.deque()
    model.step(Y)

    def function(x):
        nonlocal kept
        kept = x + 1
        queue.append(x + 2)
        Model.shared = x + 4, x
        return Slotted((x + 3,)), (x + i for i in range(2)), iter((x + 2,))

    slotted, later, hidden = ca.fuse(function)(X)
    found = [model.last, kept, queue[0], slotted.total, vars(Model)["shared"]]
    del Model.shared
    assert_same(HOST, found, [[Y * 2 + 1], X + 1, X + 2, (X + 3,), (X + 4, X)])
    proxy = next(hidden)
    # Where one cannot be replaced, it goes on acting as its array.
    assert_same(HOST, [proxy * 1, *later], [X + 2, X + 0, X + 1])
    assert_same(HOST, [doubled(proxy), ca.sum(proxy, 0)], [(X + 2) * 2, (X + 2).sum(0)])


@ca.fuse
def doubled(x):
    return x * 2


def test_an_error_leaves_what_was_done_before_it():
    def function(state):
        state["p"] = state["p"] * 2
        raise KeyError

    state = {"p": X}
    with pytest.raises(KeyError):
        ca.fuse(function)(state)
    assert_same(HOST, state, {"p": X * 2})


def test_the_function_runs_at_every_call(monkeypatch):
    counter, draws = itertools.count(), np.random.default_rng(0)
    line = np.polynomial.Polynomial([0.0, 1.0])
    fused = ca.fuse(lambda x: x + next(counter) + draws.normal() + line(2.0) + len(os.environ["A"]))
    for call, draw in enumerate(np.random.default_rng(0).normal(size=3).tolist()):
        monkeypatch.setenv("A", "a" * call)
        line.coef[0] = call
        assert_like(fused(X), X + call + draw + np.float64(2 + call) + call, (1e-6, 1e-6))


def test_python_sees_numbers_and_arrays_for_what_they_are():
    def function(x, p):
        match p, x.sum():
            case float(), np.floating():
                is_float = True
            case _:
                is_float = False
        return (
            is_float,
            p is np.inf,
            isinstance(x * 2, np.ndarray),
            math.sqrt(x.size),
            hasattr(x, "dims"),
        )

    for p in np.inf, 1.5, 2:
        check(HOST, function, X, p)


def test_arrays_of_other_libraries_keep_their_meaning():
    series = pytest.importorskip("pandas").Series([1.0, 2.0], index=["a", "b"])
    assert ca.fuse(lambda a, b: a - b)(series, series[::-1]).tolist() == [0, 0]
    assert list(ca.fuse(lambda x, s: x * 2 + s)(X[0, :2], series).index) == ["a", "b"]
    assert ca.fuse(lambda x: type(series)({"mean": x.mean()}))(X).dtype == X.dtype
    masked = np.ma.masked_greater(X, 1)
    assert ca.fuse(lambda x, m: (x + m).max())(X, masked) == (X + masked).max()


def test_nothing_is_kept_alive():
    model, x = Model(), X.copy()
    model.step(x)
    gc.disable()
    try:
        state = ca.fuse(lambda d: {key: [each[0] * 2] for key, each in d.items()})({"x": [x]})
        references = weakref.ref(model), weakref.ref(x), weakref.ref(state["x"][0])
        del model, x, state
        assert [each() for each in references] == [None] * 3
    finally:
        gc.enable()


def test_a_long_loop_keeps_few_arrays_and_finds_its_steps_again():
    def function(x):
        made = []
        for _ in range(50):
            x = np.sort(x * 0.5 + 1)
            made.append(weakref.ref(np.asarray(x + 1)))
        return sum(each() is not None for each in made)

    before = len(values.memo)
    assert ca.fuse(function)(X) <= 2
    assert len(values.memo) - before < 30


def test_more_than_a_launch_takes_is_split(emulator, monkeypatch):
    arrays = [X + i for i in range(130)]
    check(HOST, many_arrays, *arrays)
    launches = launches_of(monkeypatch, lambda: ca.fuse(many_arrays)(*map(unbacked, [(8,)] * 130)))
    assert 3 <= len(launches) <= 12


@pytest.mark.parametrize(
    ("function", "arrays", "most"), [(heat, 1, 2), (adam, 4, 3), (bodies, 2, 7)]
)
def test_the_code_that_people_write_takes_few_launches(emulator, function, arrays, most):
    given = [emulator.to_device(X[:, :3]) for _ in range(arrays)]
    ca.fuse(function)(*given)
    assert emulator.launches <= most


def test_numbers_are_arguments_whether_or_not_they_are_equal(emulator, monkeypatch):
    fused, x = ca.fuse(lambda x, a, b, n: x * a + b * n - n), unbacked((100,))
    calls = [(1.0, 1.0, 1), (0.0, 2.5, 300), (math.inf, -1.0, -(2**40))]
    programs = {launches_of(monkeypatch, lambda: fused(x, *each))[0].program for each in calls}  # noqa: B023
    assert len(programs) == 1


def test_explain_shows_each_break_and_changes_no_argument():
    def function(x, y):
        x += 1
        t = np.sort(x * y)
        return t / t.max(0).item(0)

    x, (_, first) = X.copy(), inspect.getsourcelines(function)
    strategy = ca.explain(ca.fuse(function), x, Y).strategy
    assert re.findall(r"a break for (\w+), in (.*), line (\d+)", strategy) == [
        ("sort", __file__, str(first + 2)),
        ("item", __file__, str(first + 3)),
    ]
    assert_same(HOST, x, X)
    arguments = {"p": X, "m": [Y], "count": 0}, (X, Y), []
    ca.explain(ca.fuse(containers), *(given := placed(HOST, arguments)))
    assert_same(HOST, given, arguments)


def new_shape(x):
    x.shape = (-1,)


def shuffled(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.random.default_rng(0).shuffle(x)


def in_another_thread(x):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: x + 1).result()


@pytest.mark.parametrize(
    "function", [new_shape, shuffled, in_another_thread, lambda x: memoryview(x)]
)
def test_what_needs_the_real_array_raises_with_the_users_line(function):
    lines, first = inspect.getsourcelines(function)
    with pytest.raises(TypeError, match="fuse cannot follow") as caught:
        ca.fuse(function)(X.copy())
    numbers = "|".join(str(first + i) for i in range(len(lines)))
    assert re.search(rf"{re.escape(__file__)}, line ({numbers})\n", str(caught.value))


def test_an_overridden_product_defers_to_a_stand_in(bench):
    x = bench.to_device(np.arange(5, dtype="f4"))
    with ca.overrides():
        assert bench.to_host(ca.fuse(lambda t: x @ (t + 1))(x.copy())) == 40


@pytest.mark.parametrize("part", [..., (0, ...)])
def test_an_argument_in_the_middle_of_a_long_list_is_found(part):
    a = np.ones(3)
    numbers = [0.0] * 50 + [a[part]] + [0.0] * 50

    def function(x):
        doubled = x * 2
        numbers[50][...] = 7
        return doubled

    assert ca.fuse(function)(a).tolist() == [2, 2, 2]
