"""bincount and histogram."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._runtime.gpu import gpu
from tests.chunked import chunks_for
from tests.emulator.stock_kernels import emulate_stock_kernels

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=40_003)


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "limit", "minlength"),
    [
        ("u1", 256, 0),
        ("?", 2, 0),
        ("i1", 100, 300),
        ("i4", 10, 0),
        ("i4", 10, 1000),
        ("i4", 1000, 10),
        ("i4", 70_000, 0),  # two windows
        ("i4", 2**20, 0),  # behind a cache
    ],
)
def test_bincount(anywhere, dtype, limit, minlength):
    x = RANDOM.integers(0, limit, 70_001).astype(dtype)
    x[500:900] = x[0]
    got = anywhere.get(anywhere.call(ca.bincount, anywhere.array(x)[1:], minlength=minlength))
    assert_same(got, np.bincount(x[1:], minlength=minlength))


def test_a_cache_for_each_of_several_windows(native, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_WINDOWS", 0)
    monkeypatch.setattr(tuning, "WINDOW_L2_SHARE", 0.001)
    # Three windows, on any GPU.
    bins = gpu().facts(0).l2_bytes // 3000
    x = RANDOM.integers(0, bins, 2 * bins, "i4")
    assert "in 3 windows" in ca.explain(ca.bincount, native.array(x), minlength=bins).strategy
    assert_same(native.run(ca.bincount, x, minlength=bins), np.bincount(x, minlength=bins))


@pytest.mark.parametrize("length", [0, 1, 3, 9001])
def test_bincount_of_few_or_spaced_values(anywhere, length):
    x = RANDOM.integers(0, 5, length, "i4")
    for step in (1, -1, 2):
        got = anywhere.get(anywhere.call(ca.bincount, anywhere.array(x)[::step]))
        assert_same(got, np.bincount(x[::step]))


@pytest.mark.parametrize("minlength", [0, 20])
def test_weights_add_up_in_float64(anywhere, minlength):
    x, weights = np.array([0, 3, 3], "i4"), np.array([0.5, 2**24, 1], "f4")
    assert_same(
        anywhere.run(ca.bincount, x, weights, minlength), np.bincount(x, weights, minlength)
    )


@pytest.mark.parametrize("minlength", [0, 2])
def test_no_weights_add_up_to_zeros(anywhere, minlength):
    got = anywhere.run(ca.bincount, np.zeros(0, "i4"), np.zeros(0, "f4"), minlength)
    assert_same(got, np.zeros(minlength))


@pytest.mark.parametrize("dtype", ["i1", "i4"])
@pytest.mark.parametrize("weights", [None, np.ones(3, "f4")])
def test_a_negative_value(anywhere, dtype, weights):
    with pytest.raises(ValueError, match="no negative"):
        anywhere.run(ca.bincount, np.array([1, -1, 2], dtype), weights)


def check_histogram(machine, x, *arguments, **options):
    got = machine.run(ca.histogram, x, *arguments, **options)
    for each, expected in zip(got, np.histogram(x, *arguments, **options), strict=True):
        assert_same(each, expected)


@pytest.mark.parametrize(
    ("bins", "limits"),
    [(256, (-4, 4)), (7, (0.1, 0.8)), (1, (-1, 1)), (5000, (1, 1.001)), (10, None), ("fd", None)],
)
def test_values_on_and_beside_the_edges(anywhere, bins, limits):
    x = NORMAL.astype("f4")
    edges = np.histogram_bin_edges(x, bins, limits)
    near = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]
    strays = [np.array([np.nan, np.inf, -np.inf, 3e38], "f4")] if limits else []
    check_histogram(anywhere, np.concatenate([x, *near, *strays]), bins, limits)


@pytest.mark.parametrize(
    "edges",
    [[-3, -0.1, 0, 0, 0.5, 9], [-np.inf, 0, 1, np.inf], [0.0, 0.0], [1.0], [-1e308, 0, 1e308]],
)
def test_uneven_edges(anywhere, edges):
    check_histogram(anywhere, np.append(NORMAL, [*edges, np.nan]), np.array(edges))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8", "f4", "f8"])
def test_every_dtype(unemulated, dtype):
    x = abs(NORMAL * 60).astype(dtype)
    check_histogram(unemulated, x, 64, (0, 256))
    check_histogram(unemulated, x[:40_000].reshape(200, 200).T, [0, 1, 50, 51])
    check_histogram(unemulated, x[:0])


def test_integers_that_float64_cannot_tell_apart(anywhere):
    check_histogram(anywhere, 2**60 + np.arange(9), 2**60 + np.array([1, 2, 5, 7]))


NEAR_POWERS = np.array([2**n + step for n in (53, 60, 61) for step in range(-2, 3)] + [2**63 - 1])


@pytest.mark.parametrize(
    "limits",
    [
        (2**60, 2**61),
        (2**60 + 1, 2**61 - 1),
        (-1, 2**53),
        (2.0**60, 2**61),
        (2**60, 2.0**61),
        np.array([2**63, 2**63 + 2**20], "u8"),
        np.array([2**60, 2**63 + 5], "u8"),
    ],
    ids=str,
)
def test_integers_that_round_onto_the_ends_of_the_range(anywhere, limits):
    check_histogram(anywhere, NEAR_POWERS, 2, limits)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize("bins", [2, 5000, "sqrt", [2.0**60, 2.0**61]], ids=str)
def test_a_range_of_large_integers_with_each_option(unemulated, dtype, bins):
    x, limits = NEAR_POWERS.astype(dtype), (2**60, 2**61)
    check_histogram(unemulated, x, bins, limits, density=True)
    if bins != "sqrt":
        check_histogram(unemulated, x, bins, limits, weights=np.arange(16.0))


@pytest.mark.parametrize("kind", ["numpy", "emulator"])
def test_a_range_of_large_integers_across_chunks(request, kind):
    chunks, arguments = chunks_for(request, kind), (2, (2**60, 2**61))
    counts, _ = ca.histogram(chunks.array(NEAR_POWERS, 16 if kind == "emulator" else 7), *arguments)
    assert_same(chunks.get(counts), np.histogram(NEAR_POWERS, *arguments)[0])


def test_the_weights_of_one_bin_never_touch_another(anywhere):
    x, weights = np.array([0.5, 2, 7, -1]), np.array([1, 1e-9, np.nan, np.inf], "f4")
    counts, _ = anywhere.run(ca.histogram, x, [0.0, 1, 2], weights=weights)
    assert_same(counts, weights[:2])


@pytest.mark.parametrize("dtype", ["i1", "u8", "f8", "c8"])
def test_weights_keep_their_dtype(unemulated, dtype):
    check_histogram(unemulated, NORMAL[:90], 5, (-1, 1), weights=np.ones(90, dtype))


def test_density(anywhere, request, monkeypatch):
    if "emulator" in request.node.name:
        emulator = request.getfixturevalue("emulator")
        emulate_stock_kernels(emulator, monkeypatch)
        monkeypatch.setattr(emulator.cupy.ndarray, "sum", lambda x: emulator.to_host(x).sum())
    check_histogram(anywhere, NORMAL, [-1, 0, 0.5, 3], density=True)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ca.bincount([[1]]), ValueError, "one axis"),
        (lambda: ca.bincount(np.ones(2)), TypeError, "must be integers"),
        (lambda: ca.bincount([1], minlength=-1), ValueError, "not be negative"),
        (lambda: ca.bincount([1], minlength=None), TypeError, "must be an integer"),
        (lambda: ca.bincount([1], [1, 2]), ValueError, "weights has shape"),
        (lambda: ca.bincount([1], [1j]), TypeError, "float64 cannot hold"),
        (lambda: ca.bincount([2**62]), ValueError, "too long a result"),
        (lambda: ca.histogram([1], 0), ValueError, "must be positive"),
        (lambda: ca.histogram([1], 2.5), TypeError, "must be an integer"),
        (lambda: ca.histogram([1], [2, 1]), ValueError, "increase monotonically"),
        (lambda: ca.histogram([1], 2, (3, 1)), ValueError, "larger than min"),
        (lambda: ca.histogram([1, np.nan]), ValueError, "not finite"),
        (lambda: ca.histogram([1], "auto", weights=[1]), TypeError, "takes weights"),
        (lambda: ca.histogram([1j]), TypeError, "no complex"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()
