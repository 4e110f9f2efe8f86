"""Times the example programs whole on the GPU, with stock CuPy and with the overrides.

    python -m bench.programs [--output PATH]

A time is the median wall clock from data on the GPU to finished results there, after a warm-up.
"""

import argparse
import json
import statistics
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import cupyx_accel as ca
from bench import results
from examples import climatology, cox, image_statistics

SECONDS_OF_RUNS = 1.0
FEWEST_RUNS = 3


def programs(cupy):
    """Each name, a call that gives a tuple of arrays, and how far its answers may differ."""
    temperatures = cupy.asarray(climatology.make_temperatures(10, 180, 360))
    yield "climatology", partial(climatology.climatology, temperatures), 1e-4
    chunked = climatology.in_yearly_chunks(temperatures)
    yield "climatology, chunked with Dask", partial(climatology.climatology, chunked), 1e-4

    images = cupy.asarray(image_statistics.make_images(64, 1024, 1024))
    yield "image statistics", partial(image_statistics.channel_statistics, images), 1e-8

    arrays = [cupy.asarray(each) for each in (*cox.make_cohort(4_000_000), cox.TRUE_COEFFICIENTS)]
    yield "Cox partial likelihood", lambda: (cox.log_likelihood(*arrays),), 1e-10


def measure(cupy, program):
    """The program's answers, and its time in milliseconds."""
    answers = [cupy.asnumpy(result) for result in program()]
    seconds = []
    while len(seconds) < FEWEST_RUNS or sum(seconds) < SECONDS_OF_RUNS:
        start = time.perf_counter()
        program()
        cupy.cuda.runtime.deviceSynchronize()
        seconds.append(time.perf_counter() - start)
    return answers, 1e3 * statistics.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=results.FOLDER / "programs.json")
    output = parser.parse_args().output
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        raise SystemExit(f"error: these timings need CuPy and a GPU ({error})") from error

    warnings.simplefilter("ignore", RuntimeWarning)  # about slices that are all NaN
    rows = []
    for name, program, tolerance in programs(cupy):
        expected, stock_ms = measure(cupy, program)
        with ca.overrides():
            answers, accelerated_ms = measure(cupy, program)
        print(f"{name}: {stock_ms:.3f} ms stock, {accelerated_ms:.3f} ms accelerated", flush=True)
        for got, wanted in zip(answers, expected, strict=True):
            np.testing.assert_allclose(got, wanted, tolerance, err_msg=name, strict=True)
        rows.append({"program": name, "stock_ms": stock_ms, "accelerated_ms": accelerated_ms})
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
