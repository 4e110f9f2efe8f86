"""Times the programs from many fields, warm and with empty kernel caches, stock and overridden.

    python -m bench.runs.fields [--output PATH] [name ...]

All settings are the defaults. A first run has a process of its own, in which CUDA has started and
the data are made. It is nearly all compiling, so several run at a time, with three cores each.
The warm runs follow one by one, with the kernels that those processes left in their caches.
"""

import contextlib
import functools
import itertools
import multiprocessing
import os
import shutil
import statistics
import tempfile

import numpy as np

import cupyx_accel as ca
from bench.runs import examples
from bench.workloads.programs import PROGRAMS

CONTENDERS = ("stock", "accelerated")
TURNS = 3  # The host's speed drifts by more than some programs gain.


def prepared(cupy, name):
    return PROGRAMS[name][1](cupy, cupy.random.RandomState(0))


def first_run(name, contender):
    shared = os.environ["CUPY_CACHE_DIR"]
    with tempfile.TemporaryDirectory() as own:
        os.environ.update(CUPY_CACHE_DIR=own, CUDA_CACHE_DISABLE="1")
        import cupy

        if contender != "stock":
            ca.install()
        milliseconds = examples.timed(cupy, run := prepared(cupy, name))
        examples.warm_up(cupy, run)
        shutil.copytree(own, shared, dirs_exist_ok=True)
    return milliseconds


@functools.cache
def first_runs():
    runs = list(itertools.product(PROGRAMS, CONTENDERS))
    workers = max(len(os.sched_getaffinity(0)) // 3, 1)
    with multiprocessing.get_context("spawn").Pool(workers, maxtasksperchild=1) as pool:
        return dict(zip(runs, pool.starmap(first_run, runs, chunksize=1), strict=True))


def compare(cupy, name):
    firsts, runs = first_runs(), {"stock": prepared(cupy, name)}
    row = {"program": name, "field": PROGRAMS[name][0]}
    row |= {f"{each}_first_ms": firsts[name, each] for each in CONTENDERS}
    with ca.overrides():
        # What a program imports before the overrides are on stays stock CuPy's.
        runs["accelerated"] = prepared(cupy, name)
        examples.warm_up(cupy, runs["accelerated"])
    answers, times = {}, {each: [] for each in CONTENDERS}
    for _, each in itertools.product(range(TURNS), CONTENDERS):
        with contextlib.nullcontext() if each == "stock" else ca.overrides():
            answers[each], milliseconds = examples.measure(cupy, runs[each])
        times[each].append(milliseconds)
    row |= {f"{each}_ms": statistics.median(times[each]) for each in CONTENDERS}
    expected, found = (answers[each].get() for each in CONTENDERS)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3 * abs(expected).max())
    return row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["CUPY_CACHE_DIR"]:
        examples.main("fields", __doc__, PROGRAMS, compare)
