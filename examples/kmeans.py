"""Lloyd's k-means, with a reduction kernel of its own for the distances. It needs a GPU.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/kmeans.py
"""

import cupy
import numpy as np


def make_points(count=20_000, features=16, clusters=8):
    """Point i lies near centre i % clusters."""
    random = np.random.default_rng(0)
    centres = 10 * random.standard_normal((clusters, features), np.float32)
    return centres[np.arange(count) % clusters] + random.random((count, features), np.float32)


def distance_kernel():
    return cupy.ReductionKernel(
        "T x, T c", "T d", "(x - c) * (x - c)", "a + b", "d = a", "0", "squared_distance"
    )


def nearest(points, centres, squared_distance):
    return squared_distance(points[:, None], centres, axis=2).argmin(axis=1)


def cluster(points, clusters, squared_distance, steps=5):
    centres = points[:clusters]
    for _ in range(steps):
        labels = nearest(points, centres, squared_distance)
        members = (labels == cupy.arange(clusters)[:, None]).astype(points.dtype)
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return centres, labels


if __name__ == "__main__":
    _, labels = cluster(cupy.asarray(make_points()), 8, distance_kernel())
    print("sizes of the clusters:", cupy.bincount(labels).tolist())
