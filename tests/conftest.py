import os
import shutil

import hypothesis
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.plans import forget_runners
from cupyx_accel._runtime.background import Job
from tests import routes
from tests.emulator import emulated_gpu
from tests.machines import HAS_CUPY, Machine, has_gpu, skip_unless_installed

pytest_plugins = ["tests.covers", "tests.gpu_memory", "tests.stock_bench"]

GPU_BACKENDS = ("native", "cub_device", "cub_block", "cutensor", "default")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    """Without a GPU its tests are left out, since skipping thousands one by one is slow."""
    if not has_gpu():
        config.hook.pytest_deselected(
            items=[each for each in items if each.get_closest_marker("gpu")]
        )
        items[:] = [each for each in items if not each.get_closest_marker("gpu")]


@pytest.fixture(autouse=True)
def built_in_order(monkeypatch):
    monkeypatch.delenv("CUPYX_ACCELERATORS", raising=False)
    ca.set_accelerators()
    yield
    ca.set_accelerators()
    forget_runners()  # they may have been planned under a test's patches


@pytest.fixture(autouse=True)
def failed_builds(monkeypatch):
    """CuPy takes the calls of a kernel that fails to build, so no result would show the failure."""
    errors, fail = [], Job._fail

    def record(job, error):
        errors.append(error)
        fail(job, error)

    monkeypatch.setattr(Job, "_fail", record)
    yield errors
    assert not errors


@pytest.fixture(params=[0, 2**63], ids=["steady", "general"])
def each_walk(request, monkeypatch):
    """Log scans of any length with the steady walk allowed, and without it."""
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MIN_STEADY_LANES", request.param)


@pytest.fixture(params=["planned", "small"])
def each_route(request, monkeypatch):
    routes.choose(monkeypatch, request.param)


@pytest.fixture
def emulator(monkeypatch):
    routes.choose(monkeypatch, "planned")
    if not HAS_CUPY:
        pytest.skip("the emulator needs CuPy, though no GPU")
    if not shutil.which(os.environ.get("CXX", "g++")):
        pytest.skip("the emulator needs g++")
    with emulated_gpu() as emulated:
        yield emulated


def _if_installed(machine):
    skip_unless_installed(machine.backend)
    return machine


def machine_for(request):
    if request.param == "host":
        return Machine("numpy")
    if request.param == "onednn":
        return _if_installed(Machine("onednn"))
    place, _, route = request.param.partition("-")
    emulated = request.getfixturevalue("emulator") if place == "emulator" else None
    routes.choose(request.getfixturevalue("monkeypatch"), route or "planned")
    if emulated:
        return Machine("native", emulated.to_device, emulated.to_host)

    import cupy

    if request.param == "default" and request.node.get_closest_marker("beyond_cupy"):
        pytest.skip("stock CuPy does not promise this")
    return _if_installed(Machine(place, cupy.array, cupy.ndarray.get))


def _on_gpu(*backends):
    return [pytest.param(backend, marks=pytest.mark.gpu) for backend in backends]


@pytest.fixture(
    params=["host", "emulator", "emulator-small", *_on_gpu(*GPU_BACKENDS, "native-small")]
)
def machine(request):
    """Every back end in turn."""
    return machine_for(request)


@pytest.fixture(params=["emulator", *_on_gpu("native")])
def native(request):
    """Our own kernels that are planned for each shape, emulated and real."""
    return machine_for(request)


@pytest.fixture(params=["emulator-small", *_on_gpu("native-small")])
def native_small(request):
    """Our own kernels for any small shape, emulated and real."""
    return machine_for(request)


@pytest.fixture(params=["host", "emulator", "emulator-small", *_on_gpu("native", "native-small")])
def ours(request):
    """The back ends that take every call."""
    return machine_for(request)


@pytest.fixture(params=["host", "emulator", *_on_gpu("native")])
def anywhere(request):
    """Our own back ends, for the families that have no kernels for small arrays."""
    return machine_for(request)


@pytest.fixture(params=["host", *_on_gpu("native")])
def unemulated(request):
    """For sweeps, which would compile too many kernels for the emulator."""
    return machine_for(request)


@pytest.fixture(params=_on_gpu(*GPU_BACKENDS, "native-small"))
def on_gpu(request):
    """Every back end of a real GPU."""
    return machine_for(request)


@pytest.fixture(params=["host", "onednn", "emulator", *_on_gpu("cublaslt", "cudnn", "default")])
def multiplier(request, monkeypatch):
    """Every back end of a product. On the emulator NumPy multiplies, and our pass follows."""
    if request.param != "emulator":
        return machine_for(request)
    emulated = request.getfixturevalue("emulator")
    emulated.emulate_matmul(monkeypatch)
    return Machine("default", emulated.to_device, emulated.to_host)
