"""The choice among cuBLASLt's algorithms, with NumPy in the library's place."""

import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cupyx_accel as ca
from cupyx_accel._backends.base import Installation
from cupyx_accel._backends.cublaslt import algorithms, binding, padding
from cupyx_accel._backends.registry import BACKENDS
from tests.emulator import EmulatedStream

KEEPS, LOSES, LOSES_NEGATIVE = range(3)
RELU = {
    KEEPS: lambda x: np.maximum(x, 0),
    LOSES: lambda x: np.fmax(x, 0),
    LOSES_NEGATIVE: lambda x: np.where(np.signbit(x), 0, x),
}


@pytest.fixture
def library(emulator, monkeypatch):
    """It offers the algorithms in `offers`, and records its searches and runs."""
    record = types.SimpleNamespace(offers=[KEEPS], searches=[], runs=[], refused_rows=None)
    view = emulator.host_view

    class Problem:
        def __init__(self, operation, gemm):
            self.operation, self.rows = operation, gemm.a.rows

        def layouts(self, gemm):
            return gemm.a.rows, self.rows

        def search(self, count):
            record.searches.append(self.rows)
            return [binding.Algorithm((offer,)) for offer in record.offers[:count]]

        def workspace_bytes(self, algorithm, layouts):
            return None if layouts[0] == record.refused_rows else 0

        def caller(self):
            def multiply(sizes, product, a, b, addend, alpha, beta):
                shape, ((rows, searched), chosen, _) = sizes
                kind = chosen._obj.configuration[0] if self.operation.activation else None
                if product is None:
                    product = emulator.cupy.ndarray(shape, a.dtype)
                assert len(a) == len(product) == rows
                record.runs.append((kind, searched))
                values = alpha * (view(a) @ view(b))
                if self.operation.has_bias or self.operation.has_matrix_addend:
                    values += beta * view(addend)
                view(product)[...] = values if kind is None else RELU[kind](values)
                return product

            return multiply

    monkeypatch.setitem(vars(BACKENDS["cublaslt"]), "installation", Installation("13"))
    monkeypatch.setattr(algorithms, "Problem", Problem)
    monkeypatch.setattr(algorithms, "keeps_nan", {})
    with ca.accelerators("cublaslt", strict=True):
        yield record
    algorithms._search.cache_clear()


def operands(emulator, rows=16):
    a = np.arange(-8, rows * 4 - 8, dtype="f4").reshape(rows, 4)
    a[-1, 0] = np.nan
    return emulator.to_device(a), emulator.to_device(np.eye(4, dtype="f4"))


def check_relu(emulator, rows=16, **options):
    a, b = operands(emulator, rows)
    got = ca.matmul(a, b, activation="relu", **options)
    assert_array_equal(emulator.to_host(got), np.maximum(emulator.to_host(a) @ np.eye(4), 0))


def strategy(emulator):
    return ca.explain(ca.matmul, *operands(emulator), activation="relu").strategy


def kinds(library):
    return [kind for kind, _ in library.runs]


def test_each_algorithm_is_tried_once_until_one_keeps_nan(emulator, library):
    library.offers = [LOSES, LOSES_NEGATIVE, KEEPS]
    assert "if the first call finds" in strategy(emulator)
    assert not library.runs
    for rows in (16, 16, 64, 61):
        check_relu(emulator, rows)
    assert kinds(library) == [LOSES, LOSES_NEGATIVE, KEEPS] + [KEEPS] * 4
    assert strategy(emulator) == "cublasLtMatmul with relu fused"
    assert emulator.launches == 0


def test_the_pass_serves_where_all_lose_nan(emulator, library):
    library.offers = [LOSES]
    check_relu(emulator)
    check_relu(emulator)
    assert kinds(library) == [LOSES, None, None]
    assert strategy(emulator).endswith("nothing fused, then one pass for relu")


def test_a_trial_waits_until_the_capture_is_over(emulator, library):
    emulator.stream, emulator.is_capturing = EmulatedStream(7), lambda stream: True
    check_relu(emulator)
    emulator.is_capturing = lambda stream: False
    check_relu(emulator)
    emulator.is_capturing = lambda stream: True
    check_relu(emulator)
    assert kinds(library) == [None, KEEPS, KEEPS, KEEPS]


def test_a_trial_spares_an_out_that_is_an_operand(emulator, library):
    a, b = operands(emulator)
    expected = np.maximum(emulator.to_host(a) @ np.eye(4), 0)
    assert_array_equal(emulator.to_host(ca.matmul(a, b, activation="relu", out=a)), expected)


@pytest.mark.parametrize("has_out", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_near_shapes_share_a_search_whichever_comes_first(emulator, library, order, has_out):
    for rows in [1, 5, 9, 16, 1025, 1100, 1152][::order]:
        a, b = operands(emulator, rows)
        ca.matmul(a, b, out=emulator.to_device(np.zeros(a.shape, "f4")) if has_out else None)
    assert sorted(library.searches) == [1, 5, 16, 1152]
    assert [rows for _, rows in library.runs[::order]] == [1, 5, 16, 16, 1152, 1152, 1152]


def test_a_shape_that_cannot_borrow_gets_its_own_search(emulator, library):
    library.refused_rows = 13
    ca.matmul(*operands(emulator, 13))
    assert library.runs == [(None, 13)]


def check_padded_products(to_device, to_host):
    rng = np.random.default_rng(0)
    for rows, inner, columns in (9, 13, 11), (30, 13, 11), (9, 16, 3), (9, 5, 8), (33, 21, 19):
        shapes = (rows, inner), (columns, inner), (columns,), (rows, columns)
        a, b, bias, c = (rng.integers(-3, 4, shape).astype("f2") for shape in shapes)
        a[-1, -1] = np.nan
        x, w, out = to_device(a), to_device(b).T, to_device(np.zeros((columns, rows), "f4")).T
        assert "padded" in ca.explain(ca.matmul, x, w).strategy
        assert_array_equal(to_host(ca.matmul(x, w)), a @ b.T, strict=True)
        got = ca.matmul(x, w, bias=to_device(bias), activation="relu")
        assert got.flags.c_contiguous
        assert_array_equal(to_host(got), np.maximum(a @ b.T + bias, 0), strict=True)
        assert ca.matmul(x, w, bias=to_device(c[:, :1]), out=out) is out
        assert_array_equal(to_host(out), a @ b.T + c[:, :1])
        added = to_device(c)
        ca.addmm(added, x, w, alpha=2, beta=3, out=added)
        assert_array_equal(to_host(added), 3 * c + 2 * a @ b.T)


@pytest.fixture
def always_padding(monkeypatch):
    monkeypatch.setattr(padding, "MIN_EXTENT", 2)
    monkeypatch.setattr(padding, "MIN_PRODUCTS", 1)


def test_odd_half_products_are_padded(emulator, library, always_padding):
    check_padded_products(emulator.to_device, emulator.to_host)


@pytest.mark.gpu
def test_the_real_library_takes_padded_products(always_padding):
    import cupy

    with ca.accelerators("cublaslt", strict=True):
        check_padded_products(cupy.array, cupy.asnumpy)
