"""Kernels that NVRTC has miscompiled, or failed to compile. No GPU is needed to see that."""

import functools

import pytest

import cupyx_accel as ca
from cupyx_accel._runtime import compiler
from tests.stock_bench import fuses
from tests.unbacked import launches_of, unbacked


def test_the_check_can_fail():
    ptx = "add.s64 %rd1, %rd0, 4;\nld.global.u32 %r1, [%rd1];\nld.global.u32 %r2, [%rd2+4];"
    ptx += "\nld.v2.u64 {%rd3, %rd4}, [%rd1];\nst.u64 [%rd4], %rd2;"
    assert compiler.uncomputed_addresses(ptx) == {"%rd2"}


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8"])
@pytest.mark.parametrize("mask", ["none", "packed", "gathered"])
def test_columns_compute_every_address(emulator, monkeypatch, dtype, mask):
    where = {
        "none": True,
        "packed": unbacked((4003, 3), "?"),
        "gathered": unbacked((3, 4003), "?").T[::-1],
    }[mask]
    call = functools.partial(ca.sum, unbacked((4003, 3), dtype), 0, where=where)
    (launch,) = launches_of(monkeypatch, call)
    # For a GPU that NVRTC does not know, it gives the PTX of the one before: here, Hopper.
    assert (
        compiler.uncomputed_addresses(compiler.compile_program(launch.program, 91).decode())
        == set()
    )


@pytest.mark.parametrize(
    ("line", "dtype"), [("x[m] = 1", "f4"), ("x[m] *= 2", "i8"), ("x[x > 1] = 1", "u1")]
)
@fuses
def test_ptxas_finds_predicates_for_a_whole_pack_of_a_mask(emulator, monkeypatch, line, dtype):
    """A kernel that fails to build leaves its calls to CuPy, so no answer would show it."""
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    exec(f"def case(x, m): {line}", names := {})
    x, m = unbacked((2**22,), dtype), unbacked((2**26,), "?")[-(2**22) :]
    with ca.overrides():
        (launch,) = launches_of(monkeypatch, lambda: names["case"](x, m))
    assert compiler.compile_program(launch.program, 90).startswith(b"\x7fELF")
