"""Short reductions, folded rows, broadcast axes and detours, which only large arrays get."""

import logging
import random
import re

import numpy as np
import pytest

import cupyx_accel as ca
from tests.kernels.layouts import CASES, SHORT, TILES, treat_all_as_large
from tests.reference import REDUCTIONS, SCANS, assert_right, sample


@pytest.fixture
def large(native, monkeypatch):
    treat_all_as_large(monkeypatch)
    return native


def strategy(function, *arguments, **options):
    with ca.accelerators("native", strict=True):
        return ca.explain(function, *arguments, **options).strategy


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_cases_reach_their_paths_and_give_numpys_answer(large, case):
    function, values = getattr(ca, case.function), case.values()
    arguments, options = case.arguments(values, large.array)
    assert re.search(case.strategy, strategy(function, *arguments, **options))
    got = large.call(function, *arguments, **options)
    assert got is options.get("out", got)
    masks = case.options() if case.option == "where" else {}
    assert_right(case.function, large.get(got), case.viewed(values), case.axis, **masks)


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        *((function, "f4") for function in ("mean", "nanmean", "logsumexp", "prod", "nanmax")),
        *((function, "i1") for function in ("std", "argmax", "all", "count_nonzero", "ptp")),
        ("logsumexp", "c8"),
    ],
)
def test_every_copy_along_a_broadcast_axis_counts(native, function, dtype):
    values, axis = sample(function, (30, 1, 21), dtype), 1 if "arg" in function else (1, 2)
    x = np.broadcast_to(native.array(values), (30, 11, 21))
    got = native.get(native.call(getattr(ca, function), x, axis))
    assert_right(function, got, np.broadcast_to(values, x.shape), axis)


def test_an_initial_value_counts_once_and_a_mask_for_each_copy(native):
    values = np.arange(60).reshape(20, 1, 3)
    x, expected = (np.broadcast_to(each, (20, 5, 3)) for each in (native.array(values), values))
    got = native.call(ca.sum, x, 1, initial=1000)
    np.testing.assert_array_equal(native.get(got), expected.sum(1, initial=1000))
    mask = np.random.default_rng(0).random(x.shape) < 0.5
    got = native.call(ca.sum, x, 1, where=native.array(mask))
    np.testing.assert_array_equal(native.get(got), expected.sum(1, where=mask))


def test_copies_of_a_half_float_add_up_beyond_its_range(large):
    x = np.broadcast_to(large.array(np.full((9, 1), 60_000), "f2"), (9, 2**34))
    np.testing.assert_array_equal(large.get(large.call(ca.mean, x, 1)), 60_000)


def test_copies_of_an_integer_keep_their_variance_beyond_64_bits(native):
    x = np.broadcast_to(native.array([[-32768, 32767]], "i2"), (2**33, 2))
    assert native.get(native.call(ca.var, x)) == 32767.5**2


@pytest.mark.parametrize("length", [2**16 - 2, 2**16, 2**17 + 2])
def test_the_widest_variance_of_integers_is_exact(native, length):
    x = np.resize(np.array([0, 65535], "u2"), length)
    assert native.run(ca.var, x) == 32767.5**2


def test_both_results_of_a_pair_reach_every_copy(large):
    values = sample("min", (1, 300, 40), "i4")
    x = np.broadcast_to(large.array(values), (3, 300, 40))
    assert TILES in strategy(ca.minmax, x, 2)
    least, most = large.get(large.call(ca.minmax, x, 2))
    np.testing.assert_array_equal(least, np.repeat(values.min(2), 3, 0))
    np.testing.assert_array_equal(most, np.repeat(values.max(2), 3, 0))


@pytest.mark.cover(1)
@pytest.mark.parametrize("select", [np.s_[::-1, :, :64], np.s_[:, ::-1, 1:65], np.s_[..., ::2]])
@pytest.mark.parametrize("pitch", [128, 127])
def test_copies_fill_only_their_window(large, pitch, select):
    values, expected = sample("cummax", (1, 32, 64), "u1"), np.zeros((5, 32, pitch), "u1")
    held = large.array(expected)
    large.call(ca.cummax, np.broadcast_to(large.array(values), (5, 32, 64)), 2, out=held[select])
    expected[select] = np.maximum.accumulate(values, 2)
    np.testing.assert_array_equal(large.get(held), expected)


def test_an_override_of_a_transposed_array_gets_c_order_by_a_copy(large, caplog):
    caplog.set_level(logging.DEBUG, "cupyx_accel")
    values = sample("min", (70, 3, 131), "i2")
    with ca.overrides():
        got = large.array(values).T.min(1)
    assert got.flags.c_contiguous
    assert TILES in caplog.text
    np.testing.assert_array_equal(large.get(got), values.T.min(1))


@pytest.mark.parametrize("view", [np.s_[1:, :, :12], np.s_[::-1, ::2, 12:0:-1]])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_gaps_alone_take_no_detour(large, order, view):
    x = large.array(np.zeros((200, 6, 13)), "u1")[view].transpose(order)
    assert "copy" not in strategy(ca.cummax, x, 1) + strategy(ca.max, x, 1)


def test_a_block_copies_several_tiles(large, monkeypatch):
    monkeypatch.setattr("cupyx_accel._kernels.map.tuning.MIN_TRANSPOSE_BLOCKS", 4)
    values = sample("cumsum", (331, 270), "i2")
    out = large.array(np.zeros((270, 331), int))
    large.call(ca.cumsum, large.array(values).T, 0, out=out)
    np.testing.assert_array_equal(large.get(out), values.T.cumsum(0))


@pytest.mark.cover(1)
@pytest.mark.parametrize(
    "options", [{"reverse": True}, {"exclusive": True}, {"dtype": "i1"}], ids=str
)
@pytest.mark.parametrize("axis", [0, None])
def test_a_scan_across_its_input_keeps_its_options(large, axis, options):
    values = sample("cumsum", (131, 300), "i2")
    expected = ca.cumsum(values.T, axis, **options)
    out = large.array(np.zeros_like(expected))
    large.call(ca.cumsum, large.array(values).T, axis, out=out, **options)
    np.testing.assert_array_equal(large.get(out), expected)


def test_a_scan_across_its_input_keeps_its_initial_row(large):
    values = sample("cumsum", (300, 131), "i2")
    out = large.array(np.ones((132, 300), int))
    large.call(ca.cumulative_sum, large.array(values).T, axis=0, out=out, include_initial=True)
    np.testing.assert_array_equal(large.get(out), np.pad(values.T.cumsum(0), [(1, 0), (0, 0)]))


def test_a_narrower_out_does_not_round_the_input(large):
    values = np.zeros((131, 70))
    values[:, 0], values[:, 1] = 1e9 + 1, -1e9
    out = large.array(np.zeros((70, 131), "f4"))
    large.call(ca.cumsum, large.array(values).T, 0, out=out)
    np.testing.assert_array_equal(large.get(out)[1:], 1)


def test_a_scan_into_its_own_transpose(large):
    values = sample("cumsum", (150, 150), "i8")
    x = large.array(values)
    large.call(ca.cumsum, x.T, 0, out=x)
    np.testing.assert_array_equal(large.get(x), values.T.cumsum(0))


@pytest.mark.parametrize("select", [np.s_[:, :24], np.s_[:, 1:25], np.s_[:, 23::-1], np.s_[:, ::2]])
def test_short_columns_fill_only_their_window(large, select):
    values = sample("max", (3, 50, 24), "u1")
    held, expected = large.array(np.zeros((50, 48)), "u1"), np.zeros((50, 48), "u1")
    assert SHORT in strategy(ca.max, large.array(values), 0, out=held[select])
    large.call(ca.max, large.array(values), 0, out=held[select])
    expected[select] = values.max(0)
    np.testing.assert_array_equal(large.get(held), expected)


def random_view(generator, dtype, function):
    """Return values, and a function that flips, steps, crops, broadcasts or transposes them."""
    extents = [1, 2, 3, 4, 5, 8, 12, 16, 33, 64, 100, 257, 1024]
    while not 100 < np.prod(shape := generator.choices(extents, k=generator.randint(1, 5))) < 4e5:
        pass
    ways = [np.s_[:]] * 6 + [np.s_[::-1], np.s_[::2], np.s_[1:], np.s_[:1], np.s_[:1]]
    index = tuple(generator.choice(ways) if extent > 1 else np.s_[:] for extent in shape)
    order = generator.choice([range(len(shape)), generator.sample(range(len(shape)), len(shape))])

    def view(x):
        x = x[index]
        full = np.maximum(x.shape, np.minimum(shape, 5) * np.equal(x.shape, 1)).tolist()
        return np.broadcast_to(x, full).transpose(*order)

    return sample(function, shape, dtype, generator.randrange(99)), view


def check_random_call(machine, seed):
    generator = random.Random(seed)
    function = generator.choice([name for name in REDUCTIONS if "nanarg" not in name] + SCANS * 2)
    dtypes = ["f2", "f4", "f8"] + ["i1", "u1", "i2", "i4"] * (function[:3] not in ("nan", "log"))
    values, view = random_view(generator, generator.choice(dtypes), function)
    x, axes = view(values), range(values.ndim)
    axis = generator.choice([*axes, *axes, None])
    if function not in SCANS and "arg" not in function:
        axis = tuple(generator.sample(axes, generator.randint(1, x.ndim)))
    masks, options = {}, {}
    if function in ("sum", "any", "all") and generator.random() < 0.6:
        masks["where"] = np.random.default_rng(seed).random(x.shape) < 0.9
        options["where"] = machine.array(masks["where"])
    got = machine.call(getattr(ca, function), view(machine.array(values)), axis, **options)
    if function not in ("count_nonzero", "logsumexp") and generator.random() < 0.4:
        got = options["out"] = machine.array(np.zeros(got.shape, got.dtype))
        machine.call(getattr(ca, function), view(machine.array(values)), axis, **options)
    assert_right(function, machine.get(got), x, axis, **masks)


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize("seed", range(21))
def test_random_calls(large, seed):
    check_random_call(large, seed)


@pytest.mark.parametrize("native", [pytest.param("native", marks=pytest.mark.gpu)], indirect=True)
@pytest.mark.parametrize("seed", range(21, 300))
def test_more_random_calls(large, seed):
    check_random_call(large, seed)
