"""`matmul` and `addmm` on every back end, against the formulas in float64."""

import functools
import itertools
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cupyx_accel as ca
from cupyx_accel._dispatch.plans import forget_runners
from tests.commands import python
from tests.machines import skip_unless_installed

ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf, otypes=[float])(x / 2**0.5)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x / (1 + np.exp(-x)),
}
# Of the largest result. For the half types: two roundings, and far less than either accumulating in
# half precision or TF32 would lose.
TOLERANCES = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2e-6, "float64": 1e-14}


def normal(shape, dtype="float32", seed=0):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    return np.asarray(np.random.default_rng(seed).normal(size=shape) / 2).astype(dtype)


def assert_close(got, a, b, addend=0, activation=None, alpha=1):
    before = alpha * (a.astype("f8") @ b.astype("f8")) + np.asarray(addend).astype("f8")
    assert (got.shape, got.dtype) == (before.shape, a.dtype)
    tolerance = TOLERANCES[a.dtype.name] * np.abs(before).max(initial=1)
    assert_allclose(got.astype("f8"), ACTIVATIONS[activation](before), rtol=0, atol=tolerance)


@pytest.mark.cover(2)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_bias_and_activation(multiplier, dtype, activation):
    a, b, bias = normal((72, 40), dtype), normal((40, 56), dtype, 1), normal(56, dtype, 2)
    got = multiplier.run(ca.matmul, a, b, bias=bias, activation=activation)
    assert_close(got, a, b, bias, activation)


@pytest.mark.parametrize("activation", ["gelu", "gelu_tanh", "silu"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_name_means_one_formula(multiplier, dtype, activation):
    a, b = np.linspace(-6, 6, 256 * 64, dtype=dtype).reshape(256, 64), np.eye(64, dtype=dtype)
    assert_close(multiplier.run(ca.matmul, a, b, activation=activation), a, b, 0, activation)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((16,), (16,)),
        ((16,), (16, 24)),
        ((8, 16), (16,)),
        ((3, 8, 16), (16,)),
        ((16,), (3, 16, 24)),
        ((3, 8, 16), (16, 24)),
        ((8, 16), (3, 16, 24)),
        ((3, 8, 16), (3, 16, 24)),
        ((2, 3, 8, 16), (2, 3, 16, 24)),
        ((2, 1, 8, 16), (3, 16, 24)),
        ((3, 1, 16), (3, 16, 24)),
        *(
            ((m, k), (k, n))
            for m, k, n in [(1, 16, 24), (8, 1, 24), (8, 16, 1), (1, 1, 1), (7, 9, 5)]
        ),
        *(((m, k), (k, n)) for m, k, n in [(0, 16, 24), (8, 0, 24), (8, 16, 0)]),
    ],
)
def test_shapes(multiplier, a_shape, b_shape, dtype):
    a, b = normal(a_shape, dtype), normal(b_shape, dtype, 1)
    bias = normal((a @ b).shape[-1:], dtype, 2)
    got = multiplier.run(ca.matmul, a, b, bias=bias, activation="gelu_tanh")
    assert_close(got, a, b, bias, "gelu_tanh")


LAYOUTS = {
    "plain": lambda x: x[:32, :32],
    "transposed": lambda x: x[:32, :32].T,
    "unaligned": lambda x: x.reshape(-1)[1:1025].reshape(32, 32),
    "stepped": lambda x: x[::2, ::2],
    "flipped": lambda x: x[31::-1, :32],
}


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("right", ["plain", "transposed", "unaligned"])
def test_layouts(multiplier, left, right, dtype):
    stored = normal((64, 64), dtype), normal((64, 64), dtype, 1)
    a, b = (LAYOUTS[name](x) for name, x in zip((left, right), stored, strict=True))
    held_a, held_b = map(multiplier.array, stored)
    got = multiplier.call(
        ca.matmul, LAYOUTS[left](held_a), LAYOUTS[right](held_b), activation="relu"
    )
    assert_close(multiplier.get(got), a, b, 0, "relu")


@pytest.mark.cover(1)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("select", [np.s_[1:57], np.s_[:112:2], np.s_[56:0:-1], np.s_[3:4]])
def test_a_bias_from_a_packed_buffer(multiplier, select, dtype):
    a, b, buffer = normal((72, 40), dtype), normal((40, 56), dtype, 1), normal(200, dtype, 2)
    held = multiplier.array(a), multiplier.array(b)
    got = multiplier.call(
        ca.matmul, *held, bias=multiplier.array(buffer)[select], activation="silu"
    )
    assert_close(multiplier.get(got), a, b, buffer[select], "silu")


@pytest.mark.cover(1)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("c_shape", [(), (24,), (16, 1), (16, 24), (3, 1, 24), (3, 16, 24)])
@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.5, 1), (-2, 0.25)])
def test_addmm(multiplier, alpha, beta, c_shape, dtype):
    a, b, c = normal((3, 16, 8), dtype), normal((3, 8, 24), dtype, 1), normal(c_shape, dtype, 2)
    got = multiplier.run(ca.addmm, c, a, b, alpha=alpha, beta=beta, activation="gelu_tanh")
    assert_close(got, a, b, beta * c.astype("f8"), "gelu_tanh", alpha)


@pytest.mark.cover(1)
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("zero_d", [False, True])
@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (1, 0), (0.125, 1), (-2, 0.25)])
def test_factors_may_be_numpy_scalars(multiplier, alpha, beta, zero_d, dtype):
    a, b, c = normal((72, 40), dtype), normal((40, 56), dtype, 1), normal(56, dtype, 2)
    scalar = functools.partial(np.array, dtype=a.dtype) if zero_d else a.dtype.type
    addmm = functools.partial(ca.addmm, alpha=scalar(alpha), beta=scalar(beta))
    got = multiplier.run(addmm, c, a, b, activation="gelu_tanh")
    assert_close(got, a, b, beta * c.astype("f8"), "gelu_tanh", alpha)


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize(
    ("c", "dtype", "alpha", "beta"),
    [
        (np.ones(1, "f4"), "f4", 1 / np.sqrt(64), np.int8(2)),
        (np.ones(1, "f4"), "f4", np.True_, np.False_),
        (np.ones(1, "i1"), "i1", np.int32(1000), 1),
        (1e5, "f2", 1, 0.01),
        (1e5, "f2", np.float32(2), 1),
        (1000, "i1", 1, 0.5),
        (1000, "i1", 0.5, 1),
        (1000, "i1", 1, 0),
        (np.float16(3), "f4", 1, np.float16(0.5)),
        (2, "f4", 1, 1j),
        (np.ones(1, "?"), "?", 1, 1),
        (np.ones(1, "?"), "?", 0, 1),
        (np.ones(1, "?"), "?", True, True),
        (True, "?", 1, 1),
    ],
)
def test_addmm_has_the_value_and_dtype_of_its_formula(multiplier, c, dtype, alpha, beta):
    a = np.ones((1, 1), dtype)
    got = multiplier.run(ca.addmm, c, a, a, alpha=alpha, beta=beta)
    assert_array_equal(got, beta * c + alpha * (a @ a), strict=True)


def test_a_product_of_bools_with_a_bias_stays_bool(multiplier):
    a = np.eye(2, dtype=bool)
    assert_array_equal(multiplier.run(ca.matmul, a, a, bias=a[0]), a @ a + a[0], strict=True)


def test_a_scalar_addend_that_does_not_fit_is_named(multiplier):
    a = np.ones((1, 1), "i1")
    with pytest.raises(OverflowError, match="c does not fit int8"):
        multiplier.run(ca.addmm, 1000, a, a)


def test_with_beta_0_c_is_not_read(multiplier):
    a, b = normal((16, 8)), normal((8, 24), seed=1)
    assert_close(multiplier.run(ca.addmm, np.full((16, 24), np.nan, "f4"), a, b, beta=0), a, b)
    assert_close(multiplier.run(ca.addmm, np.nan, a, b, beta=0), a, b)


@pytest.mark.parametrize("target", ["separate", "strided", "a", "b", "c"])
def test_out(multiplier, target):
    a, b, c = (normal((256, 256), seed=seed) for seed in range(3))
    held = dict(zip("abc", map(multiplier.array, (a, b, c)), strict=True))
    spare = multiplier.array(np.full((256, 512), 7, "f4"))
    out = (held | {"separate": multiplier.array(c), "strided": spare[:, ::2]})[target]
    assert (
        multiplier.call(ca.addmm, held["c"], held["a"], held["b"], activation="relu", out=out)
        is out
    )
    assert_close(multiplier.get(out), a, b, c, "relu")
    assert (multiplier.get(spare)[:, 1::2] == 7).all()


@pytest.mark.cover(1)
@pytest.mark.parametrize("activation", list(ACTIVATIONS)[1:])
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_activations_keep_nan_and_infinity(multiplier, dtype, activation):
    a, b, bias = normal((64, 64), dtype), normal((64, 64), dtype, 1), normal(64, dtype, 2)
    a[3, 5], bias[7] = np.nan, np.inf
    got = multiplier.run(ca.matmul, a, b, bias=bias, activation=activation).astype("f8")
    assert_array_equal(np.isnan(got), np.broadcast_to(np.arange(64)[:, None] == 3, (64, 64)))
    assert (got[4:, 7] == np.inf).all()


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [
        (8192, 768, 3072),
        (16384, 4096, 4096),
        (65536, 256, 1024),
        (32, 4096, 4096),
        (1, 4096, 4096),
        (64, 64, 64),
    ],
)
def test_relu_keeps_nan_at_the_benchmarks_shapes(m, k, n, dtype):
    import cupy

    a, b, bias = (cupy.ones(shape, normal(1, dtype).dtype) for shape in ((m, k), (k, n), (n,)))
    b[k // 2, 1] = np.nan
    with ca.accelerators("cublaslt", strict=True):
        got = ca.matmul(a, b, bias=bias, activation="relu").astype("f4")
    assert cupy.isnan(got).sum(axis=0).tolist() == [0, m] + [0] * (n - 2)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("k", "n"), [(1, 8), (7, 1), (33, 65), (64, 64), (130, 258), (4096, 24), (520, 1024)]
)
def test_relu_keeps_nan_at_any_shape_and_alignment(k, n, dtype):
    import cupy

    def placed(values, offset, is_transposed):
        stored = np.concatenate([np.zeros(offset), (values.T if is_transposed else values).ravel()])
        flat = cupy.array(stored.astype(normal(1, dtype).dtype))[offset:]
        return flat.reshape(values.shape[::-1]).T if is_transposed else flat.reshape(values.shape)

    rng = np.random.default_rng(0)
    for m, offset, has_bias in itertools.product([1, 3, 13, 64, 100, 1001], [0, 1], [False, True]):
        # Small integers, whose sums are exact in every dtype.
        a, b = (rng.integers(-1, 2, shape) * 1.0 for shape in ((m, k), (k, n)))
        bias = rng.integers(-1, 2, n) * 1.0 * has_bias
        a[m // 2, -1], b[0, -1], bias[n // 2] = np.nan, -np.nan, np.nan if has_bias else 0
        left, right = (placed(x, offset, rng.random() < 0.3) for x in (a, b))
        addend = placed(bias, offset, False) if has_bias else None
        with ca.accelerators("cublaslt", strict=True):
            got = ca.matmul(left, right, bias=addend, activation="relu").get().astype("f8")
        expected = np.maximum(a @ b + bias, 0)
        assert_array_equal(got, expected, err_msg=f"{m=} {offset=} {has_bias=}")


@pytest.mark.gpu
@pytest.mark.parametrize("activation", [None, "relu"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_bits_do_not_depend_on_the_shapes_seen_before(dtype, activation):
    import cupy

    from cupyx_accel._backends.cublaslt import algorithms

    a, b, bias = normal((700, 2048), dtype), normal((2048, 96), dtype, 1), normal(96, dtype, 2)
    x, weights, addend = map(cupy.array, (a, b, bias))

    def from_scratch(rows):
        forget_runners()
        algorithms._search.cache_clear()
        algorithms.keeps_nan.clear()
        with ca.accelerators("cublaslt", strict=True):
            return {m: ca.matmul(x[:m], weights, bias=addend, activation=activation) for m in rows}

    rows = [*range(1, 40), *range(40, 700, 13)]
    forwards, backwards = from_scratch(rows), from_scratch(rows[::-1] * 2)
    for m in rows:
        assert forwards[m].get().tobytes() == backwards[m].get().tobytes()
    for m in rows[::7]:
        assert_close(forwards[m].get(), a[:m], b, bias, activation)
        out = ca.matmul(x[:m], weights, bias=addend, activation=activation, out=forwards[m])
        assert out.get().tobytes() == backwards[m].get().tobytes()


def test_half_types_accumulate_in_float32(multiplier):
    a, b = np.full((16, 16384), 8, "f2"), np.ones((16384, 16), "f2")
    b[8192:] = -1  # half way, the sum is beyond float16
    assert_array_equal(multiplier.run(ca.matmul, a * 4, b), 0)


@pytest.mark.parametrize(
    ("dtypes", "options", "result"),
    [
        (("i4", "i4"), {"activation": "relu"}, "i4"),
        (("i1", "u1"), {"activation": "silu"}, "f8"),
        (("i8", "i8"), {"alpha": 0.5}, "f8"),
        (("f2", "f4"), {}, "f4"),
        (("c8", "c8"), {"alpha": 2j}, "c8"),
    ],
)
def test_other_dtypes(multiplier, dtypes, options, result):
    a, b = (
        np.arange(-2, 4).reshape(2, 3).astype(dtypes[0]),
        np.arange(6).reshape(3, 2).astype(dtypes[1]),
    )
    c = np.array([-9, 1], dtypes[0])
    got = multiplier.run(ca.addmm, c, a, b, **options)
    expected = ACTIVATIONS[options.get("activation")](options.get("alpha", 1) * (a @ b) + c * 1.0)
    assert_allclose(got, expected.astype(result), 1e-15, strict=True)


@pytest.mark.parametrize(
    ("shapes", "options", "error", "named"),
    [
        (((2, 3), (4, 2)), {}, ValueError, "inner"),
        (((), (3, 2)), {}, ValueError, "dimension"),
        (((2, 2, 3), (3, 3, 2)), {}, ValueError, "stacks"),
        (((2, 3), (3, 2)), {"bias": np.ones(3, "f4")}, ValueError, "bias"),
        (((2, 3), (3, 2)), {"activation": "tanh"}, ValueError, "activation"),
        (((2, 3), (3, 2)), {"bias": np.ones(2, "c8"), "activation": "relu"}, TypeError, "relu"),
        (((2, 3), (3, 2)), {"bias": np.ones(2, "c8")}, TypeError, "out"),
        (((3, 3), (3, 2)), {}, ValueError, "out"),
    ],
)
def test_bad_arguments_leave_out_untouched(multiplier, shapes, options, error, named):
    out = multiplier.array(np.full((2, 2), 7, "f4"))
    product = functools.partial(ca.matmul, out=out)
    with pytest.raises(error, match=named):
        multiplier.run(product, *(np.ones(shape, "f4") for shape in shapes), **options)
    assert (multiplier.get(out) == 7).all()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_threads_with_biases_of_their_own(multiplier, dtype):
    a, b = normal((64, 32), dtype), normal((32, 48), dtype, 1)
    multiplier.run(ca.matmul, a, b, bias=b[0], activation="gelu_tanh")  # a refusal skips here

    def work(seed):
        bias = normal(48, dtype, seed)
        for _ in range(10):
            got = multiplier.run(ca.matmul, a, b, bias=bias, activation="gelu_tanh")
            assert_close(got, a, b, bias, "gelu_tanh")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_a_call_may_be_re_entered_at_any_line(multiplier):
    a, b = normal((16, 32), "float32"), normal((32, 48), "float32", 1)
    if multiplier.backend == "cudnn":
        a, b = a.astype("f2"), b.astype("f2")
    held, biases = list(map(multiplier.array, (a, b))), list(map(multiplier.array, b[:2]))
    inner = [multiplier.call(ca.matmul, *held, bias=biases[1]) for _ in range(2)]

    def interrupt(frame, event, argument):
        if "_backends" in frame.f_code.co_filename:
            inner.append(multiplier.call(ca.matmul, *held, bias=biases[1]))
        return interrupt

    tracer = sys.gettrace()
    sys.settrace(interrupt)
    try:
        outer = multiplier.call(ca.matmul, *held, bias=biases[0])
    finally:
        sys.settrace(tracer)
    assert_close(multiplier.get(outer), a, b, b[0])
    assert len(inner) > 5
    for each in inner:
        assert_close(multiplier.get(each), a, b, b[1])


AT_EXIT = """
import atexit
atexit.register(lambda: print(total()))  # registered first, so it runs last
import {module} as xp, cupyx_accel as ca
x = xp.ones((32, 32), "{dtype}")
def total():
    with ca.accelerators("{backend}", strict=True):
        return float(ca.{call}.reshape(-1)[0])
total(), total()
"""


@pytest.mark.parametrize(
    ("backend", "dtype", "call"),
    [
        ("onednn", "f4", "matmul(x, x, bias=x[0])"),
        pytest.param("cublaslt", "f4", "matmul(x, x, bias=x[0])", marks=pytest.mark.gpu),
        pytest.param("cudnn", "f2", "matmul(x, x, bias=x[0])", marks=pytest.mark.gpu),
        pytest.param("cutensor", "f4", "sum(x.reshape(-1)[:33])", marks=pytest.mark.gpu),
    ],
)
def test_a_warm_call_in_an_exit_handler(backend, dtype, call):
    skip_unless_installed(backend)
    module = "numpy" if backend == "onednn" else "cupy"
    done = python("-c", AT_EXIT.format(module=module, backend=backend, dtype=dtype, call=call))
    assert (done.returncode, done.stdout) == (0, "33.0\n"), done.stderr


@pytest.mark.parametrize("view", ["stepped", "sliding"])
def test_onednn_declines_matrices_that_interleave(view):
    skip_unless_installed("onednn")
    a, b = normal((6, 10, 16))[:, ::3], normal((6, 16, 8), seed=1)
    if view == "sliding":
        a = np.lib.stride_tricks.sliding_window_view(normal((9, 16)), 4, 0).swapaxes(1, 2)
    with ca.accelerators("onednn"):
        assert "strides" in ca.explain(ca.matmul, a, b).declined["onednn"]
        assert_close(ca.matmul(a, b), a, b)


FORK = """
import os, signal, numpy, cupyx_accel as ca
x = numpy.ones((512, 512), "f4")
assert ca.explain(ca.matmul, x, x).accelerator == "onednn"
ca.matmul(x, x)
if os.fork() == 0:
    signal.alarm(30)
    print(ca.matmul(x, x).min(), ca.matmul(x[1:], x).min(), flush=True)
    os._exit(0)
os.wait()
print(ca.explain(ca.matmul, x[2:], x).accelerator)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_child_does_without_onednn():
    skip_unless_installed("onednn")
    done = python("-c", FORK, OMP_NUM_THREADS="2")
    assert done.stdout == "512.0 512.0\nonednn\n", done.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_an_allocator_that_aligns_to_only_16_bytes(dtype, own_pool):
    import cupy

    for m, k, n in [(32, 8192, 128), (1024, 256, 1024), (1, 4096, 512)]:
        a, b, bias = normal((m, k), dtype), normal((k, n), dtype, 1), normal(n, dtype, 2)
        with (
            cupy.cuda.using_allocator(lambda nbytes: own_pool.malloc(nbytes + 16) + 16),
            ca.accelerators("cublaslt", strict=True),
        ):
            got = ca.matmul(cupy.array(a), cupy.array(b), bias=cupy.array(bias), activation="relu")
        assert got.data.ptr % 32 == 16
        assert_close(got.get(), a, b, bias, "relu")


@pytest.mark.gpu
def test_tf32_only_when_asked_for(monkeypatch):
    import cupy

    a, b = normal((512, 512)), normal((512, 512), seed=1)
    errors = {}
    for setting in ("0", "1"):
        monkeypatch.setenv("CUPY_TF32", setting)
        with ca.accelerators("cublaslt", strict=True):
            got = ca.matmul(cupy.array(a), cupy.array(b)).get()
        errors[setting] = np.abs(got - a.astype("f8") @ b).max()
    has_tf32 = int(cupy.cuda.Device().compute_capability) >= 80
    assert errors["0"] < 5e-5
    assert (errors["1"] > 1e-3) == has_tf32


@pytest.mark.parametrize("bias", [1.5, 2, np.float16(1)])
def test_a_scalar_addend_keeps_the_dtype_of_the_operands(multiplier, bias):
    a, b = normal((16, 8), "float16"), normal((8, 24), "float16", 1)
    assert_close(multiplier.run(ca.matmul, a, b, bias=bias), a, b, bias)


def test_a_half_precision_product_is_scaled_before_it_is_rounded(multiplier):
    a = np.full((64, 64), 40, "f2")
    assert_array_equal(multiplier.run(ca.addmm, a[0] * 0, a, a, alpha=1 / 64), 1600)
    assert_array_equal(multiplier.run(ca.matmul, a, a, bias=np.zeros(64, "f4")), 102_400)


def test_long_double_on_the_host():
    x = np.ones((1, 1), np.longdouble)
    assert_allclose(ca.matmul(x, x, activation="gelu"), ACTIVATIONS["gelu"](1.0), 1e-15)
    third = np.longdouble(1) / 3
    assert ca.addmm(x, x, x, alpha=third, beta=third) == ca.addmm(2, x, x, alpha=0, beta=third)
