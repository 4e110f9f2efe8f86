"""The numbers behind the planners of order statistics, chosen by timing on an H100."""

# A thread's part of a sorting network. A step within a thread costs least, but `top_k` holds two
# runs at a time.
MIN_ITEMS = 4
MAX_RUN_BYTES = 128
RANKED_RUN_BYTES = 32
# Sorting costs more for each element as slices grow, and selection as quantiles are added. This is
# the longest slice to be sorted for each quantile.
SORTED_LENGTH_PER_QUANTILE = 256

# planes.cu: the most words that a thread holds, and the most threads for a column. More would use
# too little of each sector.
MAX_PLANE_WORDS = 128
MAX_COLUMN_LANES = 16
# A block's threads and a multiprocessor's registers. With fewer threads on each than the last
# number, the other kernels finish sooner.
PLANE_THREADS, PLANE_REGISTERS, MIN_PLANE_THREADS = 128, 2**16, 256
# Instructions for a byte: to transpose it, and for each quantile. Then those for each bit of a
# thread's search, and the registers that a thread needs beside its planes.
TRANSPOSE_COST, PLANE_COST, SEARCH_COST, SEARCH_REGISTERS = 2.0, 1.25, 12, 40
# What the other kernels spend in that unit. A network has a cost for each byte of a key in each
# stage, and a selection for each byte of an element. Both have one for each slice too.
STAGE_COST, SORTED_SLICE_COST = 0.27, 100
SELECTION_COST, SELECTED_SLICE_COST = 7, 4000

# Of a block that selects. Long columns get more threads where shared memory is roomy.
SELECT_THREADS = 256
LONG_COLUMN_THREADS = 512
MIN_LONG_COLUMN = 2048
ROOMY_SHARED_BYTES = 208 * 1024
BIN_BYTES_PER_THREAD = 128
MAX_TILE_TARGETS = 256
SELECT_RESIDENT_THREADS = 1024  # on a multiprocessor
# Of a slice. The bin of a quantile holds at most so many times the mean, as a rule.
MIN_BINS = 128
MAX_BINS = 4096
BIN_CROWDING = 8
# Of a slice in one launch, and the bins that each has at least.
MAX_TARGETS = 64
MIN_QUOTA = 8
# Elements that a thread reads before a row gets more threads.
ROW_ELEMENTS = 96
# Of a strip of columns: the best, the least that beats splitting, and the least of all.
STRIP_BYTES = 128
UNSPLIT_STRIP_BYTES = 64
MIN_STRIP_BYTES = 32
MAX_WIDTH = 32
# Tiles are split if each multiprocessor would get fewer threads, unless they are small.
MIN_SELECTING_THREADS = 768
MIN_SPLIT_TILE_BYTES = 256 * 1024
# Of a split pass: the threads for each multiprocessor, and the least that a block reads.
SPLIT_THREADS = 2048
MIN_SPLIT_ELEMENTS = 16 * 1024
# One block selects from a target's candidates, so it takes no more than this or a 256th of a slice.
MAX_CANDIDATES = 2**18
# The threads and bins of that block, and of one that has only a few candidates at most.
CANDIDATES_BLOCK, FEW_CANDIDATES_BLOCK, FEW_CANDIDATES = (512, 2048), (64, 256), 2**13

# `top_k` first ranks groups of neighbours by their best, if a slice is so many times k.
MIN_SHORTLIST_RATIO = 32
MAX_SHORTLIST = 4096  # elements, unless groups would be too small
MIN_GROUP = 8
MAX_GROUP = 256
# All elements go through a network that holds up to so many, or that takes the slice in a few runs.
MAX_STREAMED_K = 64
MAX_STREAMED_RUNS = 4
# Neighbouring threads along a row, so that their loads share sectors.
STREAMING_ROW_THREADS = 2
# Threads for each multiprocessor that keep it busy.
BUSY_THREADS = 1024

# A partition sorts slices of up to so many values, or positions. Below the size, it sorts as many
# positions as values, since that takes only one launch.
MAX_SORTED_VALUES = 2048
MAX_SORTED_POSITIONS = 256
MIN_SELECTED_SIZE = 2**21
# Otherwise it gives each multiprocessor so many threads, each with so many elements or more.
PARTITION_THREADS = 8192
MIN_CHUNK_ELEMENTS = 64

# Slices up to this length wait for memory, so their threads take half runs and more of them fit.
MAX_LIGHT_SORT = 64
# The runs are shortest if a multiprocessor would otherwise get fewer than so many threads.
SORTING_THREADS = 256
# The outputs of a thread that merges.
MERGED_ITEMS = 8
# The resident blocks of a multiprocessor that sorts, and of one that merges.
SORTING_BLOCKS = 3
MERGING_BLOCKS = 6
# A sort or a partition takes its slices in pieces, so that their copies stay within this.
MAX_COPIED_BYTES = 64 << 20
