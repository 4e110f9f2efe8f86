"""segment_reduce and group_reduce."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._model.plan import Device
from tests.grouped import (
    assert_groups_right,
    labels_of,
    members_of_groups,
    members_of_segments,
    offsets_of,
)
from tests.kernels.groups import LABEL_ROUTES, ROUTES, SEGMENT_ROUTES
from tests.reference import REDUCTIONS, sample

inf, nan = np.inf, np.nan


def check_route(machine, route, func="sum", dtype="f4", kind=None):
    x, index = sample(func, route.shape, dtype), route.index(kind)
    if route.has_labels:
        members = members_of_groups(index, route.groups)
    else:
        members = members_of_segments(index)
    assert_groups_right(func, machine.run(route, x, index, func), x, members)


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_the_routes_reach_the_kernels_that_they_are_named_for(native, route):
    function, arguments, keywords = route.bound(*map(native.array, (route.values(), route.index())))
    strategy = ca.explain(function, *arguments, **keywords).strategy
    assert route.strategy in strategy
    assert "a join" in strategy


@pytest.mark.parametrize("kind", ["even", "inner", "giant", "empty"])
@pytest.mark.parametrize("route", SEGMENT_ROUTES, ids=str)
def test_segments_of_any_sizes(anywhere, route, kind):
    check_route(anywhere, route, kind=kind)


@pytest.mark.parametrize("kind", ["random", "same", "runs"])
@pytest.mark.parametrize("route", LABEL_ROUTES, ids=str)
def test_labels_in_any_order(anywhere, route, kind):
    check_route(anywhere, route, kind=kind)


@pytest.mark.parametrize("func", REDUCTIONS)
@pytest.mark.parametrize("route", [ROUTES[0], ROUTES[1], ROUTES[5]], ids=str)
def test_every_reduction(unemulated, route, func):
    check_route(unemulated, route, func)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c8", "c16"])
@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_every_dtype(unemulated, route, dtype):
    check_route(unemulated, route, ["sum", "max", "var"][len(route.name) % 3], dtype)


@pytest.mark.parametrize(
    ("route", "func", "dtype"),
    [
        (ROUTES[0], "nanargmax", "f2"),
        (ROUTES[0], "mean", "u1"),
        (ROUTES[1], "logsumexp", "f8"),
        (ROUTES[2], "var", "f4"),
        (ROUTES[4], "var", "i2"),
        (ROUTES[5], "argmin", "f8"),
        (ROUTES[6], "nanargmin", "f4"),
    ],
    ids=str,
)
def test_wider_states_and_positions(native, route, func, dtype):
    check_route(native, route, func, dtype)


VIEWS = {
    "unaligned": ((2000,), lambda x: x[3:], 0),
    "backwards": ((2000,), lambda x: x[::-2], 0),
    "rows": ((5, 1201), lambda x: x, 1),
    "rows of a short tile": ((9, 381), lambda x: x, 1),
    "padded rows": ((300, 27), lambda x: x, 0),
    "short rows": ((70, 9), lambda x: x, -1),
    "narrow": ((1000, 3), lambda x: x, 0),
    "middle": ((3, 300, 16), lambda x: x[:, :, 1:14], 1),
    "transposed": ((300, 16), lambda x: x.T, 1),
    "unaligned packs": ((300, 16), lambda x: x[:, 1:13], 0),
}


@pytest.mark.parametrize("name", VIEWS)
def test_views(anywhere, name):
    shape, view, axis = VIEWS[name]
    stored = sample("sum", shape, "f4")
    x, held = view(stored), view(anywhere.array(stored))
    offsets, labels = offsets_of("inner", x.shape[axis], 30), labels_of("random", x.shape[axis], 7)
    spaced = anywhere.array(offsets.repeat(2))[::2]
    got = anywhere.get(anywhere.call(ca.segment_reduce, held, spaced, "sum", axis=axis))
    assert_groups_right("sum", got, x, members_of_segments(offsets), axis)
    got = anywhere.get(anywhere.call(ca.group_reduce, held, labels, "sum", axis=axis, size=7))
    assert_groups_right("sum", got, x, members_of_groups(labels, 7), axis)


@pytest.mark.parametrize("shape", [(6000,), (2, 6000)])
def test_buckets_of_spaced_values(anywhere, shape):
    stored, labels = sample("sum", shape, "f4"), labels_of("random", 3000, 9000)
    x, held = stored[..., ::-2], anywhere.array(stored)[..., ::-2]
    got = anywhere.get(anywhere.call(ca.group_reduce, held, labels, "sum", axis=-1, size=9000))
    assert_groups_right("sum", got, x, members_of_groups(labels, 9000), -1)


def test_a_sort_fits_in_64_kb_of_shared_memory(emulator):
    emulator.facts = lambda device: Device(2, 75, 2**22, 2**16)
    launch, needs = emulator.launch, []

    def record(*arguments):
        needs.append(arguments[7])
        launch(*arguments)

    emulator.launch = record
    x, labels = sample("sum", (1500,), "c16"), labels_of("random", 1500, 2**18)
    got = ca.group_reduce(emulator.to_device(x), labels, "sum", size=2**18)
    assert max(needs) <= 2**16
    np.testing.assert_allclose(emulator.to_host(got), ca.group_reduce(x, labels, "sum", size=2**18))


@pytest.mark.parametrize("func", ["sum", "argmax"])
@pytest.mark.parametrize("transposed", [(), (0,), (0, 1)])
def test_a_label_for_each_element(anywhere, func, transposed):
    arrays = [sample(func, (40, 40), "f4"), labels_of("runs", 1600, 5).reshape(40, 40)]
    held = list(map(anywhere.array, arrays))
    for i in transposed:
        arrays[i], held[i] = arrays[i].T, held[i].T
    got = anywhere.get(anywhere.call(ca.group_reduce, *held, func, axis=None, size=5))
    assert_groups_right(func, got, arrays[0].ravel(), members_of_groups(arrays[1].ravel(), 5))


@pytest.mark.parametrize("size", [15, 16, 17, 256, 5000])
def test_a_sort_of_several_passes(native, monkeypatch, size):
    monkeypatch.setattr(tuning, "MAX_DIGIT_BITS", 4)
    x, labels = sample("sum", (700, 12), "f4"), labels_of("random", 700, size)
    assert "scatter" in ca.explain(ca.group_reduce, native.array(x), labels, "sum").strategy
    got = native.run(ca.group_reduce, x, labels, "sum", size=size)
    assert_groups_right("sum", got, x, members_of_groups(labels, size))


@pytest.mark.parametrize("kind", ["even", "giant", "empty"])
@pytest.mark.parametrize("count", [9, 300])
def test_a_tall_tree_of_pieces(native, monkeypatch, kind, count):
    monkeypatch.setattr(tuning, "JOIN_RADIX_BITS", 2)
    monkeypatch.setattr(tuning, "MAX_ROWS", tuning.MIN_ROWS)
    route = ROUTES[1]._replace(shape=(3000, 12), groups=count)
    check_route(native, route, kind=kind)


def test_labels_beyond_32_bits_belong_to_no_group(anywhere):
    labels = np.array([1, 2**32 + 1, -(2**32) + 1, 0, 2**63 - 1])
    got = anywhere.run(ca.group_reduce, np.array([1, 2, 4, 8, 16], "f4"), labels, "sum", size=2)
    assert got.tolist() == [8, 1]


def test_a_negative_byte_belongs_to_no_group(anywhere):
    labels = np.array([-1, 127, -128], "i1")
    got = anywhere.run(ca.group_reduce, np.array([1, 2, 4], "f4"), labels, "sum", size=300)
    np.testing.assert_array_equal(got, 2 * (np.arange(300) == 127))


def test_the_size_is_the_greatest_label_plus_one(anywhere):
    x = np.array([1, 2, 4], "f4")
    got = anywhere.run(ca.group_reduce, x, np.array([3, -1, 3], "i4"), "sum")
    assert got.tolist() == [0, 0, 0, 5]
    assert anywhere.run(ca.group_reduce, x, np.array([-3, -1, -3], "i4"), "sum").shape == (0,)


def test_one_group_never_touches_another(anywhere):
    x = np.array([1e30, nan, 1e-9, inf, -inf, 3], "f4").repeat(700)
    expected = np.array([7e32, nan, 7e-7, inf, -inf, 2100], "f4")
    by_segment = anywhere.run(ca.segment_reduce, x, np.arange(7) * 700, "sum")
    by_label = anywhere.run(ca.group_reduce, x, np.arange(4200, dtype="i4") // 700, "sum", size=6)
    np.testing.assert_allclose([by_segment, by_label], [expected] * 2, rtol=3e-7)


@pytest.mark.parametrize(
    ("func", "values", "fill", "expected"),
    [
        ("max", [-inf, -inf], None, [-inf, nan]),
        ("nanmean", [nan, nan], 7, [nan, 7]),
        ("nanargmax", [nan, nan], 7, [-1, 7]),
    ],
)
def test_only_an_empty_group_is_filled(anywhere, func, values, fill, expected):
    got = anywhere.run(ca.segment_reduce, np.array(values), [0, 2, 2], func, fill_value=fill)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(("shape", "size"), [((0,), 2), ((0, 12), 2), ((3, 0), 2), ((3,), 0)])
def test_no_elements_or_no_groups(anywhere, shape, size):
    x, expected = np.ones(shape, "f4"), np.zeros((size, *shape[1:]), "f4")
    got = anywhere.run(ca.segment_reduce, x, np.zeros(size + 1, int), "sum")
    np.testing.assert_array_equal(got, expected, strict=True)
    got = anywhere.run(ca.group_reduce, x, np.zeros(len(x), "i4"), "sum", size=size)
    np.testing.assert_array_equal(got, expected, strict=True)


def test_ddof(unemulated):
    x, labels = np.array([1e6, 3, 1e6 + 2], "f4"), np.array([0, 1, 0])
    np.testing.assert_array_equal(
        unemulated.run(ca.group_reduce, x, labels, "var", ddof=1), [2, nan]
    )
    assert unemulated.run(ca.segment_reduce, x[::2], [0, 2], "nanstd", ddof=1.5).tolist() == [2]


def test_norms(unemulated):
    x = np.array([3e30, 4e30, 3e-30, 4e-30], "f4")
    got = unemulated.run(ca.segment_reduce, x, [0, 2, 4, 4], "vector_norm")
    np.testing.assert_allclose(got, [5e30, 5e-30, 0], rtol=1e-6)


def test_bfloat16(unemulated):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x, labels = np.ones(2048, bfloat16), np.arange(2048) % 2 * 2
    for func, expected in ("sum", [1024, 0, 1024]), ("max", [1, nan, 1]):
        got = unemulated.run(ca.group_reduce, x, labels, func)
        assert got.dtype == bfloat16
        np.testing.assert_array_equal(got.astype("f4"), expected)


X = np.ones((4, 2), "i4")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ca.segment_reduce(X, [0, 3, 2], "sum"), ValueError, "must not fall"),
        (lambda: ca.segment_reduce(X, np.array([3, 2], "u1"), "sum"), ValueError, "must not fall"),
        (lambda: ca.segment_reduce(X, [-1, 2], "sum"), ValueError, "outside 0 to 4"),
        (lambda: ca.segment_reduce(X, [0, 3], "sum", axis=1), ValueError, "outside 0 to 2"),
        (lambda: ca.segment_reduce(X, [], "sum"), ValueError, "one axis and an element"),
        (lambda: ca.segment_reduce(X, [0.0, 2.0], "sum"), TypeError, "must be integers"),
        (lambda: ca.segment_reduce(X, [0, 2], "sum", axis=None), TypeError, "axis must be"),
        (lambda: ca.segment_reduce(X, [0, 2], "sum", axis=2), np.exceptions.AxisError, "bounds"),
        (lambda: ca.segment_reduce(X, [0, 2], "minmax"), ValueError, "func must be one of"),
        (lambda: ca.segment_reduce(X, [0, 2], np.sum), TypeError, "func must be a name"),
        (lambda: ca.segment_reduce(X, [0, 2], "sum", ddof=1), ValueError, "no meaning for sum"),
        (lambda: ca.segment_reduce(X, [0, 2], "var", ddof="1"), TypeError, "real number"),
        (lambda: ca.segment_reduce(X, [0, 2], "max", fill_value=[1, 2]), TypeError, "a scalar"),
        (lambda: ca.group_reduce(X, [0, 1], "sum"), ValueError, r"axis=0 needs \(4,\)"),
        (lambda: ca.group_reduce(X, [0] * 4, "sum", axis=None), ValueError, r"needs \(4, 2\)"),
        (lambda: ca.group_reduce(X, [0] * 4, "sum", size=-1), ValueError, "not be negative"),
        (lambda: ca.group_reduce(X, [0] * 4, "sum", size=2.0), TypeError, "size must be"),
        (lambda: ca.group_reduce(X.astype(str), [0] * 4, "max"), TypeError, "not numeric"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("fill", [nan, np.float32(nan), 0.5, -1, np.int64(300), np.complex64(1j)])
def test_a_fill_never_wraps_or_loses_a_part(fill):
    with pytest.raises((ValueError, OverflowError, TypeError), match="does not fit uint8"):
        ca.segment_reduce(X.astype("u1"), [0, 0], "max", fill_value=fill)


@pytest.mark.parametrize(
    ("func", "fill"), [("max", 255.0), ("mean", 0.5), ("argmax", -7), ("sum", np.uint64(2**64 - 1))]
)
def test_a_fill_need_only_fit_the_result(func, fill):
    assert ca.segment_reduce(np.ones(2, "u1"), [0, 0], func, fill_value=fill).tolist() == [fill]


def test_host_offsets_are_checked_beside_a_device_array(native):
    with pytest.raises(ValueError, match="must not fall"):
        ca.segment_reduce(native.array(X), [0, 3, 2], "sum")
    with pytest.raises(TypeError, match="offsets is on GPU 0, but a is on the host"):
        ca.segment_reduce(X, native.array([0, 2]), "sum")
