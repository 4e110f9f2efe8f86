"""A plugin that fits the workers of pytest-xdist into the GPU's free memory.

Each worker has an equal share, which limits CuPy's pool. A test that needs more says so with the
`gpu_memory` mark. Such tests run one at a time, and on a small GPU while no other test runs.
"""

import contextlib
import gc
import os
import sys
from typing import NamedTuple

import pytest

from tests.commands import python
from tests.locks import locked
from tests.machines import has_gpu

# All amounts are in GiB.
CONTEXT = 1  # what a process takes outside the pool, with CUDA's libraries loaded
LEAST_POOL = 1.25  # enough for any test without the mark
MOST = 24  # enough for any test
IDLE_POOL = 1 / 16  # to free less after each test would only cost time

# The workers inherit the figure from before any of them took memory.
VARIABLE = "CUPYX_ACCEL_TESTS_FREE_GIB"


class Budget(NamedTuple):
    free: float
    workers: int

    @property
    def is_roomy(self):
        """Whether the largest test fits beside all the workers."""
        return self.free - MOST >= self.workers * (CONTEXT + LEAST_POOL)

    @property
    def pool(self):
        shared = self.free - MOST * self.is_roomy
        return max(shared / self.workers - CONTEXT, LEAST_POOL)

    @property
    def large_pool(self):
        return max(self.free - self.workers * CONTEXT, LEAST_POOL)


def most_workers(free):
    return max(int(free / (CONTEXT + LEAST_POOL)), 1)


def free_memory():
    """Asked in a process of its own, since the context that this needs is held until exit."""
    if VARIABLE not in os.environ:
        done = python("-c", "import cupy; print(cupy.cuda.Device().mem_info[0] / 2**30)")
        if done.returncode:
            raise pytest.UsageError(f"The GPU cannot be used:\n{done.stderr}")
        os.environ[VARIABLE] = done.stdout.strip()
    return float(os.environ[VARIABLE])


def budget():
    return Budget(free_memory(), int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))


def need_beyond_share(item):
    """Return what the test may take, or 0 if a worker's pool holds that."""
    mark = item.get_closest_marker("gpu_memory")
    if not (mark and item.get_closest_marker("gpu")):
        return 0
    need = mark.args[0] if mark.args else MOST
    return need if need > budget().pool else 0


def default_pool():
    import cupy

    return cupy.get_default_memory_pool()


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    cores = yield
    return min(cores, most_workers(free_memory())) if has_gpu() else cores


def pytest_configure():
    if has_gpu():
        free_memory()


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in filter(need_beyond_share, items if has_gpu() else []):
        item.add_marker(pytest.mark.xdist_group("much_memory"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if not has_gpu():
        return (yield)
    is_large, pool = bool(need_beyond_share(item)), default_pool()
    with locked(__file__, shared=budget().is_roomy or not is_large):
        pool.set_limit(size=int(2**30 * (budget().large_pool if is_large else budget().pool)))
        used_before = pool.used_bytes()
        try:
            return (yield)
        finally:
            trim(pool, used_before)


def trim(pool, used_before):
    """The pool keeps blocks for each stream that a test made, and never reuses them."""
    if pool.used_bytes() - used_before > IDLE_POOL * 2**30:
        # pytest keeps the last traceback for a debugger, and with it the test's arrays.
        for name in ("last_exc", "last_value", "last_traceback"):
            vars(sys).pop(name, None)
        gc.collect()
    if pool.total_bytes() - pool.used_bytes() > IDLE_POOL * 2**30:
        pool.free_all_blocks()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test that ran out of memory is excused only if the GPU has less than it asked for."""
    try:
        return (yield)
    except MemoryError:
        need = need_beyond_share(item)
        if not need or need <= budget().large_pool:
            raise
    pytest.skip(f"it needs more than {budget().large_pool:.1f} GiB of GPU memory")


@contextlib.contextmanager
def private_pool():
    """It is emptied afterwards, since in CuPy 14 a pool that is dropped leaks its blocks."""
    import cupy

    pool = cupy.cuda.MemoryPool()
    try:
        yield pool
    finally:
        gc.collect()
        pool.free_all_blocks()


@pytest.fixture
def own_pool():
    with private_pool() as pool:
        yield pool


def peak_bytes(call):
    """The most that the call holds of CuPy's pool at any time."""
    import cupy

    peaks = [0]

    def allocate(nbytes):
        memory = pool.malloc(nbytes)
        peaks.append(pool.used_bytes())
        return memory

    with private_pool() as pool, cupy.cuda.using_allocator(allocate):
        call()
    return max(peaks)
