"""The numbers behind the planners of this family, chosen by timing many shapes on an H100."""

# Threads walk lines side by side if a row of them has this many elements or bytes, or if the axis
# is too short to keep a warp busy.
MIN_ROW, MIN_ROW_BYTES = 12, 64
MIN_SEGMENTED_LENGTH, MIN_BINNED_LENGTH = 200, 100
# Work is shared out until it fills the GPU so many times over, which keeps the idle tail short.
ROW_WAVES, COLUMN_WAVES, BIN_WAVES = 16, 6, 2

# The tree of pieces.cuh: its radix, until it has the most levels. The join's threads for each
# multiprocessor.
JOIN_RADIX_BITS, MAX_JOIN_LEVELS = 6, 2
JOIN_THREADS = 2048

# rows.cu: the packs of a run, the items of a batch, and the steps for the end of a segment.
RUN_PACKS = 7
MAX_RUN_BATCH = 32
END_LOADS, HEAVY_END_LOADS = 8, 4
ROW_WEIGHT = 4
ROW_THREADS, ROW_WARPS = 128, 32
# Tiles in a share. Rounding errors grow with the length of a thread's chain.
MIN_TILES, AMPLE_TILES, MAX_TILES = 1, 4, 16

# columns.cu: a thread's lines, their states, and its loads.
MAX_COLUMNS, HEAVY_COLUMNS = 8, 2
MAX_STATE_BYTES = 64
COLUMN_LOADS, SINGLE_COLUMN_LOADS, HEAVY_COLUMN_LOADS = 8, 16, 4
COLUMN_WEIGHT = 2
COLUMN_THREADS = 128
# Of a multiprocessor; fewer if a thread has more than so many lines, or needs more registers.
COLUMN_WARPS, BUSY_COLUMN_WARPS, FEW_COLUMNS = 24, 16, 4
# Rows in a share. A large array's shares hold this many times the bytes of their states.
MIN_ROWS, MAX_ROWS = 16, 512
ROWS_FOR_EACH_STATE = 48

# bins.cu: a warp's bins may take this much before fewer warps fit, and this much before sorting is
# quicker. Beyond so many turns, lanes do better to find those with their own label.
BIN_BYTES, MAX_BIN_BYTES = 9 << 10, 33 << 10
MAX_TURNS = 4
BIN_THREADS, BIN_WARPS = 128, 24
BIN_BATCH_BYTES, MIN_BIN_LOADS, MAX_BIN_LOADS = 64, 4, 16
# Elements in a share; and for each of its bins, in a small array and in a large one.
MIN_BINNED, MAX_BINNED = 1 << 10, 1 << 16
MIN_FOR_EACH_BIN, FOR_EACH_BIN = 4, 32

# The labels in a piece, if they are sorted or copied, and if not. A shorter sort loses to atomics.
COPIED_PIECE, UNCOPIED_PIECE = 1 << 23, 1 << 28
# Each piece reads and writes the state of every group, which so many labels for each pay for.
PIECE_FOR_EACH_GROUP = 16

# Sums of floats are exact from `BIN_BYTES` on, unless they need more windows of shared memory.
MAX_EXACT_WINDOWS = 4
EXACT_THREADS, EXACT_LOADS = 1024, 4

# sparse.cu: a slice gets lanes until each has about so many entries.
SPARSE_ENTRIES_FOR_EACH_LANE = 4

# The radix sort: the bits of a digit, and a block's threads and their items.
MIN_DIGIT_BITS, MAX_DIGIT_BITS = 4, 9
SORT_THREADS, SORT_BLOCKS = 1024, 1
MAX_SORT_ITEMS = 16

# count.cu: a multiprocessor has one block. Beyond so many windows, global atomics are quicker.
COUNT_THREADS = 1024
COUNT_LOADS, SINGLE_COUNT_LOADS, HISTOGRAM_BATCH = 4, 8, 16
MAX_WINDOWS = 8
# The share of L2 for the counts that global atomics are working on.
WINDOW_L2_SHARE, MAX_L2_WINDOWS = 0.25, 12
# The values that pay for clearing and reading one word of shared memory.
VALUES_FOR_EACH_WORD = 2
DIGITIZE_LOADS = 8
# bincount first counts into this many bins. If a value lies beyond them, it counts again.
GUESSED_BINS = 1 << 13
# `BinBetweenEdges` numbers its bins with an int.
MAX_HISTOGRAM_BINS = 2**29
