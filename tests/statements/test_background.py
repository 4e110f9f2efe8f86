"""Nobody waits for the compiler: stock CuPy takes a call until our kernel is ready."""

import io
import math
import os
import subprocess
import sys
import threading

import pytest

import cupyx_accel as ca
from bench.timing.builds import wait_for_compiler
from cupyx_accel._dispatch.plans import forget_runners
from cupyx_accel._runtime import background, compiler
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.loaded_kernels import LoadedKernels
from cupyx_accel._statements import launching
from tests.machines import HAS_CUPY
from tests.stock_bench import assert_same, values

X = values(999)


class Compiler:
    """Holds each build back until it is let go, and keeps its own cache."""

    def __init__(self, monkeypatch):
        self.go, self.threads, self.cache, self.error = threading.Event(), [], {}, None
        self._build = gpu().build
        monkeypatch.setattr(gpu(), "build", self.build)
        monkeypatch.setattr(gpu(), "cached", lambda program, _: self.cache.get(program))

    def build(self, program, capability):
        self.threads.append(threading.current_thread())
        assert self.go.wait(60)
        if self.error:
            raise self.error
        return self.cache.setdefault(program, self._build(program, capability))

    def finish(self):
        self.go.set()
        wait_for_compiler()


def start_afresh(monkeypatch):
    forget_runners()
    background._jobs.clear()
    monkeypatch.setattr(launching, "_next_planning", -math.inf)
    monkeypatch.setattr(gpu(), "_kernels", LoadedKernels())
    monkeypatch.setattr(launching, "_PLANNING_SHARE", math.inf)


@pytest.fixture
def builder(bench, monkeypatch):
    monkeypatch.delenv("CUPYX_COMPILE")
    monkeypatch.setattr(background, "MIN_SAVING", 100e-6)
    start_afresh(monkeypatch)
    yield (own := Compiler(monkeypatch))
    own.finish()
    background._jobs.clear()  # a planted failure would outlive its test


def repeat(bench, times):
    """Return our launches for so many calls, each of which must be right."""
    x, bench.launches = bench.to_device(X), 0
    for _ in range(times):
        assert_same(bench.to_host(x * 3), X * 3)
    return bench.launches


def test_a_call_goes_from_stock_to_our_kernel_and_then_to_the_cache(bench, builder, monkeypatch):
    with ca.overrides():
        assert (repeat(bench, 5), builder.threads) == (0, [])  # too rare to repay it
        assert repeat(bench, 100) == 0  # nobody waits for the build
        builder.finish()
        assert repeat(bench, 3) == 3
        start_afresh(monkeypatch)
        assert repeat(bench, 1) == 1
    (thread,) = builder.threads
    assert thread is not threading.current_thread()


def test_one_thread_compiles_all(bench, builder):
    x = bench.to_device(X)
    with ca.overrides():
        for _ in range(100):
            x + x, -x, x > 0
        builder.finish()
    assert (len(builder.threads), len(set(builder.threads))) == (3, 1)


@pytest.mark.parametrize("mode", ["background", "wait"])
def test_a_failed_build_leaves_the_call_to_cupy_and_the_report_says_so(
    bench, builder, failed_builds, monkeypatch, mode
):
    monkeypatch.setenv("CUPYX_COMPILE", mode)
    builder.error, text = RuntimeError("main.cu(3): error: a planted fault"), io.StringIO()
    builder.go.set()
    with ca.report(text):
        repeat(bench, 100)
        builder.finish()
        assert repeat(bench, 100) == 0
    assert "our kernel failed to build: a planted fault" in text.getvalue()
    assert len(builder.threads) == 1
    assert failed_builds.pop() is builder.error


def test_small_calls_are_not_planned_beyond_their_share_of_time(bench, builder, monkeypatch):
    monkeypatch.setattr(launching, "_next_planning", math.inf)
    monkeypatch.setattr(launching, "make_runner", None)
    with ca.overrides():
        assert repeat(bench, 3) == 0


def test_another_value_of_the_variable_is_an_error(bench, monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "never")
    stock = bench.cupy.add
    with pytest.raises(
        ValueError, match="CUPYX_COMPILE must be 'background' or 'wait', not 'never'"
    ):
        ca.install()
    assert bench.cupy.add is stock


# Real NVRTC is kept busy, with no GPU, by more than it could finish.
BUSY = """
import os, signal, sys, time, types
from cupyx_accel._model.plan import Program
from cupyx_accel._runtime import background, compiler

source = 'extern "C" __global__ void k(double* a) { a[0] = tgamma(pow(a[1], a[2])); }'
build = lambda: compiler.compile_program(Program("k", source, dict), 90)
build()
for _ in range(10_000):
    background._worker.add(types.SimpleNamespace(saving=0, compile=build))
time.sleep(0.05)
"""
ENDINGS = {
    "exit": ("", 0),
    "interrupt": ("signal.raise_signal(signal.SIGINT)", -2),
    "fork": ("child = os.fork()\nsys.exit(child and os.waitpid(child, 0)[1])", 0),
}


@pytest.mark.skipif(not HAS_CUPY or not hasattr(os, "fork"), reason="it needs NVRTC, and fork")
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_process_ends_well_while_the_thread_compiles(ending):
    if reason := compiler.reason_not_to_compile(90):
        pytest.skip(reason)
    lines, status = ENDINGS[ending]
    done = subprocess.run([sys.executable, "-c", BUSY + lines], capture_output=True, timeout=60)
    assert done.returncode == status, done.stderr.decode()
