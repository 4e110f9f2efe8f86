"""Users' kernels are taken only where their macros and numbers mean what they do in stock."""

import itertools

import numpy as np
import pytest

import cupyx_accel as ca
from tests.test_reduction_kernel import SUM

cupy = pytest.importorskip("cupy")

HIDDEN = {
    "an argument": {"post_map_expr": "z = a + sqrt(z)"},
    "the output": {"post_map_expr": "z = a + OLD", "preamble": "#define OLD z"},
    "through another": {
        "post_map_expr": "z = F(a)",
        "preamble": "#define G z\n# define F(v) \\\n v + G",
    },
    "after a comment": {"post_map_expr": "z = a + OLD", "preamble": "/**/ #define/**/OLD z"},
    "by an option": {"post_map_expr": "z = a + OLD", "options": ("-DOLD=z",)},
    "pasted": {
        "out_params": "T zz",
        "post_map_expr": "zz = a + P(z)",
        "preamble": "#define P(v) v##v",
    },
    "the operator": {"reduce_expr": "max(a, b)", "preamble": "#define max(a, b) (a + b + 1)"},
    "the identity": {"identity": "false", "options": ("-Dfalse=1",)},
    "an overload": {"reduce_expr": "fmax(a, b)", "preamble": "__device__ T fmax(T a, int b);"},
    "a thread": {"map_expr": "x * LANE", "options": ("-DLANE=threadIdx.x",)},
    "a header": {"preamble": '#include "/mine/macros.h"'},
}


def explained(emulator, changes):
    kernel = ca.ReductionKernel(**SUM | changes)
    x, out = emulator.to_device(np.ones((9, 8))), emulator.to_device(np.ones(8))
    return ca.explain(kernel, x, out, axis=0)


@pytest.mark.parametrize("changes", HIDDEN.values(), ids=HIDDEN)
def test_what_brackets_or_a_macro_may_hide_is_left_to_cupy(emulator, changes):
    explanation = explained(emulator, changes)
    assert explanation.accelerator == "default"
    assert "compile" not in explanation.declined["native"]


def test_a_harmless_macro_is_taken(emulator):
    changes = {"post_map_expr": "z = HALF(a)", "preamble": "#define HALF(v) v / 2\n#define OLD z"}
    assert explained(emulator, changes).accelerator == "native"


@pytest.mark.gpu
def test_an_output_that_a_macro_reads():
    kernel, out = ca.ReductionKernel(**SUM | HIDDEN["the output"]), cupy.full(8, 5, "f4")
    assert kernel(cupy.ones((9, 8), "f4"), out, axis=0).tolist() == [14] * 8


def test_a_method_keeps_the_second_tracer_if_the_first_promotes_otherwise(emulator, monkeypatch):
    """The two differ before CuPy 14.3. Here the first is made to widen float32 beside a float."""
    history = cupy._core.fusion._FusionHistory
    variable_for, x = history._get_fusion_var, emulator.to_device(np.full((3, 10), 200, "f4"))

    def never_weak(history, value):
        variable = variable_for(history, value)
        variable.is_weak = False
        return variable

    monkeypatch.setattr(cupy._core.new_fusion.Fusion, "__call__", lambda *args: "second tracer")
    with ca.overrides():
        assert emulator.to_host(cupy.fuse(lambda x: (x * 0.5).sum(1))(x)).tolist() == [1000] * 3
        monkeypatch.setattr(history, "_get_fusion_var", never_weak)
        assert cupy.fuse(lambda x: (x * 0.5).sum(1))(x) == "second tracer"


def scaled(x, number):
    return (x * number).sum(1)


def halved(x, number):
    return ((x * 0.5) > number).sum(1)


def afterwards(x, number):
    return x.max(1) + number


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f2", "f4"])
@pytest.mark.parametrize("function", [scaled, halved, afterwards])
def test_numbers_promote_as_in_stock(function, dtype):
    x = cupy.full((10, 100), 200).astype(dtype)
    for number in itertools.chain([2, 0.5], [np.float32(3)] * (dtype == "u1")):
        expected = cupy.fuse(function)(x, number).get()
        with ca.overrides():
            np.testing.assert_array_equal(
                cupy.fuse(function)(x, number).get(), expected, strict=True
            )
