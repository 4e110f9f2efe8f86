"""A real cluster of worker processes."""

import importlib

import pytest

import cupyx_accel as ca
from tests.machines import HAS_CUPY
from tests.reference import assert_right, sample

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

# One cluster serves them all, since each of its workers takes a context on the GPU.
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("module", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", ["sum", "nanstd", "argmax", "logsumexp", "logcumsumexp"])
def test_reductions_and_scans(client, module, name):
    values = sample(name, (40, 6), "f4")
    x = da.from_array(values, (7, 3)).map_blocks(importlib.import_module(module).asarray)
    got = client.compute(getattr(ca, name)(x, 0)).result()
    assert_right(name, got if module == "numpy" else got.get(), values, 0)


@pytest.mark.skipif(not HAS_CUPY, reason="without CuPy there is nothing to override")
def test_one_line_overrides_every_worker_and_late_joiners(client):
    def is_overridden():
        return "sum" in vars(importlib.import_module("cupy").ndarray)

    assert list(client.run(is_overridden).values()) == [False] * 2
    client.register_worker_callbacks(ca.install)
    assert list(client.run(is_overridden).values()) == [True] * 2
    client.cluster.scale(3)
    client.wait_for_workers(3, timeout=60)
    assert list(client.run(is_overridden).values()) == [True] * 3
    assert not is_overridden()
