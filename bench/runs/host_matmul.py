"""Times `onednn` beside NumPy. It needs no GPU: `python -m bench.runs.host_matmul FOLDER`."""

import csv
import os
import platform
import statistics
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import cupyx_accel as ca

SHAPES = ("2048x768x3072", "32x4096x4096", "64x64x64")
ACTIVATIONS = ("relu", "gelu", "gelu_tanh")


def microseconds(accelerator, call):
    with ca.accelerators(accelerator, strict=True):
        timer = timeit.Timer(call)
        calls, _ = timer.autorange()
        return round(statistics.median(timer.repeat(3, calls)) / calls * 1e6, 1)


def measure(shape, activation):
    m, k, n = map(int, shape.split("x"))
    random = np.random.default_rng(0)
    a, b, bias = (random.standard_normal(size, "f4") for size in ((m, k), (k, n), n))
    call = partial(ca.matmul, a, b / k**0.5, bias=bias, activation=activation)
    times = {accelerator: microseconds(accelerator, call) for accelerator in ("onednn", "numpy")}
    machine = f"{os.cpu_count()} {platform.machine()} cores"
    return {"shape": shape, "activation": activation, **times, "machine": machine}


if __name__ == "__main__":
    if "onednn" not in ca.get_accelerators():
        print("oneDNN is not installed, so the host's products were not timed.")
        sys.exit()
    rows = [measure(shape, activation) for shape in SHAPES for activation in ACTIVATIONS]
    with Path(sys.argv[1], "host_matmul.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
