"""`sum` and `logcumsumexp` on a large array: their timings, and who ran them."""

import time

import numpy as np
from array_module import array_module

import cupyx_accel as ca


def milliseconds(call, wait, repeats):
    call()  # the first call compiles
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) / repeats * 1e3


def main():
    xp = array_module()
    if xp is np:
        planes, repeats, wait = 40, 1, lambda: None
    else:
        # Up to 2.56 GB, with room for the result beside it.
        planes = min(4000, xp.cuda.Device().mem_info[0] // (3 * 400 * 400 * 4))
        repeats, wait = 10, xp.cuda.runtime.deviceSynchronize
    x = xp.random.default_rng(0).standard_normal((planes, 400, 400), dtype="f")

    print(f"accelerators: {', '.join(ca.get_accelerators())}\n")
    for function, axis in ((ca.sum, 1), (ca.logcumsumexp, 2)):
        print(ca.explain(function, x, axis=axis))
        taken = milliseconds(lambda: function(x, axis=axis), wait, repeats)  # noqa: B023
        moved = x.nbytes + function(x, axis=axis).nbytes
        print(f"  {taken:.2f} ms, {moved / taken / 1e6:.1f} GB/s\n")
    stock = milliseconds(lambda: x.sum(axis=1), wait, repeats)
    print(f"{xp.__name__}.sum takes {stock:.2f} ms, and {xp.__name__} has no logcumsumexp.")


if __name__ == "__main__":
    main()
