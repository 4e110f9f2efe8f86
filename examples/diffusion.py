"""Heat spreading through a plate, by Jacobi steps. It is nearly all elementwise arithmetic.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/diffusion.py
"""

import numpy as np


def make_plate(side=64):
    """It is cold, but for one hot edge."""
    plate = np.zeros((side, side), np.float32)
    plate[0] = 100
    return plate


def mean_of_neighbours(north, south, west, east):
    return (north + south + west + east) / 4


def diffuse(plate, steps=50):
    """The plate after the steps, and its mean temperature."""
    plate = plate.copy()
    for _ in range(steps):
        plate[1:-1, 1:-1] = mean_of_neighbours(
            plate[:-2, 1:-1], plate[2:, 1:-1], plate[1:-1, :-2], plate[1:-1, 2:]
        )
    return plate, plate.mean()


if __name__ == "__main__":
    from array_module import array_module

    print(f"mean temperature: {float(diffuse(array_module().asarray(make_plate()))[1]):.1f}")
