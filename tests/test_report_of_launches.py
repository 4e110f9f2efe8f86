"""The report with CUPTI, which sees every launch: with a mock in its place, and on a GPU."""

import inspect
import io
import re
import sys
import types

import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch import call_sites
from cupyx_accel._report import chains, tracer
from tests.emulator.stock_kernels import emulate_stock_kernels
from tests.mock_cupti import MockCupti
from tests.stock_bench import fuses, values


@pytest.fixture
def cupti(emulator, monkeypatch):
    emulate_stock_kernels(emulator, monkeypatch)
    mock = MockCupti()
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    monkeypatch.setitem(sys.modules, "cupti", types.SimpleNamespace(cupti=mock))
    monkeypatch.setattr(tracer, "_devices_in_use", list)
    monkeypatch.setattr(emulator, "launch", mock.launch_ours)
    monkeypatch.setattr(call_sites, "_is_library", lambda path: path != __file__)
    monkeypatch.setattr("time.perf_counter", lambda: mock.now / 1e9)
    return mock


def text_of(printed):
    return "\n".join(" ".join(line.split()) for line in printed.getvalue().splitlines())


def test_every_launch_counts_under_its_line(emulator, cupti, monkeypatch):
    x, printed = emulator.to_device(values((4, 5))), io.StringIO()
    nvrtc = emulator.cupy.cuda.compiler

    def compile_for_20_ms():
        cupti.now += 20_000_000

    monkeypatch.setattr(nvrtc, "_compile_using_nvrtc_no_warning", compile_for_20_ms)
    line = inspect.currentframe().f_lineno
    with ca.report(printed):
        cupti.launch("_Z10vector_fftILj512EEv", 30, idle=7)
        x.sum(0), x.max(0), nvrtc._compile_using_nvrtc_no_warning()
        cupti.launch("_Z7stencilPf", 5, idle=3), cupti.launch("cupy_add__f", 1)
        cupti.launch("", 30, kind=2, copy_kind=2)
    found = text_of(printed)
    assert found.startswith(
        "cupyx_accel: the run took 100.0 ms\n"
        "70.0 ms 70% the GPU was at work\n"
        "20.0 ms 20% waiting for kernels to compile\n"
        "10.0 ms 10% the GPU was waiting for the host\n"
    )
    assert re.findall(r"^test_report_of_launches.py:(.*)", found, re.MULTILINE) == [
        f"{line + 2} 30.000 0.000 1 cuFFT",
        f"{line + 5} 30.000 0.000 1 a copy to the host",
        f"{line + 4} 6.000 3.000 2 stencil, add (stock CuPy)",
        f"{line + 3} 4.000 0.000 2 sum (native), max (native)",
    ]
    assert found.endswith("what you can do\n- Copies between the host and the GPU take much of "
                          "the run. Keep arrays on the GPU.")  # fmt: skip
    assert (cupti.callback, cupti.enabled) == (None, set())
    assert nvrtc._compile_using_nvrtc_no_warning is compile_for_20_ms


@pytest.mark.parametrize(("idle", "is_advised"), [(0.01, True), (0.0001, False), (5, False)])
def test_only_a_loop_of_short_launches_is_told_to_batch(cupti, idle, is_advised):
    with ca.report(printed := io.StringIO()):
        for _ in range(1000):
            cupti.launch("step", 0.002, idle)
    assert ("last 2.0 microseconds" in text_of(printed)) == is_advised


def test_a_report_within_another_says_what_it_cannot_see(emulator, cupti):
    x = emulator.to_device(values((4, 5)))
    with ca.report(outer := io.StringIO()), ca.report(inner := io.StringIO()):
        x.sum()
    assert "CUPTI must be free to start, but gave another subscriber" in text_of(inner)
    assert "2.000 0.000 1 sum (native)" in text_of(outer)


@fuses
def test_remarks_and_advice_on_statements(emulator, cupti):
    def scale():
        return 2.0

    def step(x):
        shifted = x - 1.0
        kept = shifted * x + scale()
        norm = x.sum() * 2.0
        return kept * x + kept / norm, kept

    x = emulator.to_device(values((4, 5)))
    with ca.overrides():
        for _ in range(9):  # so that guards have replaced the proofs
            step(x)
        with ca.report(printed := io.StringIO()):
            step(x)
    found = text_of(printed)
    assert found.count("not fused") == found.count("only for the next statement") == 1
    assert "+ scale()\n- not fused: we cannot prove that `scale(...)` changes no array" in found
    assert f":{step.__code__.co_firstlineno + 1} stores `shifted` only" in found


@pytest.mark.parametrize(
    ("source", "is_chain"),
    [
        ("t = a - b\nr = (t * t).mean()", True),
        ("for i in n:\n    t = cp.exp(a)\n    r += t.sum(0)", True),
        ("def f():\n    t = -a\n    return xp.max(t)\nt = 1", True),
        ("t = a @ b\nr = t + 1", False),
        ("t = a - b\nr = t @ t", False),
        ("t = a - b\nr = fft(t) * t", False),
        ("t = a - b\nr = t + 1\nprint(t)", False),
        ("t = a - b\nc = 1\nr = t + 1", False),
        ("if c:\n    t = a - b\nelse:\n    r = t + 1", False),
        ("t = (", False),
        ("def f():\n    global t\n    t = -a\n    return t + 1", False),
        pytest.param("t = " + "k + " * 1100 + "k", False, id="deep"),
    ],
)
def test_chains(tmp_path, source, is_chain):
    (path := tmp_path / "program.py").write_text(source)
    assert len(chains.chains_of(str(path))) == is_chain


@pytest.mark.gpu
def test_libraries_and_raw_kernels_show_on_a_gpu():
    pytest.importorskip("cupti.cupti")
    import cupy

    x = cupy.ones((2048, 2048), "f4")
    clear = cupy.RawKernel('extern "C" __global__ void clear(float* x) { *x = 0; }', "clear")
    line = inspect.currentframe().f_lineno
    with ca.report(printed := io.StringIO()):
        cupy.fft.fft(x.view("c8"))
        x @ x
        clear((1,), (1,), (x,))
        x.sum(0)
        x.get()
    runners = "cuFFT", "cuBLAS", "clear", r"sum \(native\)", "a copy to the host"
    for number, runner in enumerate(runners, line + 2):
        assert re.search(rf"py:{number} [\d.]+ [\d.]+ \d+ .*{runner}", text_of(printed))
