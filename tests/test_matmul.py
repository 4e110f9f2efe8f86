"""`matmul` and `addmm` on every back end, against the formulas in float64."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cupyx_accel as ca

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


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("select", [np.s_[1:57], np.s_[:112:2], np.s_[56:0:-1], np.s_[3:4]])
def test_a_bias_from_a_packed_buffer(multiplier, select, dtype):
    a, b, buffer = normal((72, 40), dtype), normal((40, 56), dtype, 1), normal(200, dtype, 2)
    held = multiplier.array(a), multiplier.array(b)
    got = multiplier.call(
        ca.matmul, *held, bias=multiplier.array(buffer)[select], activation="silu"
    )
    assert_close(multiplier.get(got), a, b, buffer[select], "silu")


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("c_shape", [(), (24,), (16, 1), (16, 24), (3, 1, 24), (3, 16, 24)])
@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.5, 1), (-2, 0.25)])
def test_addmm(multiplier, alpha, beta, c_shape, dtype):
    a, b, c = normal((3, 16, 8), dtype), normal((3, 8, 24), dtype, 1), normal(c_shape, dtype, 2)
    got = multiplier.run(ca.addmm, c, a, b, alpha=alpha, beta=beta, activation="gelu_tanh")
    assert_close(got, a, b, beta * c.astype("f8"), "gelu_tanh", alpha)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("zero_d", [False, True])
@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (1, 0), (0.125, 1), (-2, 0.25)])
def test_factors_may_be_numpy_scalars(multiplier, alpha, beta, zero_d, dtype):
    a, b, c = normal((72, 40), dtype), normal((40, 56), dtype, 1), normal(56, dtype, 2)
    scalar = functools.partial(np.array, dtype=a.dtype) if zero_d else a.dtype.type
    addmm = functools.partial(ca.addmm, alpha=scalar(alpha), beta=scalar(beta))
    got = multiplier.run(addmm, c, a, b, activation="gelu_tanh")
    assert_close(got, a, b, beta * c.astype("f8"), "gelu_tanh", alpha)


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
