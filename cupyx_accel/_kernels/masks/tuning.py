"""The numbers behind the planners of masks, chosen by timing on an H100."""

# A smaller mask is read element by element, so that all its alignments share one kernel.
MIN_PACKED_SIZE = 2**16
# The bytes that a thread loads before it computes any bit, and its most loads.
BATCH_BYTES = 64
MAX_LOADS = 16
# One block adds up the counts of all. Each multiprocessor gets several rounds of blocks.
MAX_BLOCKS = 4096
BLOCKS_PER_MULTIPROCESSOR = 30
RESIDENT_BLOCKS = 6

# The elements that a thread of slabs.cu moves at a time, and its blocks for each multiprocessor.
SLAB_BATCH = 4
SLAB_BLOCKS = 32
