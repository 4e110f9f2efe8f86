"""Prints the seconds that each function's first call takes. Give it an empty kernel cache."""

import json
import time

import cupy
import numpy as np

import cupyx_accel as ca

FUNCTIONS = ("sum", "max", "argmax", "var", "nanstd", "logsumexp", "cumsum", "logcumsumexp")

if __name__ == "__main__":
    # A copy from the host starts CUDA but not NVRTC, whose loading counts towards the first row.
    x = cupy.asarray(np.ones((1000, 1000), "f4"))
    seconds = {}
    for name in FUNCTIONS:
        for axis in (1, 0):
            start = time.perf_counter()
            getattr(ca, name)(x, axis=axis).get()
            seconds[f"{name} {axis}"] = time.perf_counter() - start
    print(json.dumps(seconds))
