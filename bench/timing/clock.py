"""Wall clock per call over a back-to-back batch: the larger of the host's and the GPU's cost."""

import collections
import statistics
import time

import cupy
import pytest

from bench.timing import builds

ROUNDS = 3
BATCH_SECONDS = 0.015
SLOW_SECONDS = 0.05  # a call that takes longer is timed once

# Memory that goes back to the driver slows every kernel for a while. On an H100 a sum takes 19%
# longer, for about 2 ms for each GB.
SETTLING_SECONDS_PER_BYTE = 5e-12


def release(free_memory=None):
    """Hands cached memory back to the driver, by default CuPy's, and lets the GPU settle."""
    before, _ = cupy.cuda.runtime.memGetInfo()
    (free_memory or cupy.get_default_memory_pool().free_all_blocks)()
    after, _ = cupy.cuda.runtime.memGetInfo()
    time.sleep(max(after - before, 0) * SETTLING_SECONDS_PER_BYTE)


def _seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def warm_batch(call, seconds=BATCH_SECONDS):
    """A function that runs a batch of calls and waits for it, its size, and one call's seconds."""

    def batch_of(calls):
        def batch():
            for _ in range(calls):
                result = call()
            # JAX may not even have launched its work yet.
            getattr(result, "block_until_ready", lambda: None)()
            cupy.cuda.runtime.deviceSynchronize()

        return batch

    batch_of(1)()
    builds.assert_none_failed()
    once = _seconds(batch_of(1))
    calls = max(int(seconds / once), 1)
    return batch_of(calls), calls, once


def microseconds(call, seconds=BATCH_SECONDS):
    batch, calls, once = warm_batch(call, seconds)
    if once > SLOW_SECONDS:
        return once * 1e6
    return statistics.median(_seconds(batch) for _ in range(ROUNDS)) / calls * 1e6


def in_turn(names, contender, turns):
    """Microseconds by name, for a `contender(name)` that yields a call or skips.

    The host's speed and a busy GPU's clock both drift by more than the contenders differ. So they
    take turns, forwards and backwards.
    """
    times, names = collections.defaultdict(list), list(names)
    for turn in range(turns):
        for name in names[:: -1 if turn % 2 else 1]:
            try:
                with contender(name) as call:
                    times[name].append(microseconds(call))
            except pytest.skip.Exception:
                names.remove(name)
    return {name: round(statistics.median(times[name]), 1) for name in names}
