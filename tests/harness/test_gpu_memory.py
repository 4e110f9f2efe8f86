"""The workers of a test run fit into a GPU of any size."""

import shutil

import pytest

from tests import gpu_memory
from tests.commands import python
from tests.gpu_memory import CONTEXT, LEAST_POOL, MOST, Budget, most_workers


@pytest.mark.parametrize("free", [3, 7.5, 15.2, 23, 39, 56, 79, 139])
def test_the_workers_and_their_pools_fit(free):
    budget = Budget(free, min(most_workers(free), 14))
    shares = budget.workers * (CONTEXT + budget.pool)
    assert budget.pool >= LEAST_POOL
    assert shares + MOST * budget.is_roomy == pytest.approx(free)
    assert budget.is_roomy == (free >= 56)


CUPY = """
from types import SimpleNamespace as Fake

class Pool:
    held = 0
    def set_limit(self, size): self.gib = size / 2**30
    def used_bytes(self): return 0
    def total_bytes(self): return self.held
    def free_all_blocks(self): self.held = 0

pool = Pool()
get_default_memory_pool = lambda: pool
cuda = Fake(runtime=Fake(getDeviceCount=lambda: 1), Device=lambda: Fake(mem_info=[5 << 30]))
"""

TESTS = """
import fcntl, os, cupy, plugin, pytest

pytestmark = pytest.mark.gpu

def could_lock(kind):
    with open(plugin.__file__) as file:
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True

@pytest.mark.gpu_memory(1)
@pytest.mark.parametrize("turn", range(4))
def test_ordinary(turn):
    assert os.environ["PYTEST_XDIST_WORKER_COUNT"] == "2"
    assert (cupy.pool.gib, cupy.pool.held) == (1.5, 0)
    assert (could_lock(fcntl.LOCK_SH), could_lock(fcntl.LOCK_EX)) == (True, False)
    cupy.pool.held = 2**30

@pytest.mark.gpu_memory(2)
def test_large(request):
    assert request.node.get_closest_marker("xdist_group")
    assert (cupy.pool.gib, could_lock(fcntl.LOCK_SH)) == (3, False)

@pytest.mark.parametrize("gib", [
    pytest.param(gib, marks=pytest.mark.gpu_memory(gib)) for gib in (1, 2, 24)
])
def test_out_of_memory(gib):
    raise MemoryError
"""


def test_a_run_on_a_gpu_of_5_gib(tmp_path, monkeypatch):
    pytest.importorskip("xdist")
    (tmp_path / "cupy.py").write_text(CUPY)
    (tmp_path / "test_it.py").write_text(TESTS)
    shutil.copy(gpu_memory.__file__, tmp_path / "plugin.py")  # so that its lock is not this run's
    monkeypatch.delenv(gpu_memory.VARIABLE, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = python(
        *("-m", "pytest", "-p", "plugin", "-p", "xdist.plugin", "-n", "auto", "--dist=loadgroup"),
        cwd=tmp_path,
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        PYTEST_XDIST_AUTO_NUM_WORKERS="16",
    )
    assert "2 failed, 5 passed, 1 skipped" in done.stdout, done.stdout + done.stderr
    assert all(f"FAILED test_it.py::test_out_of_memory[{gib}]" in done.stdout for gib in (1, 2))
