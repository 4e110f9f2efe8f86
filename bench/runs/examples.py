"""Times the example programs whole on the GPU, with stock CuPy and with the overrides.

    python -m bench.runs.examples [--output PATH] [name ...]

A time is the median wall clock from data on the GPU to finished results there, after a warm-up.
"""

import argparse
import importlib
import json
import os
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cupyx_accel as ca
from bench.tables import results
from bench.timing import builds
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._report.stopwatch import Stopwatch
from cupyx_accel._report.usage import total

SECONDS_OF_RUNS = 0.1
MIN_RUNS = 3


class Program(NamedTuple):
    example: str
    # From CuPy and the example's module to a call that gives a tuple of arrays.
    prepare: Callable
    rest: str  # what the time outside the accelerators goes to
    rtol: float
    atol: float = 0
    # The example's function that `fuse` can take, and any formula that it then needs.
    fused: str = ""
    formula: Callable | None = None


def climatology(cupy, example, chunked=False):
    data = cupy.asarray(example.make_temperatures(10, 180, 360))
    data = example.in_yearly_chunks(data) if chunked else data
    return lambda: example.climatology(data)


def heat_waves(cupy, example):
    temperatures = example.make_temperatures(cupy, 10, 180, 360)
    area = example.cell_areas(cupy, temperatures)
    return lambda: example.analyse(temperatures, area)


def image_statistics(cupy, example):
    images = cupy.asarray(example.make_images(64, 1024, 1024))
    return lambda: example.channel_statistics(images)


def median_stack(cupy, example):
    exposures = cupy.asarray(example.make_exposures(15, 4096, 4096))
    return lambda: example.develop(exposures)


def cell_statistics(cupy, example):
    ndimage, cells = importlib.import_module("cupyx.scipy.ndimage"), cupy.arange(1, 4097)
    image, labels = map(cupy.asarray, example.make_slide(64, 128))
    return lambda: example.measure(ndimage, image, labels, cells)


def cox(cupy, example):
    arrays = list(map(cupy.asarray, (*example.make_cohort(4_000_000), example.TRUE_COEFFICIENTS)))
    return lambda: (example.log_likelihood(*arrays),)


def kmeans(cupy, example):
    points = cupy.asarray(example.make_points(1_000_000, 64, 32))
    return lambda: example.cluster(points, 32, example.distance_kernel())


def nearest_centre(points, centres, squared_distance):
    return fused_nearest_centre(points, centres)


@ca.fuse
def fused_nearest_centre(points, centres):
    return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def classifier(cupy, example):
    samples, labels = map(cupy.asarray, example.make_samples(2_000_000, 64))
    return lambda: (example.fit_and_predict(samples, labels),)


def perplexity(cupy, example):
    scores, tokens = map(cupy.asarray, example.make_scores(8192, 32000))
    return lambda: example.evaluate(scores, tokens)


def utterances(cupy, example):
    frames, offsets = example.make_frames(500)
    frames = cupy.asarray(frames)
    return lambda: example.features(frames, offsets)


def diffusion(cupy, example):
    plate = cupy.asarray(example.make_plate(4096))
    return lambda: example.diffuse(plate)


PROGRAMS = {
    "climatology": Program("climatology", climatology, "xarray", 1e-4),
    "climatology, chunked with Dask": Program(
        "climatology", lambda *given: climatology(*given, True), "Dask, and its masks", 1e-4
    ),
    "heat waves": Program("heat_waves", heat_waves, "xarray, and the anomaly's gather", 0, 1e-3),
    "image statistics": Program("image_statistics", image_statistics, "launches", 1e-8),
    "median stack": Program("median_stack", median_stack, "launches", 1e-5, 0.1, "stretch"),
    "cell statistics": Program("cell_statistics", cell_statistics, "casts and waits", 1e-9),
    "Cox partial likelihood": Program("cox", cox, "launches", 1e-10),
    "k-means": Program(
        "kmeans", kmeans, "the mask and its product", 1e-4, 1e-4, "nearest", nearest_centre
    ),
    "scikit-learn pipeline": Program("classifier", classifier, "cuSOLVER and Python", 0),
    "perplexity": Program("perplexity", perplexity, "launches", 1e-4, 0, "expectation"),
    "ragged recordings": Program("utterances", utterances, "Python", 1e-4),
    "diffusion": Program("diffusion", diffusion, "launches", 1e-5, 0, "mean_of_neighbours"),
}


def timed(cupy, call):
    start = time.perf_counter()
    call()
    cupy.cuda.runtime.deviceSynchronize()
    return 1e3 * (time.perf_counter() - start)


def measure(cupy, call):
    """The program's answers, and its time in milliseconds."""
    answers, times = call(), []
    while len(times) < MIN_RUNS or sum(times) < 1e3 * SECONDS_OF_RUNS:
        times.append(timed(cupy, call))
    return answers, statistics.median(times)


def warm_up(cupy, call):
    """Run it until the kernels that it would repay have been compiled."""
    for _ in range(2):
        measure(cupy, call)
        builds.wait_for_compiler()
        builds.assert_none_failed()


def assert_close(cupy, got, expected, rtol, atol):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert cupy.allclose(got, expected, rtol, atol, equal_nan=True), abs(got - expected).max()


def time_in_accelerators(call):
    """In milliseconds, as the report would give it for one warm run."""
    import dask

    # With several threads, a call's time would include what the others queue meanwhile.
    stopwatch = Stopwatch()

    def so_far():
        stopwatch.wait()
        return total(each for each in stopwatch.stop().work if not each.row.reason)

    with dask.config.set(scheduler="sync"), counting_calls(stopwatch.charging):
        call(), call()
        before = so_far()
        call()
        return so_far() - before


def compare(cupy, name):
    program = PROGRAMS[name]
    example = importlib.import_module(f"examples.{program.example}")
    call, row = program.prepare(cupy, example), {"program": name, "rest": program.rest}
    expected, row["stock_ms"] = measure(cupy, call)

    def checked_time():
        warm_up(cupy, call)
        answers, milliseconds = measure(cupy, call)
        for got, wanted in zip(answers, expected, strict=True):
            assert_close(cupy, got, wanted, program.rtol, program.atol)
        return milliseconds

    with ca.overrides():
        row["accelerated_ms"] = checked_time()
        row["in_accelerators_ms"] = time_in_accelerators(call)
        if program.fused:
            fused = program.formula or ca.fuse(getattr(example, program.fused))
            with mock.patch.object(example, program.fused, fused):
                row["fused_ms"] = checked_time()
    return row


def main(record, description, names, compare):
    """Saves `compare(cupy, name)` for each of the names."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--output", type=Path, default=results.FOLDER / f"{record}.json")
    parser.add_argument("names", nargs="*", default=names, help="by default, all")
    arguments = parser.parse_args()
    os.environ["SCIPY_ARRAY_API"] = "1"  # which SciPy reads when it is first imported
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        raise SystemExit(f"error: these timings need CuPy and a GPU ({error})") from error

    warnings.simplefilter("ignore", RuntimeWarning)  # about slices that are all NaN
    rows = []
    for name in arguments.names:
        rows.append(compare(cupy, name))
        print(rows[-1], flush=True)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main("programs", __doc__, PROGRAMS, compare)
