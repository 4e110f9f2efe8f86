"""The brightness of each labelled cell of a microscope image, with ndimage.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/cell_statistics.py
"""

import numpy as np


def make_slide(cells_a_side=16, cell_width=96):
    """An image, and its labels from 1. Cells are discs on a background of 0."""
    place = np.arange(cells_a_side * cell_width, dtype=np.int32)
    cell, offset = place // cell_width, place % cell_width - cell_width // 2
    inside = offset[:, None] ** 2 + offset**2 < (0.45 * cell_width) ** 2
    labels = (cell[:, None] * cells_a_side + cell + 1) * inside
    image = np.random.default_rng(0).random(labels.shape, np.float32)
    image += labels % 7
    return image, labels


def measure(ndimage, image, labels, cells):
    """The mean, standard deviation and maximum of each of the cells."""
    statistics = ndimage.mean, ndimage.standard_deviation, ndimage.maximum
    return tuple(statistic(image, labels, cells) for statistic in statistics)


if __name__ == "__main__":
    from array_module import array_module

    xp = array_module()
    if xp is np:
        from scipy import ndimage
    else:
        from cupyx.scipy import ndimage
    image, labels = map(xp.asarray, make_slide())
    mean, _, peak = measure(ndimage, image, labels, xp.arange(1, int(labels.max()) + 1))
    print(f"{mean.size} cells; the brightest has mean {float(mean.max()):.1f}")
    print(f"the brightest pixel has {float(peak.max()):.1f}")
