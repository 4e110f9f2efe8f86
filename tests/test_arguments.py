"""`dtype`, `out`, `where`, `initial`, `ddof`, `mean` and `b`, and the errors that they raise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cupyx_accel as ca
from tests.reference import sample

pytestmark = [
    pytest.mark.beyond_cupy,
    pytest.mark.cover(0, small=2),  # arguments make the same formula on either route
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

GRID = np.array([[1, 2, 3], [4, 5, 6]], "f4")


@pytest.mark.parametrize(
    ("function", "values", "given", "dtype", "expected"),
    [
        ("sum", [0.9, 0.9, -1.9], "f4", "i4", -1),
        ("sum", [200, 100], "u1", "u1", 44),
        ("sum", [-1, -2], "i1", "u8", 2**64 - 3),
        ("sum", [2**24, 1, 1, 1], "f4", "f8", 2**24 + 3),
        ("sum", [1, -1], "i4", "?", True),
        ("sum", [3, 4], "u2", "c8", 7),
        ("nansum", [1.5, np.nan, 2.5], "f8", "i8", 3),
        ("prod", [16, 17], "u1", "u1", 16),
        ("mean", [1, 2, 4], "i4", "i4", 2),
        ("mean", [200, 100], "u1", "u1", 22),
        ("mean", [1, 2], "i8", "f4", 1.5),
        ("var", [1, 3], "f4", "f8", 1),
        ("var", [1, 5], "f4", "c8", 4),
        ("cumsum", [100, 100], "i1", "i1", [100, -56]),
        ("nancumprod", [2.5, np.nan, 3.5], "f4", "i4", [2, 2, 6]),
    ],
)
def test_dtype(machine, function, values, given, dtype, expected):
    got = machine.run(getattr(ca, function), np.array(values, given), dtype=dtype)
    assert_array_equal(got, np.array(expected, dtype), strict=True)


@pytest.mark.cover(0, small=1)
@pytest.mark.parametrize("function", ["sum", "cumsum"])
@pytest.mark.parametrize("keyword", ["dtype", "out"])
def test_dropping_an_imaginary_part_warns_the_caller_once(ours, function, keyword):
    x, expected = np.array([1 + 2j, 3 + 4j]), getattr(np, function)([1.0, 3.0])
    option = "f8" if keyword == "dtype" else np.zeros_like(expected)
    with pytest.warns(np.exceptions.ComplexWarning) as caught:
        got = ours.run(getattr(ca, function), x, **{keyword: option})
    assert_array_equal(got, expected)
    assert [warning.filename for warning in caught] == [ours.call.__code__.co_filename]


def test_a_real_meanvar_of_complex_numbers_warns_and_keeps_their_variance(ours):
    with pytest.warns(np.exceptions.ComplexWarning):
        got = ours.run(ca.meanvar, np.array([1 + 2j, 3 + 4j]), dtype="f8")
    assert_array_equal(got, [2.0, 2.0], strict=True)


@pytest.mark.parametrize("function", ["mean", "var", "std", "meanvar", "nanstd", "nanmax"])
def test_a_warning_about_data_points_at_the_caller(function):
    with pytest.warns(RuntimeWarning) as caught:
        getattr(ca, function)([np.nan] if function.startswith("nan") else [])
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.cover(0, small=1)
@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i4"])
@pytest.mark.parametrize("function", ["sum", "max", "mean", "cumsum"])
def test_out_may_be_strided_and_of_another_dtype(machine, function, dtype):
    expected = getattr(np, function)(GRID, axis=1)
    buffer = machine.array(np.full((*expected.shape, 2), 99, dtype))
    out = buffer[::-1][..., 0]
    assert machine.call(getattr(ca, function), machine.array(GRID), axis=1, out=out) is out
    assert_array_equal(machine.get(buffer)[::-1][..., 0], expected)
    assert (machine.get(buffer)[..., 1] == 99).all()


def test_a_wider_out_widens_the_sum(ours):
    out = ours.array(0, "f8")
    ours.call(ca.sum, ours.array([2**24, 1, 1, 1], "f4"), out=out)
    assert ours.get(out) == 2**24 + 3


@pytest.mark.parametrize("axis", [0, 1])
def test_out_may_overlap_the_input(machine, axis):
    x = sample("sum", (1500, 1500), "i8")
    held = machine.array(x)
    machine.call(ca.sum, held, axis, out=held[-1])
    assert_array_equal(machine.get(held), [*x[:-1], x.sum(axis)])


@pytest.mark.parametrize("select", [np.s_[1:], np.s_[:0:-1]])
def test_a_scan_may_write_over_a_shifted_input(machine, select):
    x = sample("cumsum", (30_001,), "i8")
    held = machine.array(x)
    machine.call(ca.cumsum, held[:-1], out=held[select])
    assert_array_equal(machine.get(held)[select], np.cumsum(x[:-1]))


def test_a_plan_made_for_a_separate_out_is_not_reused_for_one_that_overlaps(native):
    x = sample("sum", (1100, 1100), "i8")
    held = native.array(x)
    native.call(ca.sum, held, 1, out=native.array(x[0]))
    assert_array_equal(native.get(native.call(ca.sum, held, 1, out=held[1000])), x.sum(1))


@pytest.mark.cover(2)
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("mask_shape", [(70, 45), (45,), (70, 1)])
@pytest.mark.parametrize(
    ("function", "options"),
    [("sum", {"initial": 10}), ("nanmax", {"initial": -1}), ("mean", {}), ("std", {}), ("all", {})],
)
def test_where(machine, function, options, mask_shape, axis):
    x = sample(function, (70, 45), "f8").round()
    where = np.random.default_rng(2).random(mask_shape) < 0.6
    got = machine.run(getattr(ca, function), x, axis, where=where, **options)
    assert_allclose(got, getattr(np, function)(x, axis, where=where, **options), 1e-13, strict=True)


def test_where_in_another_memory_order_and_in_folded_rows(ours):
    x = sample("sum", (4003, 3), "i4")
    where = np.random.default_rng(3).random((3, 4003)) < 0.5
    got = ours.call(ca.sum, ours.array(x), 0, where=ours.array(where).T[::-1])
    assert_array_equal(ours.get(got), x.sum(0, where=where.T[::-1]))


def test_where_as_a_scalar(ours):
    assert ours.run(ca.sum, GRID, where=False, initial=2) == 2
    assert ours.run(ca.sum, GRID, where=np.True_) == 21
    assert np.isnan(ours.run(ca.mean, GRID, where=False))


@pytest.mark.parametrize(
    ("function", "x", "initial", "expected"),
    [
        ("sum", GRID, 0.5, 21.5),
        ("sum", np.array([1, 2], "u1"), 1000, 1003),
        ("sum", np.array([1, 2], "i4"), 2.9, 5),
        ("sum", np.array([1j], "c16"), 2 + 3j, 2 + 4j),
        ("prod", GRID, 2, 1440),
        ("min", GRID, 0, 0),
        ("min", GRID, np.nan, np.nan),
        ("max", np.empty(0, "i1"), -5, -5),
        ("nanmin", np.array([np.nan], "f2"), 3, 3),
    ],
)
def test_initial(machine, function, x, initial, expected):
    assert_array_equal(machine.run(getattr(ca, function), x, initial=initial), expected)


def test_each_initial_gets_its_own_answer(ours):
    assert [ours.run(ca.sum, GRID, initial=value) for value in (1, 2, 1.5)] == [22, 23, 22.5]


@pytest.mark.parametrize(
    ("function", "options", "expected"),
    [
        ("var", {"ddof": 1}, 3.5),
        ("var", {"correction": 2.5}, 5),
        ("var", {"ddof": 6}, np.inf),
        ("var", {"ddof": 9}, np.inf),
        ("nanvar", {"ddof": 6}, np.nan),
        ("var", {"mean": 0}, 91 / 6),
        ("std", {"mean": np.array([[2], [5]], "f4"), "axis": 1}, [(2 / 3) ** 0.5] * 2),
    ],
)
def test_ddof_and_mean(machine, function, options, expected):
    got = machine.run(getattr(ca, function), GRID, **options)
    assert_allclose(got, np.array(expected, "f4"), 3e-7, strict=True)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("b_shape", [None, (), (50,), (30, 50), (2, 1, 50)])
@pytest.mark.parametrize("return_sign", [False, True])
def test_logsumexp_as_in_scipy(machine, return_sign, b_shape, dtype):
    special = pytest.importorskip("scipy.special")
    x = sample("logsumexp", (30, 50), dtype)
    b = None if b_shape is None else sample("sum", b_shape, "f8", seed=4)[()]
    got = machine.run(ca.logsumexp, x, -1, b, return_sign=return_sign)
    expected = special.logsumexp(x, -1, b, return_sign=return_sign)
    for own, theirs in zip(got, expected, strict=True) if return_sign else [(got, expected)]:
        assert_allclose(own, theirs, 1e-12, 1e-12, strict=True)


@pytest.mark.parametrize(
    ("function", "options", "error", "named"),
    [
        ("sum", {"axis": 2}, np.exceptions.AxisError, "axis"),
        ("sum", {"axis": (0, -2)}, ValueError, "axis"),
        ("sum", {"axis": 1.0}, TypeError, "axis"),
        ("sum", {"axis": (1.0,)}, TypeError, "axis"),
        ("sum", {"axis": True}, TypeError, "axis"),
        ("sum", {"axis": [0]}, TypeError, "axis"),
        ("argmax", {"axis": (0,)}, TypeError, "axis"),
        ("cumsum", {"axis": (0,)}, TypeError, "axis"),
        ("cumsum", {"axis": -3}, np.exceptions.AxisError, "axis"),
        ("sum", {"dtype": "U3"}, TypeError, "dtype"),
        ("nanmean", {"dtype": "i4"}, TypeError, "dtype"),
        ("meanvar", {"dtype": "i4"}, TypeError, "dtype"),
        ("logcumsumexp", {"dtype": "i4"}, TypeError, "dtype"),
        ("sum", {"where": np.ones(3, "i4")}, TypeError, "where"),
        ("sum", {"where": np.ones(2, "?")}, ValueError, "where"),
        ("sum", {"where": None}, TypeError, "where"),
        ("max", {"where": np.ones(3, "?")}, ValueError, "initial"),
        ("sum", {"initial": [1, 2]}, ValueError, "initial"),
        ("sum", {"initial": 300, "dtype": "u1"}, OverflowError, "initial"),
        ("var", {"ddof": 1, "correction": 1}, ValueError, "correction"),
        ("var", {"ddof": "1"}, TypeError, "ddof"),
        ("var", {"mean": np.ones(2, "f4")}, ValueError, "mean"),
        ("logsumexp", {"b": np.ones(2, "f4")}, ValueError, "b has"),
        ("sum", {"out": [0]}, TypeError, "out"),
    ],
)
def test_bad_arguments(ours, function, options, error, named):
    ours.run(ca.sum, GRID, axis=1)  # equal keys, such as 1.0 and 1, must not find this plan
    ours.run(ca.sum, GRID, axis=(1,))
    with pytest.raises(error, match=named):
        ours.run(getattr(ca, function), GRID, **options)


@pytest.mark.parametrize(
    ("function", "x", "out", "error"),
    [
        ("sum", GRID, np.full(2, 7, "f4"), ValueError),
        ("cumsum", GRID, np.full((3, 2), 7, "f4"), ValueError),
        ("argmax", GRID, np.full(3, 7, "f4"), TypeError),
        ("nanargmax", GRID, np.full(3, 7, "f4"), TypeError),
        ("nanargmax", GRID, np.full(2, 7), ValueError),
        ("nanargmax", GRID * [1, np.nan, 1], np.full(3, 7), ValueError),
        ("logcumsumexp", GRID, np.full((2, 3), 7), TypeError),
        ("min", np.empty((0, 3), "f4"), np.full(3, 7, "f4"), ValueError),
        ("ptp", GRID > 2, np.full(3, 7), TypeError),
    ],
)
def test_an_error_leaves_out_untouched(ours, function, x, out, error):
    held = ours.array(out)
    with pytest.raises(error):
        ours.call(getattr(ca, function), ours.array(x), axis=0, out=held)
    assert (ours.get(held) == 7).all()


def test_nanargmin_fills_a_narrow_out(ours):
    out = ours.array([7, 7], "i4")
    assert ours.call(ca.nanargmin, ours.array(GRID * [np.nan, 1, 1]), 1, out) is out
    assert ours.get(out).tolist() == [1, 1]


def test_a_narrow_mean_leaves_a_variance_of_integers_float64(ours):
    got = ours.run(ca.var, np.array([0, 200], "u1"), mean=np.float16(-300))
    assert_array_equal(got, np.float64(170_000), strict=True)


def test_zero_dimensional_oddities_that_numpy_accepts(ours):
    assert ours.run(ca.nanmean, np.array(2.5), axis=0) == 2.5
    assert ours.get(ours.call(ca.var, ours.array(GRID), ddof=np.array(1))) == 3.5


@pytest.mark.cover(0, small=1)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("dtype", ["f8", "f2"])
@pytest.mark.parametrize("function", ["nansum", "nanprod", "nanmean", "nancumsum", "nancumprod"])
def test_nan_is_looked_for_before_the_cast(ours, function, dtype):
    got = ours.run(getattr(ca, function), np.array([complex(3, np.nan), 2]), dtype=dtype)
    assert got.flat[-1] == 2


@pytest.mark.parametrize(
    ("function", "names"),
    [
        ("sum", ["keepdims", "initial", "where"]),
        ("max", ["keepdims", "initial", "where"]),
        ("nanargmax", ["keepdims"]),
        ("var", ["keepdims", "where", "mean", "correction"]),
    ],
)
def test_numpys_mark_for_an_absent_argument(ours, function, names):
    got = ours.run(getattr(ca, function), GRID, 0, **dict.fromkeys(names, np._NoValue))
    assert_array_equal(got, getattr(np, function)(GRID, 0), strict=True)


@pytest.mark.cover(0, small=1)
@pytest.mark.parametrize("function", ["var", "nanvar", "nanstd"])
@pytest.mark.parametrize("mean", [np.array([2.0]), np.float64(2)])
def test_a_wider_mean_widens_the_result_as_in_numpy(ours, function, mean):
    got = ours.run(getattr(ca, function), GRID, mean=mean)
    assert_allclose(got, getattr(np, function)(GRID, mean=mean), 2e-7, strict=True)
