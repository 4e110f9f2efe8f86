"""NVRTC has left an address uncomputed on one side of a branch. The PTX shows that."""

import functools

import pytest

import cupyx_accel as ca
from cupyx_accel._runtime import compiler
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
