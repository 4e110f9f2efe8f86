"""NVRTC must fuse the same products in our copies of a loop as in CuPy's kernel. No GPU is needed.

Both kernels are compiled to PTX, and each FMA is named by all that it is computed from.
"""

import collections
import re

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._model.plan import Program
from cupyx_accel._model.user_code import c_type, cupy_includes
from cupyx_accel._runtime import compiler
from cupyx_accel._statements.terms import number_of, term_of, ufunc_call
from tests.stock_bench import fuses
from tests.unbacked import launches_of, unbacked

INSTRUCTION = re.compile(r"^\s*(?:([a-z][\w.:]*)\s+(\{[^}]*\}|%\w+),\s*(.*);|// pinned (.*))", re.M)
REAL = re.compile(r"%fd?\d+")


def ptx_of(monkeypatch, program):
    found = []
    monkeypatch.setattr(compiler, "_check_addresses", lambda ptx, _: found.append(ptx))
    compiler.compile_program(program, 90)
    return found[0]


def stock_program(loop, are_arrays):
    """The kernel that CuPy writes for contiguous arrays."""
    types, parameters, statements = [], [], []
    for k, (dtype, is_array) in enumerate(zip(loop.inputs, are_arrays, strict=True)):
        types.append(f"typedef {c_type(dtype)} in{k}_type;")
        parameters.append(
            f"const CArray<in{k}_type, 1, 1, 1> raw{k}" if is_array else f"const in{k}_type in{k}"
        )
        statements += [f"const in{k}_type in{k}(raw{k}[_ind.get()]);"] * is_array
    source = f"""typedef {c_type(loop.outputs[0])} out0_type; {"".join(types)}\n{loop.preamble}
        extern "C" __global__ void k({", ".join(parameters)},
                                     CArray<out0_type, 1, 1, 1> out, CIndexer<1, 1> _ind) {{
        #pragma unroll 1
        CUPY_FOR(i, _ind.size()) {{
            _ind.set(i); {"".join(statements)}
            out0_type out0; {loop.routine}; out[_ind.get()] = out0;
        }} }}"""
    return Program("k", "\n".join([*cupy_includes([]), source]), dict, follows_cupy=True)


def _unknown(source):
    return "?" if source[0] in "%[" else source


def fused_products(ptx, parts, period):
    """The operands' `parts` are loaded first, or lead every `period` that are pinned."""
    instructions, names, found, seen = INSTRUCTION.findall(ptx), {}, set(), 0
    writes = collections.Counter(target for _, target, _, _ in instructions)
    for operation, target, sources, pinned in instructions:
        is_load = operation.startswith("ld.global") and not period and seen < parts
        if pinned or is_load:
            for register in REAL.findall(pinned or target):
                names[register], seen = f"operand {seen % (period or parts)}", seen + 1
        elif REAL.fullmatch(target) and writes[target] == 1:
            given = [names.get(each, _unknown(each)) for each in sources.split(", ")]
            if operation.startswith(("fma", "mul", "add")):
                given[:2] = sorted(given[:2])
            is_move = operation.startswith(("mov", "ld"))
            names[target] = given[0] if is_move else str(hash((operation, *given)))
            if operation.startswith("fma"):
                found.add(names[target])
    return found


def differs(monkeypatch, module, name, dtype, are_arrays):
    dtype, number = np.dtype(dtype), 0.5 + 2j if dtype in "FD" else 2.5
    operands = [unbacked((999,), dtype) if is_array else number for is_array in are_arrays]
    kinds = (dtype if is_array else number_of(number) for is_array in are_arrays)
    loop = term_of(ufunc_call(getattr(module, name)), *kinds).loop
    with ca.overrides():
        (launch,) = launches_of(monkeypatch, lambda: getattr(module, name)(*operands))
    parts = sum(are_arrays) * (2 if dtype.kind == "c" else 1)
    period = parts + {"c": 2, "f": 1}.get(loop.outputs[0].kind, 0)
    ours = fused_products(ptx_of(monkeypatch, launch.program), parts, period)
    stock = fused_products(ptx_of(monkeypatch, stock_program(loop, are_arrays)), parts, 0)
    return ours != stock, len(stock)


@pytest.fixture
def cupy(emulator, monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    monkeypatch.setattr("cupyx_accel._runtime.background.Job.obstacle", lambda *_: "")
    return emulator.cupy


@pytest.mark.parametrize("are_arrays", [(True, True), (False, True), (True, False)])
@pytest.mark.parametrize(("name", "dtype"), [("multiply", "F"), ("multiply", "D"), ("divide", "F")])
def test_the_same_products_are_fused(cupy, monkeypatch, name, dtype, are_arrays):
    is_different, products = differs(monkeypatch, cupy, name, dtype, are_arrays)
    assert products
    assert not is_different


@fuses
@pytest.mark.parametrize("line", ["a * (i == i)", "a / (a < b)"])
def test_a_comparison_is_hidden_from_the_float_operation_that_takes_it(emulator, monkeypatch, line):
    """NVRTC would fold the first into a copy, and ptxas would not flush the second's subnormals."""
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    a, b, i = unbacked((999,), "f4"), unbacked((1000,), "f4")[1:], unbacked((999,), "u1")
    function = eval(f"lambda a, b, i: {line}")
    with ca.overrides():
        (launch,) = launches_of(monkeypatch, lambda: function(a, b, i))
    ptx = ptx_of(monkeypatch, launch.program)
    assert re.search(r"(mul|div\.rn)\.ftz\.f32", ptx)
    assert "ctaid.y" in ptx


@fuses
@pytest.mark.parametrize(
    "line",
    [
        "a[...] = cp.minimum(a, a)",
        "r = cp.clip(cp.maximum(a, a), 0, 1)",
        "r = cp.maximum(abs(a), abs(a))",
    ],
)
def test_an_extreme_of_equal_operands_is_still_taken(cupy, monkeypatch, line):
    """That instruction is what flushes a subnormal."""
    exec(f"def case(a): {line}", names := {"cp": cupy})
    with ca.overrides():
        (launch,) = launches_of(monkeypatch, lambda: names["case"](unbacked((99_990,))))
    assert re.search(r"(min|max)\.ftz\.f32", ptx_of(monkeypatch, launch.program))
