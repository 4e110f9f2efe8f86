"""Users' own reduction kernels: against NumPy on the emulator, and against stock CuPy on a GPU."""

import copy
import pickle
import types

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._backends import user_kernels
from cupyx_accel._dispatch import plans
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._runtime import compiler
from tests.commands import ROOT, python
from tests.reports import table_of
from tests.unbacked import unbacked

cupy = pytest.importorskip("cupy")
Stock = cupy.ReductionKernel

SQUARED_ERROR = ("T x, T y", "T z", "(x - y) * (x - y)", "a + b", "z = a", "0", "squared_error")
SUM = {
    "in_params": "T x",
    "out_params": "T z",
    "map_expr": "x",
    "reduce_expr": "a + b",
    "post_map_expr": "z = a",
    "identity": "0",
}
# Its names and macros are those of our own source.
CLASHING = {
    "in_params": "T state, T item, T inputs",
    "out_params": "T arguments",
    "map_expr": "[=] { return Tuple{state * item}.get; }() + accel() + kThreads",
    "reduce_expr": "a + b",
    "post_map_expr": "arguments = a * inputs",
    "identity": "T(0)",
    "preamble": """
        struct Tuple { T get; };
        struct Formula {}; struct Kernel {}; struct Arguments {}; struct Index {};
        __device__ T accel() { return 1; }
        #define kThreads 2
        #define head (
        #define State )
        // ends in a comment""",
}


def whole(shape, dtype="f4", seed=0):
    """Small whole numbers, whose sums are exact in any order."""
    values = np.random.default_rng(seed).integers(0, 4, (2, *shape))
    return np.array(values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0], dtype)


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.fixture(autouse=True)
def forget_programs():
    """Whether a source compiles depends on the compiler that a test has put in place."""
    user_kernels._joined.cache_clear()


@pytest.fixture
def left_to_cupy(emulator, monkeypatch):
    """Makes the second tracer of `cupy.fuse`, which cannot run here, return a marker."""
    monkeypatch.setattr(cupy._core.new_fusion.Fusion, "__call__", lambda *args: "second tracer")


@pytest.fixture
def nvrtc(emulator, monkeypatch):
    """Kernels are compiled for a real GPU, and cannot run."""

    monkeypatch.setattr(emulator, "build", compiler.compile_program)
    monkeypatch.setattr(emulator, "_load", lambda *given: types.SimpleNamespace(ptr=0))


@pytest.mark.parametrize(
    ("shape", "other", "axis", "keepdims"),
    [
        ((3001, 32), (3001, 32), 0, False),
        ((3001, 32), (32,), [0], True),
        ((5, 3001), (5, 1), -1, False),
        ((40, 7, 9), (40, 7, 9), None, False),
        ((), (), None, True),
    ],
)
def test_shapes_and_broadcasting(native, shape, other, axis, keepdims):
    x, y = whole(shape), whole(other, seed=1)
    got = native.run(ca.ReductionKernel(*SQUARED_ERROR), x, y, axis=axis, keepdims=keepdims)
    axes = tuple(axis) if isinstance(axis, list) else axis
    assert_same(got, np.sum((x - y) ** 2, axes, keepdims=keepdims))


def test_results_are_in_c_order(native):
    x = whole((4, 5, 60))
    view = native.array(x).T
    got = native.call(ca.ReductionKernel(**SUM), view, axis=0)
    assert got.flags.c_contiguous
    assert_same(native.get(got), x.T.sum(0))


def test_scalars_are_cast_at_each_call_and_plan_nothing(native):
    kernel = ca.ReductionKernel(
        "T k, T x, float64 b", "float64 z", "k * x", "a + b", "z = a + b", 0
    )
    x = whole((50, 8), "i4")
    on_device = native.array(x)
    for k, b in [(2.9, 0.5), (-3.0, 7.25), (5.0, 1e300)]:
        got = native.call(kernel, k, on_device, b, axis=0)
        assert_same(native.get(got), int(k) * x.sum(0) + b)
    assert len(plans.runners) == 1
    with pytest.raises(OverflowError):
        kernel(2**40, on_device, 0.0, axis=0)


def test_outputs_decide_placeholders_and_the_first_is_returned(native):
    kernel = ca.ReductionKernel(
        "S x", "T total, int8 odd", "x", "a + b", "total = a, odd = (long long)(total) % 2", "0"
    )
    x = whole((70, 6), "u1")
    total, odd = native.array(np.zeros(12, "i8")), native.array(np.zeros(6, "i1"))
    view = total[::-2]
    assert native.call(kernel, native.array(x), view, odd, axis=0) is view
    assert_same(native.get(total)[::-2], x.sum(0, "i8"))
    assert not native.get(total)[::2].any()
    assert_same(native.get(odd), (x.sum(0) % 2).astype("i1"))


def test_out_as_a_keyword(native):
    x, out = whole((3001, 32)), native.array(np.ones(32, "f4"))
    kernel = ca.ReductionKernel(*SQUARED_ERROR)
    assert native.call(kernel, native.array(x), native.array(2 * x), axis=0, out=out) is out
    assert_same(native.get(out), (x * x).sum(0))


def test_the_map_sees_only_elements_and_the_identity_may_be_assigned(native):
    x = -1 - whole((33, 5), "i4")
    kernel = ca.ReductionKernel("T x", "T z", "12 / x", "max(a, b)", "z = a", "-100")
    assert_same(native.run(kernel, x, axis=0), (12 // x).max(0))
    kernel.identity = "-1"
    assert_same(native.run(kernel, x, axis=0), np.full(5, -1, "i4"))


def test_names_and_macros_do_not_clash_with_ours(native):
    x, y = whole((300, 8)), whole((300, 8), seed=1)
    got = native.run(ca.ReductionKernel(**CLASHING), x, y, 3.0, axis=0)
    assert_same(got, 3 * (x * y + 3).sum(0))


def test_names_beyond_ascii_and_options(native):
    changes = {"in_params": "T größe", "map_expr": "größe * TIMES + ONE"}
    kernel = ca.ReductionKernel(**SUM | changes, options=("-DTIMES=3", "-DONE", "--fmad=false"))
    x = whole((300, 8))
    assert_same(native.run(kernel, x, axis=0), (3 * x + 1).sum(0))


def test_a_kernel_built_for_each_call_is_planned_once(emulator):
    x = emulator.to_device(whole((3001, 32)))
    for _ in range(3):
        ca.ReductionKernel(*SQUARED_ERROR)(x, x, axis=0)
    assert len(plans.runners) == 1


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"in_params": "raw T x", "map_expr": "x[0]"}, "x is raw"),
        ({"in_params": "_non_const T x"}, "writes"),
        ({"map_expr": "x * _J"}, "private name _J"),
        ({"post_map_expr": "z = a / _in_ind.size()"}, "private name _in_ind"),
        ({"map_expr": "f()", "preamble": "int f() { return threadIdx.x; }"}, "threadIdx"),
        ({"identity": None}, "no identity"),
        *(({"identity": each}, "neutral") for each in ("1", "0 + 1", "!0", "f(0)", "0, 1", "~0")),
        *(({"reduce_expr": "a * b", "identity": each}, "neutral") for each in ("0", "-1", "1, 1")),
        *(
            ({"reduce_expr": each}, "order of merging")
            for each in ("a - b", "a + b * b", "b", "a + a", "f(a, b)", "(a + b) / 2", "a ? a : b")
        ),
        ({"reduce_type": "Pair", "preamble": "struct Pair {};"}, "not known to be a number"),
        ({"options": ("--std=c++14",)}, "--std=c++14"),
        ({"in_params": "float64 x", "out_params": "float64 z"}, "does not match"),
        ({"out_params": "U z"}, "stands for no"),
    ],
)
def test_doubtful_source_is_left_to_cupy(emulator, changes, reason):
    explanation = ca.explain(ca.ReductionKernel(**SUM | changes), unbacked((9, 9)))
    assert explanation.accelerator == "default"
    assert reason in explanation.declined["native"]


@pytest.mark.parametrize(
    ("expression", "identity"),
    [
        ("b+a", "0.0f"),
        ("(a) + (b)", "static_cast<T>(-0.)"),
        ("a * b", "(T)1"),
        ("a * b", "complex<float>(1, 0)"),
        ("a ^ b", "false"),
        ("a && b", "true"),
        ("(fminf(a, b))", "CUDART_INF_F"),
        ("(a > b) ? a : b", "0"),
    ],
)
def test_known_forms_of_merging_are_taken(emulator, monkeypatch, expression, identity):
    monkeypatch.setattr(emulator, "build", lambda *arguments: b"")
    monkeypatch.setattr(emulator, "_load", lambda *arguments: types.SimpleNamespace(ptr=0))
    kernel = ca.ReductionKernel(**SUM | {"reduce_expr": expression, "identity": identity})
    assert ca.explain(kernel, unbacked((9, 9))).accelerator == "native"


@pytest.mark.parametrize("post_map", ["z += a", "z = z + a", "a > 0 ? z = a : 0", "put(z, a)"])
def test_an_output_whose_old_value_may_count_is_left_to_cupy(emulator, post_map):
    x, out = emulator.to_device(whole((9, 9))), emulator.to_device(whole(()))
    kernel = ca.ReductionKernel(**SUM | {"post_map_expr": post_map})
    assert "held before" in ca.explain(kernel, x, out=out).declined["native"]


def test_doubtful_arguments_are_left_to_cupy(emulator):
    kernel, x = ca.ReductionKernel(*SQUARED_ERROR), emulator.to_device(whole((9, 9)))

    def reason(*args, **kwargs):
        return ca.explain(kernel, *args, **kwargs).declined["native"]

    assert "share memory" in reason(x, x, x[0], axis=0)
    assert "empty" in reason(x[:0], x[:0])
    assert "ndarray, not a plain CuPy array" in reason(x, np.ones(9, "f4"))
    assert "broadcast" in reason(x, x[:, :2])
    assert "out of bounds" in reason(x, x, axis=2)
    emulator.device = 1
    assert "current device" in reason(x, x)


def test_the_priority_list_and_the_report(emulator):
    kernel, x = ca.ReductionKernel(**SUM | {"identity": "1"}), unbacked((9, 9))
    with ca.accelerators("native", strict=True), pytest.raises(ca.DeclinedError, match="neutral"):
        kernel(x)
    with ca.accelerators("default"):
        assert ca.explain(ca.ReductionKernel(**SUM), x).declined == {}
    with counting_calls() as tally:
        assert kernel._attempt((x,), {}) is NotImplemented
        with pytest.raises(TypeError, match="Wrong arguments"):
            kernel(x, block_size=128)
    assert "may not be neutral" in table_of(tally)
    assert "block_size" in table_of(tally)


def test_source_that_does_not_compile_is_left_to_cupy(nvrtc):
    kernel = ca.ReductionKernel(**SUM | {"map_expr": "unknown(x)"})
    assert '"unknown" is undefined' in ca.explain(kernel, unbacked((9, 9))).declined["native"]


def test_nvrtc_takes_cupys_types_and_any_names(nvrtc):
    changes = {"in_params": "T state, T item, T inputs, float16 größe", "out_params": "T arguments"}
    changes["map_expr"] = "conj(state) * item * T(größe.isnan() + kThreads) + accel()"
    x, half = unbacked((99, 8), "c8"), unbacked((99, 8), "f2")
    assert ca.explain(ca.ReductionKernel(**CLASHING | changes), x, x, 1j, half).declined == {}


class Norm(ca.ReductionKernel):
    def __init__(self):
        super().__init__("T x", "T z", "x * x", "a + b", "z = sqrt(a)", "0", "norm")
        self.unit = "m"


@pytest.mark.parametrize("clone", [copy.copy, lambda kernel: pickle.loads(pickle.dumps(kernel))])
def test_subclasses_and_copies(native, clone):
    x, kernel = np.full((16, 4), 3, "f4"), Norm()
    native.run(kernel, x, axis=0)
    twin = clone(kernel)
    assert (type(twin), twin.unit, isinstance(twin, Stock)) == (Norm, "m", True)
    assert_same(native.run(twin, x, axis=0), np.full(4, 12, "f4"))


def test_cupy_is_imported_only_for_the_class():
    code = "import sys; from cupyx_accel import *; assert 'cupy' not in sys.modules\n"
    done = python("-c", code + "from cupyx_accel import ReductionKernel")
    assert done.returncode == 0, done.stderr


def test_the_override_of_the_class(native):
    older, x = Stock(**SUM), whole((16, 4))
    fusion = cupy._core.fusion
    before = fusion._FusionHistory.get_fusion, cupy._math.misc._dot_kernel
    with ca.overrides(), counting_calls() as tally:
        kernel = pickle.loads(pickle.dumps(cupy.ReductionKernel(**SUM, name="mine")))
        assert_same(native.run(kernel, x, axis=0), x.sum(0))
        assert "ReductionKernel(mine)  native" in table_of(tally)
        assert all(isinstance(each, cupy.ReductionKernel) for each in (older, kernel, Norm()))
        assert not isinstance(older, type("Derived", (cupy.ReductionKernel,), {}))
        assert not isinstance(len, cupy.ReductionKernel)
    assert cupy.ReductionKernel is Stock
    assert before == (fusion._FusionHistory.get_fusion, cupy._math.misc._dot_kernel)
    assert not hasattr(fusion._FusionVarArray, "sum")
    assert isinstance(kernel, Stock)
    assert kernel._attempt((native.array(x),), {}) is NotImplemented


FUSED = {
    "function": lambda xp, x, y: xp.sum((x - y) * (x - y), axis=0),
    "method": lambda xp, x, y: (x * y).sum(0) / 2,
    "max": lambda xp, x, y: (x - y).max(axis=-1),
    "any": lambda xp, x, y: (x > y + 2).any(1),
}


@pytest.mark.parametrize("formula", FUSED.values(), ids=FUSED)
def test_cupy_fuse_reaches_our_kernels(native, formula):
    x, y = whole((301, 8)), whole((8,), seed=1)
    x[5, 3] = np.nan
    with ca.overrides(), counting_calls() as tally:
        got = native.run(cupy.fuse(lambda x, y: formula(cupy, x, y)), x, y)
    assert_same(got, formula(np, x, y))
    assert "ReductionKernel(_lambda_)  native" in table_of(tally)


def _in_place(x, y):
    x += y
    return x.sum()


# The first tracer would get these wrong.
FOR_THE_SECOND_TRACER = {
    "unused": lambda x, y: x.sum(0),
    "dead": lambda x, y: (x + y, x.sum(0))[1],
    "tuple": lambda x, y: ((x + y).sum(0),),
    "dtype": lambda x, y: (x + y).sum(0, dtype="f8"),
    "twice": lambda x, y: (x + y).sum(0).sum(),
    "in_place": _in_place,
}


@pytest.mark.parametrize("formula", FOR_THE_SECOND_TRACER.values(), ids=FOR_THE_SECOND_TRACER)
def test_methods_keep_the_second_tracer_where_the_first_would_differ(left_to_cupy, formula):
    with ca.overrides():
        assert cupy.fuse(formula)(unbacked((9, 9)), unbacked((9, 9))) == "second tracer"


def test_a_fused_method_returns_to_the_second_tracer_with_the_overrides(emulator, left_to_cupy):
    fused, x = cupy.fuse(lambda x: x.sum(0)), whole((9, 9))
    with ca.overrides():
        assert_same(emulator.to_host(fused(emulator.to_device(x))), x.sum(0))
    assert fused(emulator.to_device(x)) == "second tracer"


AGAINST_STOCK = {
    **{f"sum-{dtype}": (SUM, dtype) for dtype in ("?", "i1", "u2", "i8", "f8", "c8", "c16")},
    "half": (SUM | {"reduce_type": "float", "map_expr": "x * x / 8"}, "f2"),
    "half-max": (SUM | {"reduce_expr": "max(a, b)", "identity": "-1.0f"}, "f2"),
    "conj": (SUM | {"map_expr": "conj(x) * x", "post_map_expr": "z = a + T(0, 1)"}, "c8"),
    "wraps": (SUM | {"map_expr": "x | 1", "reduce_expr": "a * b", "identity": "1"}, "u4"),
    "two": (SUM | {"out_params": "T z, int32 w", "post_map_expr": "z = a, w = 1"}, "f4"),
    "fast": (SUM | {"options": ("--use_fast_math", "-DK=2"), "map_expr": "K * x"}, "f4"),
    "floor": (SUM | {"reduce_expr": "a < b ? b : a", "map_expr": "-x", "identity": "0"}, "i4"),
}
LEFT_TO_STOCK = {
    "mean": (SUM | {"post_map_expr": "z = a / (_in_ind.size() / _out_ind.size())"}, "f4"),
    "one": (SUM | {"identity": "1"}, "i4"),
    "minus": (SUM | {"reduce_expr": "a - b"}, "i4"),
}


@pytest.mark.gpu
@pytest.mark.parametrize("case", AGAINST_STOCK | LEFT_TO_STOCK)
def test_against_stock(case):
    arguments, dtype = (AGAINST_STOCK | LEFT_TO_STOCK)[case]
    ours, stock = ca.ReductionKernel(**arguments), Stock(**arguments)
    x = cupy.array(whole((3000, 37), dtype))
    for axis in (0, 1):
        accelerator = ca.explain(ours, x, axis=axis).accelerator
        assert accelerator == ("native" if case in AGAINST_STOCK else "default")
        assert_same(ours(x, axis=axis).get(), stock(x, axis=axis).get())


@pytest.mark.gpu
def test_errors_are_those_of_stock():
    x = cupy.ones((4, 4), "f4")
    calls = [
        lambda kernel: kernel(x),
        lambda kernel: kernel(x, x, axis=2),
        lambda kernel: kernel(x, x, axis=(0, 0)),
        lambda kernel: kernel(x, x, block_size=64),
        lambda kernel: kernel(x, x.astype("f8")),
        lambda kernel: kernel(x, x[:3]),
        lambda kernel: kernel(x, np.ones(4, "f4")),
        lambda kernel: kernel(1.0, 2.0),
        lambda kernel: kernel(x, x, out=cupy.ones(4, "f4")),
        lambda kernel: kernel(x, x, cupy.ones((), "f4"), out=cupy.ones((), "f4")),
    ]
    for call in calls:
        with pytest.raises((TypeError, ValueError)) as stock:
            call(Stock(*SQUARED_ERROR))
        with pytest.raises(stock.type) as ours:
            call(ca.ReductionKernel(*SQUARED_ERROR))
        assert str(ours.value) == str(stock.value)


@pytest.mark.gpu
def test_the_stream_argument():
    kernel, stream = ca.ReductionKernel(**SUM), cupy.cuda.Stream(non_blocking=True)
    x, out = cupy.ones((16, 4), "f4"), cupy.zeros(4, "f4")
    kernel(x, axis=0, out=cupy.empty_like(out), stream=stream)
    cupy.cuda.Device().synchronize()
    stream.begin_capture()
    kernel(x, axis=0, out=out, stream=stream)
    graph = stream.end_capture()
    assert not out.get().any()
    graph.launch(stream)
    stream.synchronize()
    assert out.tolist() == [16] * 4


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["i1", "f2", "f8"])
@pytest.mark.parametrize(
    "formula",
    [
        FUSED["max"],
        FUSED["any"],
        lambda xp, x, y: xp.sum(x * y, 1),
        lambda xp, x, y: (x * y).sum(1),
    ],
)
def test_cupy_fuse_against_stock(formula, dtype):
    def function(x, y):
        return formula(cupy, x, y)

    x, y = (cupy.array(whole((301, 8), dtype, seed)) for seed in (0, 1))
    expected = cupy.fuse(function)(x, y).get()
    with ca.overrides(), ca.accelerators("native", strict=True), counting_calls() as tally:
        assert_same(cupy.fuse(function)(x, y).get(), expected)
    assert "native" in table_of(tally)


@pytest.mark.gpu
def test_cupys_own_uses_of_the_class():
    from cupyx.scipy import ndimage

    x, older = cupy.array(whole((400,), "i4")), Stock(**SUM)
    expected = cupy.convolve(x, x[:9], "valid"), ndimage.generic_filter(x, older, 3)
    with ca.overrides(), counting_calls() as tally:
        assert_same(cupy.convolve(x, x[:9], "valid").get(), expected[0].get())
        for kernel in (older, cupy.ReductionKernel(**SUM)):
            assert_same(ndimage.generic_filter(x, kernel, 3).get(), expected[1].get())
    assert "ReductionKernel(dot_product)  native" in table_of(tally)


@pytest.mark.gpu
def test_the_manuals_example(capsys):
    """It cannot run on NumPy arrays, as the other pages' do."""
    page = (ROOT / "docs" / "kernels.md").read_text("utf-8")
    exec(page.split("```py\n")[1].split("```")[0], {})
    assert "  native: " in capsys.readouterr().out
