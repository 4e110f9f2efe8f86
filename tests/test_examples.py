"""The example programs, overridden, against NumPy in double precision."""

import importlib
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import cupyx_accel as ca
from examples import cox, image_statistics
from tests import routes
from tests.commands import ROOT, python
from tests.emulator.stock_kernels import emulate_stock_kernels

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def _overridden():
    with ca.overrides():
        yield


@pytest.fixture
def emulated_cupy(emulator, monkeypatch):
    emulate_stock_kernels(emulator, monkeypatch)
    routes.choose(monkeypatch, "small")
    return emulator.cupy


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy(request):
    is_real = request.param == "gpu"
    return importlib.import_module("cupy") if is_real else request.getfixturevalue("emulated_cupy")


def climatology_example():
    pytest.importorskip("xarray")
    pytest.importorskip("dask.array")
    return importlib.import_module("examples.climatology")


@pytest.mark.parametrize("chunked", [False, True])
def test_climatology(cupy, chunked):
    example = climatology_example()
    temperatures = example.make_temperatures(3, 4, 5)
    assert np.isnan(temperatures).all(axis=0).any()
    data = cupy.asarray(temperatures)
    results = example.climatology(example.in_yearly_chunks(data) if chunked else data)
    for got, function in zip(results, (np.nanmean, np.nanstd, np.nanmax), strict=True):
        assert (type(got), got.dtype) == (type(data), np.float32)
        expected = function(temperatures.astype("f8"), axis=0)
        np.testing.assert_allclose(got.tolist(), expected, 2e-5)


def test_image_statistics(ours):
    images = image_statistics.make_images(3, 20, 21)
    results = ours.get(image_statistics.channel_statistics(ours.array(images)))
    channels = images.reshape(-1, 3).astype("f8")
    for got, function in zip(results, (np.min, np.max, np.mean, np.std), strict=True):
        np.testing.assert_allclose(got, function(channels, axis=0), 1e-12)


def test_cox(cupy):
    covariates, observed = cox.make_cohort(300)
    hazards = np.exp(covariates @ cox.TRUE_COEFFICIENTS)
    expected = sum(np.log(hazards[i] / hazards[i:].sum()) for i in np.flatnonzero(observed))
    arrays = map(cupy.asarray, (covariates, observed, cox.TRUE_COEFFICIENTS))
    assert float(cox.log_likelihood(*arrays)) == pytest.approx(expected, rel=1e-12)


# What each prints, a function that it reaches on a GPU, and the packages that it needs.
OUTPUTS = {
    "cell_statistics": ("256 cells; the brightest has mean 6.5", "group_reduce", ["scipy"]),
    "classifier": ("accuracy: 1.00", "mean", ["sklearn"]),
    "climatology": ("chunked: mean 288.5", "nanstd", ["xarray", "dask.array"]),
    "cox": ("1.0 times the true coefficients: log-likelihood -", "logcumsumexp", []),
    "diffusion": ("mean temperature: 6.6", "mean", []),
    "heat_waves": ("warming: 0.2 K", "move_mean", ["xarray"]),
    "image_statistics": ("green: 0 to 127, mean 63.", "std", []),
    "kmeans": (f"clusters: {[2500] * 8}", "ReductionKernel(squared_distance)", []),
    "median_stack": ("black at 1017 counts, white at 2004", "median", []),
    "perplexity": ("entropy 8.9 nats", "softmax", ["scipy"]),
    "utterances": ("50 recordings, mean deviation 0.29", "std", []),
}
# They need cuBLAS, or a variable that SciPy reads at import, or too much of the emulator's time.
NOT_EMULATED = ["kmeans", "classifier", "perplexity", "cell_statistics", "climatology"]


def run_example(name, module, monkeypatch):
    for package in OUTPUTS[name][2]:
        pytest.importorskip(package)
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    monkeypatch.setitem(sys.modules, "array_module", SimpleNamespace(array_module=lambda: module))
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


@pytest.mark.parametrize("name", [name for name in OUTPUTS if name not in NOT_EMULATED])
def test_each_reaches_our_kernels_and_prints_its_result(emulated_cupy, name, monkeypatch, capsys):
    printed, function, _ = OUTPUTS[name]
    with ca.report(sys.stderr):
        run_example(name, emulated_cupy, monkeypatch)
    output = capsys.readouterr()
    assert printed in output.out
    assert [function, "native"] in [row.split()[:2] for row in output.err.splitlines()]


@pytest.mark.parametrize("name", NOT_EMULATED[1:])
def test_the_others_are_sound_as_plain_numpy_programs(name, monkeypatch, capsys):
    """This checks the examples alone, since the package leaves NumPy's arrays to NumPy."""
    run_example(name, np, monkeypatch)
    assert OUTPUTS[name][0] in capsys.readouterr().out


@pytest.mark.gpu
@pytest.mark.parametrize("name", OUTPUTS)
def test_each_runs_as_its_docstring_says(name):
    printed, function, packages = OUTPUTS[name]
    for package in packages:
        pytest.importorskip(package)
    done = python(
        "-m", "cupyx_accel", "run", "--report", f"examples/{name}.py", SCIPY_ARRAY_API="1"
    )
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
    assert [function, "native"] in [row.split()[:2] for row in done.stderr.splitlines()]
