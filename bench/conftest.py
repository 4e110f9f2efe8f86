"""Times with pytest-benchmark, and saves one small CSV for each file of benchmarks."""

import collections
import csv
import json
import sys
from pathlib import Path

import cupy
import pytest

from bench.timing import clock, floor
from bench.workloads.unseen import PUBLISHED_SEED

_rows = collections.defaultdict(dict)


def pytest_addoption(parser):
    parser.addoption("--results", type=Path, help="the folder to save the results in")
    parser.addoption("--seed", type=int, default=PUBLISHED_SEED, help="of the unseen calls")


@pytest.fixture(scope="session", autouse=True)
def floors():
    """Measured first, on a GPU that nothing has yet heated or filled."""
    floor.rates()


@pytest.fixture
def row(request):
    """`row(case)` is the line of results for that case, to be filled in by contender."""
    own = request.path.stem.removeprefix("test_")
    return lambda case, table=own: _rows[table].setdefault(case, case._asdict())


@pytest.fixture
def measure(benchmark):
    """Microseconds per call."""

    def measure(call):
        batch, calls, once = clock.warm_batch(call)
        if once > clock.SLOW_SECONDS:
            return round(once * 1e6, 1)
        benchmark.extra_info["calls_per_round"] = calls
        benchmark.pedantic(batch, rounds=clock.ROUNDS)
        return None if benchmark.disabled else round(benchmark.stats["median"] / calls * 1e6, 1)

    return measure


def _machine():
    modules = ("cupy", "numpy", "torch", "jax")
    return {
        "gpu": cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        "cuda": cupy.cuda.runtime.runtimeGetVersion(),
        "versions": {
            name: sys.modules[name].__version__ for name in modules if name in sys.modules
        },
        "gigabytes_per_second": {name: round(rate / 1000) for name, rate in floor.rates().items()},
    }


def pytest_sessionfinish(session):
    folder = session.config.getoption("--results")
    if folder is None or not _rows:
        return
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "machine.json").write_text(json.dumps(_machine(), indent=2) + "\n")
    for name, rows in _rows.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows.values())
