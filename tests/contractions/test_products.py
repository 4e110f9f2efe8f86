"""`einsum`, products of vectors and small matrices, and the functions that become one pass."""

import re

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from tests.stock_bench import assert_same, fuses, values


@pytest.fixture(autouse=True)
def stocks_sum(bench, monkeypatch):
    """On the emulator, CuPy's own `einsum` then runs, and shows the strides that it gives."""

    def total(array, axis=None, dtype=None):
        return bench.to_device(bench.to_host(array).sum(axis, dtype))

    if bench.is_emulated:
        monkeypatch.setattr(bench.cupy.ndarray, "sum", total)


def outcomes(bench, call, *arrays):
    """The result under the overrides, and its launches if we took all of it."""
    placed = [bench.to_device(each) for each in arrays]
    with ca.overrides(), counting_calls() as tally:
        bench.launches = 0
        result = call(*placed)
    return result, bench.launches * all(row.accelerator == "native" for row in tally.calls())


def check_einsum(bench, subscripts, shapes, dtype="i4"):
    """Return the launches."""
    arrays = [values(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    found, launches = outcomes(bench, lambda *x: bench.cupy.einsum(subscripts, *x), *arrays)
    expected = bench.cupy.einsum(subscripts, *map(bench.to_device, arrays))
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    steps = zip(found.shape, found.strides, expected.strides, strict=True)
    assert all(own == wanted for extent, own, wanted in steps if extent > 1), (subscripts, shapes)
    np.testing.assert_array_equal(bench.to_host(found), np.einsum(subscripts, *arrays))
    return launches


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,ij->i", [(9, 40)] * 2),
        ("ij,ij", [(9, 40)] * 2),
        ("nij, nj -> ni", [(50, 3, 3), (50, 3)]),
        ("nij,njk->kin", [(50, 3, 2), (50, 2, 4)]),
        ("...i,...i", [(5, 6, 7), (6, 7)]),
        ("ij,ij->j", [(1, 9), (30, 9)]),
        ("nii,n->n", [(8, 5, 5), (8,)]),
        ("ni,ij,nj->n", [(40, 2), (2, 2), (40, 2)]),
        ("Zi,i,->Z", [(9, 40), (40,), ()]),
    ],
)
def test_einsum_is_one_launch(bench, subscripts, shapes):
    assert check_einsum(bench, subscripts, shapes) == 1


def test_einsum_has_stocks_strides(bench):
    rng, taken = np.random.default_rng(0), 0
    for _ in range(60):
        extents = dict(zip("ijkl", rng.permutation([1, 2, 3, 5]), strict=True))

        def some(share):
            return "".join(rng.permutation([each for each in "ijkl" if rng.random() < share]))

        terms = [some(0.8) or "i" for _ in range(rng.integers(2, 4))]
        result = "".join(each for each in some(0.7) if each in "".join(terms))
        shapes = [[extents[each] for each in term] for term in terms]
        taken += check_einsum(bench, f"{','.join(terms)}->{result}", shapes) == 1
    assert taken > 25


@pytest.mark.parametrize(
    "line",
    [
        *("cp.einsum('ij,jk', x, x)", "cp.einsum('ij,j->ii', x, v)", "cp.einsum('ij,j->k', x, v)"),
        *("cp.einsum('ij,j', x, v[1:])", "cp.einsum('i,j', x, v)", "cp.einsum('...j,j->', x, v)"),
        *(
            "cp.einsum('ii,i', x[1:], v)",
            "cp.einsum('ij,j', x, v, out=v)",
            "cp.einsum('i;,j', x, v)",
            "cp.einsum('ij,j- >i', x, v)",
            "cp.einsum('. ..j,j', x, v)",
        ),
        *(
            "x @ x",
            "x @ v",
            "x[None] @ x",
            "x[None, :12, :12] @ x[:12, :12]",
            "v @ v[1:]",
            "v @ v[:1]",
            "cp.matmul(v, v[0, ...])",
        ),
    ],
)
def test_true_products_and_bad_arguments_go_to_cupy(bench, monkeypatch, line):
    if bench.is_emulated:
        line = re.sub("(.*) @ (.*)", r"cp.matmul(\1, \2)", line)
    with counting_calls() as tally:
        bench.check(f"r = {line}", x=values((30, 30)), v=values((30,)))
    ours = {row.function for row in tally.calls() if row.accelerator == "native"}
    assert ours.isdisjoint(["einsum", "matmul"])


@pytest.mark.parametrize(
    "dtypes", [("f4", "f4"), ("i1", "f2"), ("c8", "f8"), ("i1", "i1")], ids=str
)
def test_vectors(bench, dtypes):
    a, b = (values((500,), dtype, seed) for seed, dtype in enumerate(dtypes))
    if "f2" in dtypes:
        a //= 16
    for name in "dot", "vdot", "inner", "matmul":
        function = getattr(np, name)
        found, launches = outcomes(bench, function, a, b)
        assert (launches, found.shape, found.dtype) == (1, (), function(a, b).dtype)
        assert_same(bench.to_host(found), np.asarray(function(a, b)))


def test_three_dtypes_are_promoted_together(bench):
    arrays = [values((4, 5), dtype) for dtype in ("i2", "u2", "f4")]
    found, launches = outcomes(bench, lambda *x: np.einsum("ij,ij,ij->i", *x), *arrays)
    assert (launches, found.dtype) == (1, "f4")


def test_vdot_flattens_in_c_order(bench):
    a, b = values((6, 8), "c8"), values((8, 6), "c8", 1)
    for call in (lambda a, b: np.vdot(a, b.T)), np.vdot:
        assert bench.to_host(outcomes(bench, call, a, b)[0]) == call(a, b)


@pytest.mark.parametrize(
    "shapes",
    [[(40, 3, 3)] * 2, [(5, 1, 2, 4), (7, 4, 3)], [(40, 3, 3), (3,)], [(3,), (40, 3, 2)]],
    ids=str,
)
def test_batches_of_small_matrices(bench, shapes):
    a, b = (values(shape, "f4", seed) for seed, shape in enumerate(shapes))
    found, launches = outcomes(bench, lambda a, b: a @ b, a, b)
    assert (launches, found.flags.c_contiguous) == (1, True)
    assert_same(bench.to_host(found), a @ b)


def test_a_long_dot_product_does_not_drift(bench):
    a = np.full(300_001, 0.1, "f4")
    found = bench.to_host(outcomes(bench, np.dot, a, a)[0])
    np.testing.assert_allclose(found, np.dot(a.astype("f8"), a.astype("f8")), 3e-7)


@fuses
@pytest.mark.parametrize(
    ("call", "launches"),
    [
        (lambda xp, x: xp.trapezoid(x, dx=0.5, axis=0), 1),
        (lambda xp, x: xp.trapezoid(x, x[0] * 1), 3),
        (lambda xp, x: xp.trapezoid(x, x[:, 0], axis=-2), 2),
        (lambda xp, x: xp.trapezoid(x, x[::-1], axis=0), 2),
    ],
)
def test_trapezoid(bench, call, launches):
    x = values((9, 12))
    found = outcomes(bench, lambda x: call(bench.cupy, x), x)
    assert found[1] == launches
    assert_same(bench.to_host(found[0]), call(np, x))


@fuses
@pytest.mark.parametrize("equal_nan", [False, True])
@pytest.mark.parametrize("function", [np.allclose, np.array_equal])
def test_comparisons_are_one_launch(bench, function, equal_nan):
    x = np.array([1, np.inf, 0, np.nan], "f4")
    for y in x, x * np.float32(1 + 1e-6), x + 1, x[::-1], np.nan_to_num(x):
        found, launches = outcomes(bench, lambda a, b: function(a, b, equal_nan=equal_nan), x, y)
        assert (launches, bench.to_host(found)) == (1, function(x, y, equal_nan=equal_nan))
