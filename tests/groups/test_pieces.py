"""Long arrays, which are reduced by label in pieces, and offsets that fall on the device."""

import logging

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._api.bind_bins import bind_histogram, run_histogram
from cupyx_accel._overrides.libraries.grouped import reduce_groups
from tests.grouped import assert_groups_right, labels_of, members_of_groups, offsets_of
from tests.hazards.test_groups import hostile_offsets
from tests.kernels.groups import SEGMENT_ROUTES

LENGTH = 20_011


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    for name, value in (
        ("COPIED_PIECE", 6000),
        ("UNCOPIED_PIECE", 6000),
        ("PIECE_FOR_EACH_GROUP", 0),
    ):
        monkeypatch.setattr(f"cupyx_accel._kernels.groups.tuning.{name}", value)


def values(shape):
    return np.random.default_rng(0).normal(5, 2, shape).astype("f4")


@pytest.mark.parametrize(
    ("func", "lines", "groups"),
    [("sum", (), 12), ("ptp", (), 9000), ("sum", (2,), 700), ("var", (), 12), ("argmax", (), 12)],
)
def test_along_an_axis(native, caplog, func, lines, groups):
    x, labels = values((*lines, LENGTH)), labels_of("random", LENGTH, groups)
    with caplog.at_level(logging.DEBUG, "cupyx_accel"):
        got = native.get(reduce_groups(native.array(x), native.array(labels), func, -1, groups))
    assert ("totals of the pieces" in caplog.text) == (func != "argmax")
    assert_groups_right(func, got, x, members_of_groups(labels, groups), axis=-1)


@pytest.mark.parametrize("shape", [(150, 131), (2, 9001)], ids=["rows", "parts of rows"])
def test_arrays_that_must_be_copied(native, shape):
    x, labels = values(shape), labels_of("random", shape[1], 12)
    spread = native.broadcast_to(native.array(labels), shape)[:, :-1]
    got = reduce_groups(native.array(x)[::-1, 1:], spread, "sum", None, 12)
    members = members_of_groups(np.tile(labels[:-1], shape[0]), 12)
    assert_groups_right("sum", native.get(got), x[::-1, 1:].ravel(), members)


@pytest.mark.parametrize("bins", [12, 9000])
def test_weighted_histograms(native, bins):
    x, weights = values(LENGTH), np.random.default_rng(1).integers(0, 9, LENGTH).astype("f4")
    call = bind_histogram("histogram", native.array(x), bins, (1, 9), None, weights, None, True)
    got, edges = native.get(run_histogram(call))
    np.testing.assert_array_equal(got, np.histogram(x, edges, weights=weights)[0], strict=True)


def single_falls(route):
    for place in (1, route.groups // 2, route.groups):
        offsets = offsets_of("even", route.shape[0], route.groups)
        offsets[place - 1], offsets[place] = offsets[place], offsets[place - 1]
        yield offsets


@pytest.mark.parametrize("route", SEGMENT_ROUTES, ids=str)
def test_offsets_that_fall_make_every_result_nan(native, route):
    x = native.array(route.values())
    for offsets in (*single_falls(route), *hostile_offsets(route)):
        assert np.isnan(native.get(route(x, native.array(offsets)))).all()
    assert not np.isnan(native.get(route(x, native.array(route.index())))).any()


def test_without_nan_a_fall_gives_what_empty_segments_do(native):
    offsets = native.array([0, 3, 2, 4])
    assert (
        native.get(ca.segment_reduce(native.array(values(4)), offsets, "argmax")).tolist()
        == [-1] * 3
    )
