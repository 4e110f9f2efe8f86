"""Wall clock per call over a back-to-back batch: the larger of the host's and the GPU's cost."""

import statistics
import time

import cupy

ROUNDS = 3
BATCH_SECONDS = 0.015


def _seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def warm_batch(call, seconds=BATCH_SECONDS):
    """A function that runs a batch of calls and waits for it, and the size of that batch."""

    def batch_of(calls):
        def batch():
            for _ in range(calls):
                result = call()
            # JAX may not even have launched its work yet.
            getattr(result, "block_until_ready", lambda: None)()
            cupy.cuda.runtime.deviceSynchronize()

        return batch

    batch_of(1)()
    calls = max(int(seconds / _seconds(batch_of(1))), 1)
    return batch_of(calls), calls


def microseconds(call, seconds=BATCH_SECONDS):
    batch, calls = warm_batch(call, seconds)
    return statistics.median(_seconds(batch) for _ in range(ROUNDS)) / calls * 1e6
