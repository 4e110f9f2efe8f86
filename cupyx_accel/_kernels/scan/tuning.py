"""The numbers behind scans with a wide state, such as recurrences, from timings on an H100.

Those of other scans are in common/tuning.py.
"""

# From this size, a state takes the registers of a block or two.
WIDE_STATE_BYTES = 20
WIDE_BATCH = 6

# A thread walks a whole column of any length, and so joins nothing, if that keeps this much in
# flight on each multiprocessor. The blocks are small so as to spread evenly.
MIN_BYTES_IN_FLIGHT = 50 * 1024
LONG_WALK_THREADS = 64
LONG_WALK_RESIDENT_BLOCKS = 8
LONG_WALK_BYTES = 256
MAX_LONG_WALK_LOADS = 32
