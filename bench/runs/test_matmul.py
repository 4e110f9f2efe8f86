"""The fused product beside the bare one, our own unfused path, plain CuPy and PyTorch."""

import contextlib
import functools
import math
import statistics
import time
from typing import NamedTuple

import cupy
import cupyx.scipy.special
import ml_dtypes  # noqa: F401 (registers bfloat16)
import pytest

import cupyx_accel as ca
from bench.contenders import only
from bench.timing import clock

SHAPES = ("8192x768x3072", "16384x4096x4096", "65536x256x1024", "32x4096x4096", "64x64x64")

PLAIN = {
    "relu": lambda y: cupy.maximum(y, 0),
    "gelu": lambda y: 0.5 * y * (1 + cupyx.scipy.special.erf(y * math.sqrt(0.5))),
    "gelu_tanh": lambda y: (
        0.5 * y * (1 + cupy.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
    ),
}


class Case(NamedTuple):
    shape: str
    dtype: str
    activation: str

    def __str__(self):
        return "-".join(self)


CASES = [
    Case(shape, dtype, activation)
    for shape in SHAPES
    for dtype in ("float16", "bfloat16", "float32")
    for activation in (PLAIN if dtype == "float16" else ["relu", "gelu_tanh"])
]
# Rows of an odd length are unaligned, which cuBLASLt's fast kernels do not take.
CASES.append(Case("9001x333x1001", "float16", "relu"))


@functools.lru_cache(maxsize=1)
def operands(shape, dtype):
    m, k, n = map(int, shape.split("x"))
    generator = cupy.random.RandomState(0)
    a, b, bias = (generator.standard_normal(size, "f4") for size in ((m, k), (k, n), n))
    return a.astype(dtype), (b / math.sqrt(k)).astype(dtype), bias.astype(dtype)


def torch_call(case, a, b, bias):
    torch = pytest.importorskip("torch")
    if case.activation == "gelu":
        pytest.skip("PyTorch fuses only the tanh form")
    dtype = getattr(torch, case.dtype)
    tensors = (torch.from_dlpack(x.astype("f4")).to(dtype) for x in (bias, a, b))
    return functools.partial(torch._addmm_activation, *tensors, use_gelu=case.activation != "relu")


def plain_call(case, a, b, bias):
    def call():
        return PLAIN[case.activation](a @ b + bias)

    try:
        call()
    except TypeError as error:
        pytest.skip(f"CuPy lacks it: {error}")
    return call


@pytest.mark.parametrize("case", CASES, ids=str)
def test_product(row, case):
    a, b, bias = operands(case.shape, case.dtype)

    @contextlib.contextmanager
    def contender(name):
        if name in ("torch", "cupy"):
            yield (torch_call if name == "torch" else plain_call)(case, a, b, bias)
        elif name == "bare":
            with only("cublaslt"):
                yield functools.partial(ca.matmul, a, b)
        else:
            with only(name):
                yield functools.partial(ca.matmul, a, b, bias=bias, activation=case.activation)

    row(case).update(clock.in_turn(("cublaslt", "torch"), contender, turns=8))
    row(case).update(clock.in_turn(("bare", "cudnn", "default", "cupy"), contender, turns=1))


class NewRows(NamedTuple):
    shape: str  # with the least M and N
    dtype: str
    activation: str  # after a bias; empty for the bare product

    def __str__(self):
        return "-".join(self)


NEW_ROWS = [
    NewRows(shape, dtype, activation)
    for shape in ("1x256x256", "2000x256x256")
    for dtype in ("float16", "float32")
    for activation in ("", "relu", "gelu")
]
CALLS, TURNS = 200, 5


def host_microseconds(call, inputs):
    cupy.cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    for x in inputs:
        call(x)
    return (time.perf_counter() - start) / len(inputs) * 1e6


@pytest.mark.parametrize("case", NEW_ROWS, ids=str)
def test_new_rows(row, case):
    """The mean host time of calls that each have an M that no product of this K and N has had."""
    first, k, n = map(int, case.shape.split("x"))
    n += 8 * NEW_ROWS.index(case)  # cuBLAS also remembers shapes
    a, b, bias = operands(f"{first + CALLS * (TURNS + 1)}x{k}x{n}", case.dtype)
    options = {"bias": bias, "activation": case.activation} if case.activation else {}
    calls = {"cublaslt": lambda x: ca.matmul(x, b, **options), "cupy": lambda x: x @ b}
    times = {name: [] for name in calls}
    with only("cublaslt"):
        for start in range(first, len(a), CALLS):
            inputs = [a[:rows] for rows in range(start, start + CALLS)]
            for name in reversed(calls):
                times[name].append(host_microseconds(calls[name], inputs))
    # The first turn loads the kernels.
    medians = {name: round(statistics.median(times[name][1:]), 1) for name in calls}
    row(case, "matmul_new_rows").update(medians)
