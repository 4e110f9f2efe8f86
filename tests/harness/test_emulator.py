"""The emulator finds the faults that it is trusted to find."""

import pytest

import cupyx_accel as ca
from tests.emulator import EmulatorFaultError, build
from tests.reference import sample


def test_tiles_that_wait_without_a_ticket_hang(emulator, monkeypatch):
    def without_tickets(program, real=build.kernel_library):
        nodes = program.headers()["scan/nodes.cuh"].replace("if (!has_tree) return", "return")
        return real(program._replace(headers=lambda: program.headers() | {"scan/nodes.cuh": nodes}))

    monkeypatch.setattr(build, "kernel_library", without_tickets)
    x = emulator.to_device(sample("cumsum", 100_000, "i8"))
    with pytest.raises(EmulatorFaultError, match="a wait that would never end"):
        emulator.in_either_order(lambda: ca.cumsum(x))
