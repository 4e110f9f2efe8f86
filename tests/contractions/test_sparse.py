"""Reductions of CSR and CSC matrices, against NumPy's of the dense array."""

import sys
from unittest import mock

import numpy as np
import pytest

import cupyx_accel as ca
from tests.stock_bench import values

FUNCTIONS = ["sum", "mean", "max", "min", "argmax", "argmin"]


@pytest.fixture
def sparse(bench, monkeypatch):
    if bench.is_emulated:  # a matrix asks cuSPARSE for a descriptor
        monkeypatch.setitem(sys.modules, "cupyx.cusparse", mock.Mock())
    monkeypatch.setattr("cupyx_accel._overrides.libraries.sparse._MIN_GROUPED_ENTRIES", 0)
    module = pytest.importorskip("cupyx.scipy.sparse")
    if not hasattr(module, "csr_array"):
        pytest.skip("this CuPy has no sparse arrays")
    return module


def awkward():
    """The dense array, and which elements are stored: some slices whole, none, or with a zero."""
    rng = np.random.default_rng(0)
    dense, is_stored = np.rint(values((40, 30))), rng.random((40, 30)) < 0.4
    dense[:20, 3], dense[3], dense[20:, 4], dense[8] = -1, 2, 0, -abs(dense[8])
    dense[:, 7], dense[9], dense[12, 13] = -2, np.minimum(dense[9], 0), np.nan
    is_stored[:, 7] = is_stored[3] = is_stored[8, :12] = is_stored[9, :20] = is_stored[12, 13] = (
        True
    )
    is_stored[[0, -1], :7] = is_stored[[0, -1], 8:] = False
    dense[9, 5] = 0
    return np.where(is_stored, dense, 0), is_stored


def compressed(bench, kind, dense, is_stored):
    rows, stored = (dense, is_stored) if "csr" in kind.__name__ else (dense.T, is_stored.T)
    indptr = np.concatenate([[0], stored.sum(1).cumsum()]).astype("i4")
    parts = map(bench.to_device, (rows[stored], stored.nonzero()[1].astype("i4"), indptr))
    matrix = kind._from_parts(*parts, dense.shape)
    matrix.has_canonical_format = True
    return matrix


def on_host(bench, result):
    if isinstance(result, bench.cupy.ndarray):
        return bench.to_host(result)
    dense, places = np.zeros(result.shape, result.dtype), (result.row, result.col)
    dense[tuple(map(bench.to_host, places[-dense.ndim :]))] = bench.to_host(result.data)
    return dense


@pytest.mark.cover(2)
@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array"])
def test_the_answer_is_the_dense_arrays(bench, sparse, kind, function, axis):
    is_across = ("csr" in kind) == (axis == 0)
    if bench.is_emulated and is_across and function.startswith("arg"):
        pytest.skip("cuSPARSE converts the matrix")
    dense, is_stored = awkward()
    for emptied in False, True:
        is_stored[[0, -1]] &= not emptied
        is_stored[:, [0, -1]] &= not emptied
        dense = np.where(is_stored, dense, 0)
        matrix = compressed(bench, getattr(sparse, kind), dense, is_stored)
        with ca.overrides():
            found = getattr(matrix, function)(axis=axis)
        assert bench.launches
        expected = getattr(dense, function)(axis, keepdims=kind.endswith("matrix"))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(on_host(bench, found), expected, 2e-7)


def test_offsets_of_another_dtype_go_to_cupy(bench, sparse, monkeypatch):
    matrix = compressed(bench, sparse.csr_matrix, *awkward())
    matrix.indptr = bench.to_device(bench.to_host(matrix.indptr).astype("i8"))
    monkeypatch.setattr(type(matrix), "_min_or_max", lambda *_: "CuPy's")
    with ca.overrides():
        assert matrix.max(axis=1) == "CuPy's"


def described(result):
    parts = [result] if not hasattr(result, "nnz") else [result.data, result.row, result.col]
    return [
        type(result),
        *((each.dtype, each.shape, each.strides, each.tolist()) for each in parts),
    ]


@pytest.mark.gpu
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("kind", ["csr_matrix", "csc_matrix", "csr_array"])
def test_duplicates_are_summed_as_in_stock(kind, function, axis):
    import cupy
    from cupyx.scipy import sparse

    def outcome():
        parts = [5, -7, 1, 2, -3, 4, 4], [1, 1, 0, 3, 2, 0, 0], [0, 3, 3, 5, 7]
        arrays = map(cupy.array, parts, ["f4", "i4", "i4"])
        matrix = getattr(sparse, kind)(tuple(arrays), shape=(4, 4))
        return described(getattr(matrix, function)(axis=axis)), matrix.nnz

    expected = outcome()
    with ca.overrides():
        assert outcome() == expected
