"""The numbers behind the planners of masks, chosen by timing on an H100."""

# A mask with fewer elements is read one by one, so that all its alignments share one kernel.
MIN_PACKED_SIZE = 2**16
# A thread loads up to this many bytes before it computes any bit.
BATCH_BYTES = 64
# Such a batch has at most this many loads of each input.
MAX_LOADS = 16
# The grid has at most this many blocks, since one block adds up the counts of all.
MAX_BLOCKS = 4096
# The grid has up to this many blocks for each multiprocessor, which makes several rounds.
BLOCKS_PER_MULTIPROCESSOR = 30
# A multiprocessor holds this many blocks of pick.cu at a time.
RESIDENT_BLOCKS = 6

# A thread of slabs.cu moves this many elements at a time.
SLAB_BATCH = 4
# The grid of slabs.cu has at most this many blocks for each multiprocessor.
SLAB_BLOCKS = 32
