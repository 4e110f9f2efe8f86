"""A clean picture from exposures hit by cosmic rays, stretched between two percentiles.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/median_stack.py
"""

import numpy as np


def make_exposures(count=15, height=128, width=128):
    """A gradient from 1000 to 2000 counts with noise. One pixel in a hundred is saturated."""
    random = np.random.default_rng(0)
    exposures = random.random((count, height, width), np.float32)
    hit = exposures < 0.01
    exposures *= 20
    exposures += np.linspace(1000, 2000, width, dtype=np.float32)
    exposures[hit] = 65535
    return exposures


def stretch(picture, black, white):
    return (np.sqrt(np.clip((picture - black) / (white - black), 0, 1)) * 255).astype(np.float32)


def develop(exposures):
    picture = np.median(exposures, axis=0)
    black, white = np.percentile(picture, [1, 99])
    return stretch(picture, black, white), black, white


if __name__ == "__main__":
    from array_module import array_module

    _, black, white = develop(array_module().asarray(make_exposures()))
    print(f"black at {float(black):.0f} counts, white at {float(white):.0f}")
