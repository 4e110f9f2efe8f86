"""Any number of distinct shapes leaves memory and library handles bounded."""

import gc
import sys
import types
import weakref

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._backends.cublaslt import algorithms
from cupyx_accel._dispatch import plans
from cupyx_accel._runtime import loaded_kernels
from tests.emulator import EmulatedStream
from tests.machines import has_gpu


def footprint(machine):
    """Python's memory blocks, the library objects awaiting their destructor, and device bytes."""
    gc.collect()
    on_gpu = has_gpu() and not machine.is_host
    device = sys.modules["cupy"].get_default_memory_pool().used_bytes() if on_gpu else 0
    return np.array([sys.getallocatedblocks(), len(weakref.finalize._registry), device])


def assert_bounded(machine, call, shapes, monkeypatch):
    # The caches must be full by the time that the footprint counts as settled.
    monkeypatch.setattr("cupyx_accel._backends.runners.CAPACITY", 4)
    monkeypatch.setattr("cupyx_accel._backends.runners.MAX_VARIANTS", 1)

    def visit(numbers):
        for number in numbers:
            call(2 + number % 317, 2 + number // 317)
        # Its entries are bounded in number, but grow as their extents leave Python's shared ints.
        assert algorithms._search.cache_info().currsize <= 1024
        algorithms._search.cache_clear()
        return footprint(machine)

    settled = visit(range(1200))
    growth = visit(range(1200, shapes)) - settled
    assert (growth <= [1500, 100, 1 << 17]).all(), growth


def reducing(machine):
    x = machine.array(np.ones(320 * 320, "f4"))
    return lambda rows, columns: machine.call(ca.sum, x[: rows * columns].reshape(rows, columns), 1)


def test_reductions_on_ours(ours, monkeypatch, request):
    shapes = 100_000 if request.node.get_closest_marker("gpu") else 3000
    assert_bounded(ours, reducing(ours), shapes, monkeypatch)


@pytest.mark.beyond_cupy
def test_reductions_on_every_back_end(on_gpu, monkeypatch):
    assert_bounded(on_gpu, reducing(on_gpu), 4000, monkeypatch)


def test_products(multiplier, monkeypatch):
    if multiplier.backend == "cudnn":
        pytest.skip("it builds for up to a second for each shape")
    x = multiplier.array(np.ones((320, 320), "f4"))

    def multiply(columns, rows):  # each is new to the caches that near numbers of rows share
        multiplier.call(ca.matmul, x[:rows, :4], x[:4, :columns])

    assert_bounded(multiplier, multiply, 3000, monkeypatch)


@pytest.mark.parametrize("is_capturing", [False, True])
def test_kernels_of_formulas_are_unloaded_unless_a_graph_holds_them(
    emulator, monkeypatch, is_capturing
):
    monkeypatch.setattr(loaded_kernels, "MAX_IDLE_KERNELS", 3)
    emulator._kernels = loaded_kernels.LoadedKernels()
    emulator.build = lambda *arguments: b""
    emulator._load = lambda *arguments: types.SimpleNamespace(ptr=1)
    emulator.launch = lambda *arguments: None
    emulator.stream, emulator.is_capturing = EmulatedStream(9), lambda stream: is_capturing
    x = emulator.to_device(np.ones(8, "f4"))
    for exponent in range(2, 12):
        ca.fuse(lambda x, n: x**n)(x, exponent)
    plans.forget_runners()
    gc.collect()
    assert len(emulator._kernels) == (10 if is_capturing else 3)


def test_many_streams(emulator):
    x = emulator.to_device(np.ones(70_000, "f4"))
    for stream in range(1, 60):
        emulator.stream = EmulatedStream(stream + 2)
        assert emulator.to_host(ca.sum(x)) == 70_000
    assert emulator.live_allocations < 20
