"""`isclose`, whose roundings must be stock's."""

import pytest

import cupyx_accel as ca


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8"])
def test_isclose_has_stocks_answer_at_the_very_border(monkeypatch, dtype):
    import cupy

    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    y = cupy.random.RandomState(0).rand(10**6).astype(dtype)
    x = y + (0.3 + 0.7 * abs(y))
    expected = cupy.isclose(x, y, 0.7, 0.3)
    with ca.overrides():
        found = cupy.isclose(x, y, 0.7, 0.3)
    assert 0 < int(expected.sum()) < y.size
    assert (found == expected).all()
