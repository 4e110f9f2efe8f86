"""The statistics of each colour channel of a stack of 8-bit images, as used to normalise them.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/image_statistics.py
"""

import numpy as np


def make_images(count=8, height=256, width=256):
    """Noise with a different range in each of three channels."""
    images = np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)
    images[..., 1] //= 2
    images[..., 2] |= 64
    return images


def channel_statistics(images):
    """The minimum, maximum, mean and standard deviation."""
    pixels = (0, 1, 2)
    return images.min(pixels), images.max(pixels), images.mean(pixels), images.std(pixels)


if __name__ == "__main__":
    from array_module import array_module

    statistics = channel_statistics(array_module().asarray(make_images()))
    columns = (values.tolist() for values in statistics)
    for name, low, high, mean, deviation in zip(("red", "green", "blue"), *columns, strict=True):
        print(f"{name}: {low} to {high}, mean {mean:.2f}, deviation {deviation:.2f}")
