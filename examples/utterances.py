"""Features of recordings that differ in length, by a loop over slices of one array.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/utterances.py
"""

import itertools

import numpy as np


def make_frames(recordings=50, channels=80):
    """The frames of all recordings end to end, and where each recording begins."""
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, *random.integers(50, 3000, recordings)])
    return random.random((offsets[-1], channels), np.float32), offsets.tolist()


def features(frames, offsets):
    """For each recording, the mean, standard deviation and peak of each channel."""
    recordings = [frames[start:end] for start, end in itertools.pairwise(offsets)]
    means, deviations, peaks = zip(
        *((each.mean(axis=0), each.std(axis=0), each.max(axis=0)) for each in recordings),
        strict=True,
    )
    return np.stack(means), np.stack(deviations), np.stack(peaks)


if __name__ == "__main__":
    from array_module import array_module

    frames, offsets = make_frames()
    means, deviations, _ = features(array_module().asarray(frames), offsets)
    print(f"{len(means)} recordings, mean deviation {float(deviations.mean()):.2f}")
