"""The numbers behind scans with a wide state, such as recurrences, from timings on an H100.

Those of other scans are in common/tuning.py.
"""

# A state counts as wide from this size, at which its registers cost a resident block or two.
WIDE_STATE_BYTES = 20
# With a wide state, a thread folds this many elements of its run in one batch.
WIDE_BATCH = 6

# A thread walks a whole column of any length, and so joins nothing, if that keeps this many bytes
# in flight on each multiprocessor.
MIN_BYTES_IN_FLIGHT = 50 * 1024
# A block of such a long walk has this many threads. It is small, so that blocks spread evenly.
LONG_WALK_THREADS = 64
# A multiprocessor holds this many such blocks.
LONG_WALK_RESIDENT_BLOCKS = 8
# A thread of a long walk has up to this many bytes in flight.
LONG_WALK_BYTES = 256
# A thread of a long walk loads at most this many rows at a time.
MAX_LONG_WALK_LOADS = 32
