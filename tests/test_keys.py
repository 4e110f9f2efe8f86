"""A plan's key holds all that its request does, and nothing that a call may change freely."""

import dataclasses
import functools
import logging

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._api.bind_matmul import bind_addmm, bind_matmul
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.bind_scan import bind_scan
from cupyx_accel._api.call import request_of_call
from tests.reference import sample

VALUES = sample("sum", (8, 8), "f4")


@pytest.fixture
def arrays(emulator):
    """Square matrices, each of which differs from the first in one thing."""
    new = emulator.to_device
    found = {
        "plain": new(VALUES),
        "shape": new(VALUES)[:7],
        "strides": new(VALUES).T,
        "dtype": new(VALUES).view("i4"),
        "alignment": new(np.ones(65, "f4"))[1:].reshape(8, 8),
        "another": new(VALUES),
    }
    emulator.device = 1
    return found | {"device": new(VALUES), "host": VALUES}


def first_arrays(arrays):
    return [{"a": array} for name, array in arrays.items() if name != "another"]


def reduction_calls(arrays, monkeypatch):
    a, other = arrays["plain"], arrays["another"]
    changes = [
        *first_arrays(arrays),
        *({"function": name} for name in ("std", "nanvar")),
        *({"axis": axis} for axis in (None, 1)),
        *({"dtype": "f8"}, {"keepdims": True}, {"order": "C"}, {"ddof": 1}),
        *({"out": out} for out in (other[0], other[:, 0], a[0])),
        *({"where": where} for where in (False, other.view("?")[:, :8], other.view("?")[0, :8])),
        *({"mean": mean} for mean in (1.0, 1j, other, arrays["alignment"])),
        *({"function": "sum"} | more for more in ({}, {"initial": 1})),
        *({"function": "logsumexp"} | more for more in ({}, {"b": other}, {"return_sign": True})),
    ]
    return [bind_reduction(**{"function": "var", "a": a, "axis": 0} | each) for each in changes]


def scan_calls(arrays, monkeypatch):
    a = arrays["plain"]
    changes = [
        *first_arrays(arrays),
        *({"function": "cumprod"}, {"dtype": "f8"}, {"order": "C"}),
        *({"axis": axis} for axis in (None, 1)),
        *({flag: True} for flag in ("reverse", "exclusive", "include_initial")),
        *({"out": out} for out in (arrays["another"], arrays["strides"], a, a.T)),
    ]
    return [bind_scan(**{"function": "cumsum", "a": a, "axis": 0} | each) for each in changes]


def product_calls(arrays, monkeypatch):
    a, other = arrays["plain"], arrays["another"]
    usual = {"c": other, "a": a, "b": a, "beta": 1, "alpha": 1, "activation": None, "out": None}
    changes = [
        {},
        *({name: arrays[way]} for name in "abc" for way in ("strides", "dtype", "alignment")),
        *({"c": other[0]}, {"c": 2.0}, {"activation": "relu"}),
        *({"alpha": 2}, {"alpha": 2j}, {"beta": 0}, {"beta": 2}),
        *({"out": out} for out in (other, a.T)),
        dict.fromkeys("abc", arrays["dtype"]),
        dict.fromkeys("ac", arrays["shape"]),
    ]
    monkeypatch.delenv("CUPY_TF32", raising=False)
    calls = [bind_addmm("addmm", **usual | each) for each in changes]
    calls.append(bind_matmul("matmul", a, a, other, None, None))
    monkeypatch.setenv("CUPY_TF32", "1")
    return [*calls, bind_addmm("addmm", **usual)]


@pytest.mark.parametrize("calls_of", [reduction_calls, scan_calls, product_calls])
def test_the_key_covers_every_field_of_the_request(arrays, monkeypatch, calls_of):
    calls = calls_of(arrays, monkeypatch)
    assert len({key for key, _, _ in calls}) == len(calls)

    first, *others = map(request_of_call, calls)
    assert first not in others
    for field in dataclasses.fields(first):
        values = (getattr(request, field.name) for request in others)
        assert any(value != getattr(first, field.name) for value in values), field.name


@pytest.fixture
def new_plans(caplog):
    caplog.set_level(logging.DEBUG, "cupyx_accel")
    return lambda: sum(message.startswith("new plan") for message in caplog.messages)


@pytest.mark.parametrize(
    ("function", "name", "expected"),
    [
        (ca.sum, "initial", lambda x, value: x.sum() + value),
        (ca.max, "initial", lambda x, value: max(x.max(), value)),
        (ca.var, "mean", lambda x, value: ((x - value) ** 2).mean()),
        (ca.var, "ddof", lambda x, value: x.var(ddof=value)),
        (ca.std, "correction", lambda x, value: x.std(ddof=value)),
        (ca.logsumexp, "b", lambda x, value: np.log(value * np.exp(x).sum())),
    ],
)
def test_a_new_value_needs_no_new_plan(ours, new_plans, function, name, expected):
    for value in (0.5, 1.0, 2.0, 30.25):
        got = ours.run(function, VALUES, **{name: value})
        np.testing.assert_allclose(got, expected(VALUES.astype("f8"), value), 2e-6)
    assert new_plans() == 1


def test_new_factors_need_no_new_plan(multiplier, new_plans):
    x = np.arange(64 * 64, dtype="f2").reshape(64, 64) % 2
    for alpha, beta in ((2.0, 0.5), (-1.0, 3.0), (0.25, -2.0)):
        got = multiplier.run(ca.addmm, x, x, x, alpha=alpha, beta=beta)
        np.testing.assert_array_equal(got, alpha * (x @ x) + beta * x)
    assert new_plans() == 1


@pytest.mark.parametrize("function", ["sum", "cumsum"])
def test_addresses_that_are_equal_modulo_16_share_a_plan(native, new_plans, function):
    values = sample(function, 1000, "i4")
    held, call = native.array(values), functools.partial(native.call, getattr(ca, function))
    for plans, phase in enumerate((0, 1, 2), 1):
        for start in (phase, phase + 4, phase + 8, phase + 16, phase + 32, phase + 64):
            window = slice(start, start + 900)
            expected = getattr(np, function)(values[window])
            np.testing.assert_array_equal(native.get(call(held[window])), expected)
        assert new_plans() == plans
