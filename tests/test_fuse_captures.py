"""A fused function sees every change of what it reads, and is traced again for nothing else."""

import dataclasses
import functools
import gc
import logging
import os
import sys
import types
import weakref

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._fuse import binder
from cupyx_accel._fuse.trace import Trace

x = np.arange(3.0)  # parameters have this name too, and must not be taken for it
SCALE = 2.0
LOGGER = logging.getLogger(__name__)


@pytest.fixture
def traces(monkeypatch):
    made = []
    monkeypatch.setattr(binder, "Trace", lambda: made.append(None) or Trace())
    return made


def helper(x):
    return x * SCALE


class Base:
    factor = 2.0

    def scaled(self, x):
        return x * self.factor * self.gain


class Layer(Base):
    def __init__(self):
        self.gain, self.calls, self.mean = 1.0, 0, np.zeros(10_000)

    @property
    def offset(self):
        return self.gain + 1

    def __call__(self, x):
        return super().scaled(x)

    @ca.fuse
    def forward(self, x, shift=0.0):
        return (self.scaled(x) + self.offset + shift).mean()


@dataclasses.dataclass(slots=True)
class Slotted:
    scale: float = 2.0


def set_global(patch):
    patch.setitem(globals(), "SCALE", 3.0)


def a_global():
    return lambda x: sum(x * SCALE for _ in range(2)), set_global


def a_cell():
    scale = 2

    def change(patch):
        nonlocal scale
        scale = 2.5

    return lambda x: x * scale, change


def the_sign_of_zero():
    held = [0.0]
    return lambda x: np.copysign(x, held[0]), lambda patch: held.insert(0, -0.0)


def an_attribute():
    settings = types.SimpleNamespace(inner=types.SimpleNamespace(scale=2))
    return lambda x: x * settings.inner.scale, lambda patch: setattr(settings.inner, "scale", 3)


def a_slot_through_an_alias():
    held = Slotted()
    return lambda x: (lambda each: x * each.scale)(held), lambda patch: setattr(held, "scale", 3)


def a_new_attribute():
    held = types.SimpleNamespace()
    return lambda x: x * getattr(held, "scale", 1), lambda patch: setattr(held, "scale", 3)


def a_deep_container():
    held = {"a": [[[[[{"scale": 2}]]]]]}
    return lambda x: x * held.get("a")[0][0][0][0][0]["scale"], lambda patch: held["a"][0][0][0][0][
        0
    ].update(scale=3)


def a_number_from_an_array_in_a_list():
    held = [np.ones(2)]
    return lambda x: sum(x * each[0] for each in held), lambda patch: held[0].fill(3)


def a_global_of_a_helper_in_a_list():
    steps = [functools.partial(helper)]
    return lambda x: sum(step(x) for step in steps), set_global


def a_global_of_a_fused_helper():
    inner = ca.fuse(helper)
    return lambda x: inner(x) + 1, set_global


def a_global_of_a_constructor():
    class Settings:
        def __init__(self):
            self.scale = SCALE

    return lambda x: x * Settings().scale, set_global


def a_global_behind_a_decorator():
    cached = functools.lru_cache(maxsize=0)(lambda: SCALE)
    return lambda x: x * cached(), set_global


def a_global_of_a_default():
    return lambda x, step=helper: step(x), set_global


def a_helper():
    return lambda x: helper(x), lambda patch: patch.setitem(globals(), "helper", np.exp)


def the_code_of_a_helper():
    return lambda x: helper(x), lambda patch: patch.setattr(
        helper, "__code__", (lambda x: -x).__code__
    )


def a_builtin_that_gets_shadowed():
    return lambda x: abs(x), lambda patch: patch.setitem(globals(), "abs", np.exp)


def an_import_within():
    def function(x):
        from tests.test_fuse_captures import SCALE

        return x * SCALE

    return function, lambda patch: patch.setattr(
        sys.modules["tests.test_fuse_captures"], "SCALE", 3
    )


def the_environment():
    return lambda x: x * int(os.environ.get("FUSE_SCALE", "2")), lambda patch: patch.setenv(
        "FUSE_SCALE", "3"
    )


def a_class_attribute():
    return Layer().scaled, lambda patch: patch.setattr(Base, "factor", 3)


def a_callable_object():
    layer = Layer()
    return layer, lambda patch: setattr(layer, "gain", 3)


CHANGES = [each for name, each in list(globals().items()) if name.startswith(("a_", "an_", "the_"))]


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_is_seen_and_costs_one_trace(case, traces, monkeypatch):
    function, change = case()
    fused, before = ca.fuse(function), function(x)
    for _ in range(3):
        np.testing.assert_array_equal(fused(x), before)
    change(monkeypatch)
    after = function(x)
    assert not np.array_equal(after, before)
    traces.clear()
    for _ in range(3):
        np.testing.assert_array_equal(fused(x), after)
    assert len(traces) == 1


def test_a_method_follows_its_own_instance(traces):
    first, second = Layer(), Layer()
    second.gain = 2.0
    for shift in 0.0, 1.0, 2.0:
        first.calls += 1
        assert (first.forward(x, shift), second.forward(x, shift)) == (4 + shift, 7 + shift)
    assert len(traces) == 2
    first.gain = 3.0
    assert first.forward(x) == 10
    assert ca.explain(first.forward, x).accelerator == "numpy"


def test_ordinary_code_is_traced_once(traces):
    settings, seen = {"scale": 2, "step": 0, "weights": np.zeros(10_000)}, []

    @ca.fuse
    def function(x, shift):
        LOGGER.debug("tracing %s", x)
        seen.append(x.shape)
        return sum(x * settings["scale"] + shift * np.pi for _ in range(2))

    for step in range(4):
        settings["step"] = step
        np.testing.assert_allclose(function(x, step / 2), 4 * x + step * np.pi)
    assert len(traces) == len(seen) == 1


def test_random_numbers_are_drawn_at_each_call():
    generator = np.random.default_rng(0)
    for function in (
        lambda x: x + generator.random(),
        lambda x: x + np.random.default_rng().random(),
    ):
        fused = ca.fuse(function)
        assert len({fused(x)[0] for _ in range(3)}) == 3


def test_a_helper_may_name_an_array_but_not_compute_with_it():
    weights = np.ones(3)

    def weighted(x, how):
        return x * weights if how == "all" else x * weights[0] if how == "first" else x

    fused = ca.fuse(lambda x, how: weighted(x, how))
    for weights[0] in 2, 3:
        assert (fused(x, "none")[1], fused(x, "first")[1]) == (1, weights[0])
    with pytest.raises(TypeError, match="captured from outside"):
        fused(x, "all")


def test_a_name_that_is_defined_late_is_watched_too(monkeypatch):
    fused = ca.fuse(lambda x: x * LATE)  # noqa: F821
    with pytest.raises(NameError):
        fused(x)
    for value in 2, 3:
        monkeypatch.setitem(globals(), "LATE", value)
        np.testing.assert_array_equal(fused(x), x * value)


def test_the_plan_cache_keeps_no_function_instance_or_trace_alive(monkeypatch):
    def watched():
        trace = Trace()
        references.append(weakref.ref(trace))
        return trace

    def function(x, scale):
        return np.nanargmax(x * scale)

    layer = Layer()
    references = [weakref.ref(function), weakref.ref(layer)]
    monkeypatch.setattr(binder, "Trace", watched)
    assert (ca.fuse(function)(x, 2.0), layer.forward(x)) == (2, 4)
    del function, layer
    gc.collect()
    assert [reference() for reference in references] == [None] * 4
