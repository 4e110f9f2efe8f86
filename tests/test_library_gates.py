"""A library that is absent, too old or for another CUDA says what to install."""

import ctypes
import types
from unittest import mock

import pytest

import cupyx_accel as ca
from cupyx_accel._backends.cublaslt import binding as cublaslt
from cupyx_accel._backends.cutensor import binding as cutensor
from cupyx_accel._backends.onednn import binding as onednn
from cupyx_accel._runtime import gpu, libraries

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
        (cublaslt, {"cublasLtGetVersion": (MAJOR + 1) * 10000}, f"install cupy-cuda{MAJOR}x"),
        (onednn, {"dnnl_version": types.SimpleNamespace(contents=(2, 6, 3))}, "2.6.3.*oneDNN 3"),
    ],
)
def test_a_wrong_version(monkeypatch, binding, answers, message):
    library = mock.Mock(**{f"{name}.return_value": value for name, value in answers.items()})
    monkeypatch.setattr(ctypes, "CDLL", lambda path: library)
    monkeypatch.setattr(binding, "nvidia_library_path", lambda *_: "", raising=False)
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
