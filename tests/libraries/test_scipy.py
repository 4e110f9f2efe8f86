"""SciPy's log-sums by the array API, and cupyx's statistics by label."""

import importlib

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from tests import routes
from tests.libraries.comparing import assert_only, on_gpu_only, with_gaps
from tests.reports import table_of

special = pytest.importorskip("scipy.special")
ndimage = pytest.importorskip("scipy.ndimage")
# Taken before the overrides are on, as a program's first lines do.
logsumexp, softmax, log_softmax = special.logsumexp, special.softmax, special.log_softmax

SCORES = np.random.default_rng(0).normal(0, 30, (7, 8)).astype("f4")
SCORES[0], SCORES[1, 2], SCORES[2, 3], SCORES[3, 4] = -np.inf, -np.inf, np.inf, np.nan
WEIGHTS = np.linspace(-1, 2.5, 8, dtype="f4")


@pytest.fixture
def array_api(monkeypatch):
    """It goes before `cupy`, or SciPy would keep the emulator's stand-ins for good."""
    pytest.importorskip("cupy")
    switch = pytest.importorskip("scipy._lib._array_api_override")
    importlib.import_module(f"{switch.array_api_compat.__name__}.cupy")
    monkeypatch.setattr(switch, "SCIPY_ARRAY_API", "1")


@pytest.mark.parametrize("function", [logsumexp, softmax, log_softmax])
@pytest.mark.parametrize(("rows", "axis"), [(slice(None), 1), *on_gpu_only((slice(4, None), None))])
def test_special_values_are_scipys(array_api, compare, function, rows, axis):
    report = compare(lambda x: function(x, axis=axis), SCORES[rows], atol=1e-6)
    assert report == [f"{function.__name__} native 1"]


def test_logsumexp_with_options(array_api, compare):
    def call(x, b):
        return logsumexp(a=x, axis=-1, b=b, keepdims=True, return_sign=True)

    assert_only(compare(call, SCORES[[1, 4, 5]], WEIGHTS), "logsumexp")
    assert_only(compare(logsumexp, np.arange(5, dtype="i2")), "logsumexp")


def test_what_is_left_to_scipy(array_api, compare):
    rows = compare(lambda x: softmax(x, 1), np.arange(6).reshape(2, 3))
    assert any(row.startswith("softmax stock CuPy 1 CuPy has its own dtypes") for row in rows)


def test_without_the_array_api_scipy_still_refuses(cupy):
    with ca.overrides(), pytest.raises(TypeError, match="Implicit conversion"):
        softmax(cupy.asarray(SCORES))


def test_explain(array_api, cupy):
    with ca.overrides():
        assert ca.explain(logsumexp, cupy.asarray(SCORES), axis=1).accelerator == "native"


STATISTICS = ["sum_labels", "mean", "variance", "standard_deviation", "minimum", "maximum"]
LABELS = np.random.default_rng(1).choice([0, 1, 2, 4, 5, 9], (12, 10)).astype("i4")
INDEX = np.array([4, 1, 3, 0, 4, 7, 2])  # out of order, with labels that repeat or are absent


def by_label(compare, name, *arrays):
    ours = getattr(pytest.importorskip("cupyx.scipy.ndimage"), name)
    return compare(ours, *arrays, reference=getattr(ndimage, name))


@pytest.mark.parametrize("dtype", ["f4", *on_gpu_only("u2", "i8", "f2")])
@pytest.mark.parametrize("name", STATISTICS)
def test_statistics_by_label(compare, name, dtype):
    image = with_gaps(LABELS.shape, dtype)
    image = np.where(LABELS == 2, image, np.nan_to_num(image))
    assert_only(by_label(compare, name, image, LABELS, INDEX))


def test_labels_broadcast(compare):
    assert_only(by_label(compare, "mean", with_gaps((3, 12, 10), "u2"), LABELS, INDEX))


@pytest.mark.parametrize("name", ["mean", *on_gpu_only("variance", "maximum")])
@pytest.mark.parametrize(
    "spread", [lambda n: n + 10**6, lambda n: (n - 3) * 10**7], ids=["far", "wide"]
)
def test_labels_far_from_zero_take_a_group_each(compare, name, spread):
    image = np.nan_to_num(with_gaps(LABELS.shape))
    ours = getattr(pytest.importorskip("cupyx.scipy.ndimage"), name)
    rows = compare(
        lambda image, labels, index: ours(image, spread(labels), spread(index)),
        *(image, LABELS, INDEX),
        reference=getattr(ndimage, name),
    )
    assert_only(rows)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("labels", "index", "reason"),
    [
        (LABELS.astype("u1"), np.array([-1, 4]), "cannot hold"),
        (LABELS.astype("f4"), np.array([1.0, 2.0]), "not integers"),
    ],
)
def test_other_labels_are_left_to_cupyx(monkeypatch, labels, index, reason):
    import cupy
    from cupyx.scipy.ndimage import mean

    routes.choose(monkeypatch, "planned")
    image = with_gaps(LABELS.shape, "i4")
    with ca.overrides(), counting_calls() as tally:
        got = mean(*map(cupy.asarray, (image.astype("f8"), labels, index)))
    np.testing.assert_allclose(got.get(), ndimage.mean(image, labels, index))
    assert "ndimage.mean  stock CuPy" in table_of(tally)
    assert reason in table_of(tally)
