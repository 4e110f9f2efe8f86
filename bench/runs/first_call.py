"""Prints the seconds that each function's first call takes. Give it an empty kernel cache."""

import functools
import json
import time

import cupy
import numpy as np

import cupyx_accel as ca

NAMES = ("sum", "max", "argmax", "var", "nanstd", "logsumexp", "cumsum", "logcumsumexp", "softmax")


@ca.fuse
def cosine(x, y, axis):
    return (x * y).sum(axis) / np.sqrt((x * x).sum(axis) * (y * y).sum(axis))


if __name__ == "__main__":
    # A copy from the host starts CUDA but not NVRTC, whose loading counts towards the first row.
    x = cupy.asarray(np.ones((2000, 2000), "f4"))
    calls = {name: functools.partial(getattr(ca, name), x) for name in NAMES}
    calls["cosine"] = functools.partial(cosine, x, cupy.asarray(np.ones(x.shape, "f4")))
    seconds = {}
    for name, call in calls.items():
        for axis in (1, 0):
            start = time.perf_counter()
            call(axis=axis).get()
            seconds[f"{name} {axis}"] = time.perf_counter() - start
    print(json.dumps(seconds))
