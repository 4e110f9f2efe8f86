"""A library that is absent, too old or for another CUDA says what to install, or declines."""

import contextlib
import ctypes
import sys
import types
from unittest import mock

import pytest

import cupyx_accel as ca
from cupyx_accel._backends.base import Installation
from cupyx_accel._backends.cutensor import binding as cutensor
from cupyx_accel._backends.onednn import binding as onednn
from cupyx_accel._backends.registry import BACKENDS
from cupyx_accel._runtime import gpu, libraries
from cupyx_accel._runtime.library_calls import workspace

cupy = pytest.importorskip("cupy")

CUDA = cupy.cuda.runtime.runtimeGetVersion()
MAJOR = CUDA // 1000


@pytest.mark.parametrize(
    ("binding", "answers", "message"),
    [
        (cutensor, {"cutensorGetVersion": 10700}, f"1.7.0; install cutensor-cu{MAJOR}"),
        (
            cutensor,
            {"cutensorGetVersion": 20300, "cutensorGetCudartVersion": CUDA - 1000},
            f"for CUDA {MAJOR - 1}.*install cutensor-cu{MAJOR}",
        ),
        (onednn, {"dnnl_version": types.SimpleNamespace(contents=(2, 6, 3))}, "2.6.3.*oneDNN 3"),
    ],
)
def test_a_wrong_version(monkeypatch, binding, answers, message):
    library = mock.Mock(**{f"{name}.return_value": value for name, value in answers.items()})
    monkeypatch.setattr(ctypes, "CDLL", lambda path: library)
    for finder in ("nvidia_library_path", "toolkit_library_path"):
        monkeypatch.setattr(binding, finder, lambda *_: "", raising=False)
    with pytest.raises(ca.UnavailableError, match=message):
        binding._library.__wrapped__()


def test_an_absent_library(monkeypatch):
    from cuda import pathfinder

    missing = mock.Mock(side_effect=pathfinder.DynamicLibNotFoundError())
    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", missing)
    with pytest.raises(ca.UnavailableError, match="cutensor library was not found; install it"):
        libraries.nvidia_library_path("cutensor", "install it")


def test_an_old_cupy(monkeypatch):
    monkeypatch.setattr(cupy, "__version__", "13.6.0")
    with pytest.raises(ca.UnavailableError, match=r"13\.6\.0 is older than 14; install"):
        gpu.Gpu()


@pytest.mark.skipif(sys.platform != "linux", reason="the files have Linux's names")
def test_of_two_majors_the_one_that_fits_is_loaded(monkeypatch, tmp_path):
    newest = tmp_path / "nvidia/cu13/lib/libcublasLt.so.13"
    older = tmp_path / "nvidia/cublas/lib/libcublasLt.so.12"
    for path in (newest, older):
        path.parent.mkdir(parents=True)
        path.touch()
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(libraries, "nvidia_library_path", lambda *_: str(newest))
    monkeypatch.setattr(ctypes, "CDLL", lambda path: (tmp_path / path).stat())
    assert libraries.toolkit_library_path("cublasLt", 13) == str(newest)
    assert libraries.toolkit_library_path("cublasLt", 12) == str(older)
    older.unlink()
    with pytest.raises(ca.UnavailableError, match=r"so\.13 does not fit.*install cupy-cuda12x"):
        libraries.toolkit_library_path("cublasLt", 12)


@pytest.fixture
def mock_cutensor(emulator, monkeypatch):
    """A cuTENSOR whose every call succeeds and does nothing."""
    names = (f"cutensor{name}.return_value" for name in cutensor._SIGNATURES)
    library = mock.Mock(**dict.fromkeys(names, 0))
    monkeypatch.setitem(vars(BACKENDS["cutensor"]), "installation", Installation("2"))
    monkeypatch.setattr(cutensor, "_library", lambda: library)
    monkeypatch.setattr(cutensor, "_handle", lambda device: None)
    pointer = type("Pointer", (ctypes.c_void_p,), {"in_dll": lambda library, name: None})
    monkeypatch.setattr(cutensor, "c_void_p", pointer)
    monkeypatch.setattr(cupy.cuda, "Device", contextlib.nullcontext)
    return library


def test_cutensor_declines_what_it_cannot_plan(emulator, mock_cutensor):
    mock_cutensor.cutensorCreatePlan.return_value = 15
    x = emulator.to_device([1.0, 2.0])
    with ca.accelerators("cutensor"):
        assert "no kernel" in ca.explain(ca.sum, x).declined["cutensor"]
        assert emulator.to_host(ca.sum(x)) == 3


def test_cutensor_is_promised_only_what_malloc_gives(emulator, mock_cutensor):
    with ca.accelerators("cutensor", strict=True):
        ca.sum(cupy.ndarray((3, 1000), "f4"), axis=1)
    descriptors = mock_cutensor.cutensorCreateTensorDescriptor.call_args_list
    assert {call.args[-1] for call in descriptors} == {16}


@pytest.mark.parametrize("offset", [0, 16, 240])
def test_a_workspace_is_aligned_whatever_the_allocator(emulator, offset):
    with cupy.cuda.using_allocator(lambda nbytes: emulator.allocate(nbytes + offset) + offset):
        memory, address = workspace(1000, 0)
    assert address % 256 == 0
    assert memory.ptr <= address <= memory.mem.ptr + memory.mem.size - 1000
