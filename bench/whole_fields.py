"""Times the programs of fields.py, warm and with empty kernel caches, in stock and overridden.

    python -m bench.whole_fields [--output PATH] [name ...]

Each contender runs in a process of its own, under the default settings. Its first run starts with
CUDA up and the data made. The warm runs follow once the compiler's thread has ended.
"""

import concurrent.futures
import multiprocessing
import os
import tempfile
import threading

import numpy as np

import cupyx_accel as ca
from bench import programs
from bench.fields import PROGRAMS


def contend(name, is_overridden, folder):
    os.environ.update(CUPY_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1")
    import cupy

    if is_overridden:
        ca.install()
    run = PROGRAMS[name][1](cupy, cupy.random.RandomState(0))
    first = programs.timed(cupy, run)
    for _ in range(2):
        programs.measure(cupy, run)
        for thread in threading.enumerate():
            if thread.daemon and "cupyx_accel" in thread.name:
                thread.join()
    answer, warm = programs.measure(cupy, run)
    return answer.get(), first, warm


def compare(cupy, name):
    row, answers = {"program": name, "field": PROGRAMS[name][0]}, []
    for contender in "stock", "accelerated":
        context = multiprocessing.get_context("spawn")
        with (
            tempfile.TemporaryDirectory() as folder,
            concurrent.futures.ProcessPoolExecutor(1, context) as pool,
        ):
            answer, first, warm = pool.submit(contend, name, contender != "stock", folder).result()
        row |= {f"{contender}_first_ms": first, f"{contender}_ms": warm}
        answers.append(answer)
    np.testing.assert_allclose(*answers, rtol=1e-3, atol=1e-3 * abs(answers[0]).max())
    return row


if __name__ == "__main__":
    programs.main("fields", __doc__, PROGRAMS, compare)
