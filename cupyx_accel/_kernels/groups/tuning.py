"""The numbers behind the planners of this family, chosen by timing many shapes on an H100."""

# Where lines are neighbours in memory, threads walk them side by side (columns.cu) if a row of them
# has this many elements.
MIN_ROW = 12
# Threads also walk such lines side by side if a row of them has this many bytes.
MIN_ROW_BYTES = 64
# An axis of segments shorter than this cannot keep a warp busy, so it too goes to columns.cu.
MIN_SEGMENTED_LENGTH = 200
# An axis of labels shorter than this goes to columns.cu, for the same reason.
MIN_BINNED_LENGTH = 100
# The shares of rows.cu fill the GPU up to this many times over, which keeps the idle tail short.
ROW_WAVES = 16
# The shares of columns.cu fill the GPU up to this many times over.
COLUMN_WAVES = 6
# The shares of bins.cu fill the GPU up to this many times over.
BIN_WAVES = 2

# The radix of the tree of pieces.cuh has at most this many bits, until the tree has all its levels.
JOIN_RADIX_BITS = 6
# The tree has at most this many levels of folds before the join.
MAX_JOIN_LEVELS = 2
# The join aims at this many threads for each multiprocessor.
JOIN_THREADS = 16384

# Segments along the fastest axis: rows.cu. Here and below, a share may end up under its least size,
# since shares are then made equal.

# A lane's run has one of these numbers of packs: the first whose tile holds a line, or the last.
RUN_PACKS = (1, 3, 5, 7)
# A run of up to this many elements is reduced in one batch, unless the operator is heavy.
MAX_RUN_BATCH = 32
# A lane reduces the end of a segment this many elements at a time.
END_LOADS = 8
# With a heavy operator, a lane reduces that end this many elements at a time.
HEAVY_END_LOADS = 4
# When work is shared out, the end of a segment counts as this many elements.
ROW_WEIGHT = 4
# A block has this many threads.
ROW_THREADS = 128
# A multiprocessor holds this many warps.
ROW_WARPS = 32
# A share has at least this many tiles.
MIN_TILES = 1
# Work is cut into more waves only while each share keeps this many tiles.
AMPLE_TILES = 4
# A share has at most this many tiles, since rounding errors grow with a thread's chain.
MAX_TILES = 16

# Segments across the fastest axis: columns.cu.

# A thread walks at most this many lines.
MAX_COLUMNS = 8
# With a heavy operator, a thread walks at most this many lines.
HEAVY_COLUMNS = 2
# The states of a thread's lines take at most this many bytes, unless one state is larger.
MAX_STATE_BYTES = 64
# A thread usually loads this many rows at a time.
COLUMN_LOADS = 8
# A thread loads this many rows at a time if its part of a row has four bytes or fewer.
SINGLE_COLUMN_LOADS = 16
# With a heavy operator, a thread loads this many rows at a time.
HEAVY_COLUMN_LOADS = 4
# When work is shared out, the end of a segment counts as this many rows.
COLUMN_WEIGHT = 2
# A block has this many threads.
COLUMN_THREADS = 128
# A multiprocessor usually holds this many warps.
COLUMN_WARPS = 24
# A multiprocessor holds this many warps if threads have many lines, or would spill registers.
BUSY_COLUMN_WARPS = 16
# A thread's lines count as many above this number.
FEW_COLUMNS = 4
# Idle threads fill up a row's last warp if that adds at most this share. A warp that spans two
# shares meets the ends of their segments at different times, and so does everything twice.
MAX_ROW_PADDING = 0.35
# A share has at least this many rows.
MIN_ROWS = 16
# A share has at most this many rows.
MAX_ROWS = 512
# Work is cut into more waves only while a share holds this many times the bytes of its states.
ROWS_FOR_EACH_STATE = 48

# Labels, with bins in shared memory: bins.cu.

# A warp's bins may take this many bytes before fewer warps fit.
BIN_BYTES = 9 << 10
# If merging is costly, more copies of the bins are worth this many bytes.
COSTLY_BIN_BYTES = 18 << 10
# If a warp's bins would take more bytes than this, sorting the labels first is quicker.
MAX_BIN_BYTES = 33 << 10
# Unless the operator is heavy, at most this many lanes take turns at one copy of a bin. Beyond
# that, lanes do better to find those with their own label.
MAX_TURNS = 4
# A block has this many threads if the bins fit in BIN_BYTES, and otherwise one warp.
BIN_THREADS = 128
# A multiprocessor holds at most this many warps.
BIN_WARPS = 24
# A lane's batch has about this many bytes of values and labels, or twice that where few warps fit.
BIN_BATCH_BYTES = 64
# A lane's batch has at least this many elements.
MIN_BIN_LOADS = 4
# A lane's batch has at most this many elements.
MAX_BIN_LOADS = 16
# A share has at least this many elements.
MIN_BINNED = 1 << 10
# A share has at most this many elements.
MAX_BINNED = 1 << 16
# A share has at least this many elements for each copy of each bin.
MIN_FOR_EACH_BIN = 4
# Work is cut into more waves only while a share keeps this many elements for each such copy.
FOR_EACH_BIN = 32

# Labels in pieces, which bound the scratch memory: labelled.py.

# A piece has this many labels if they are sorted or copied. A shorter sort loses to atomics.
COPIED_PIECE = 1 << 23
# A piece has this many labels if they are read where they lie.
UNCOPIED_PIECE = 1 << 28
# A piece grows to this many labels for each group, since it reads and writes every group's state.
PIECE_FOR_EACH_GROUP = 16

# Labels, with bins that a block shares: atomic_bins.cu.

# Sums of floats need this many groups. Values that are far below the greatest go straight to the
# table, and would wait for each other at fewer cells.
MIN_FLOAT_SUM_GROUPS = 256
# The groups must fit in this many windows of shared memory.
MAX_ATOMIC_WINDOWS = 4
# The lines of one block must have this many elements, unless a single line would need a sort.
MIN_ATOMIC_ELEMENTS = 1 << 14
# With several lines, the values must have this many times the bytes of the table.
VALUES_TO_TABLE = 8
# This ratio is enough if bins.cu would have to sort, and then gather the values.
VALUES_TO_TABLE_FOR_SORT = 2
# Where scratch is bounded, the table of several lines has at most this many bytes.
MAX_BOUNDED_TABLE_BYTES = 64 << 20
# A block has this many threads, and a multiprocessor has one block.
ATOMIC_THREADS = 1024
# A thread's batch has up to this many bytes of values and labels.
ATOMIC_BATCH_BYTES = 64
# The blocks fill the GPU up to this many times over.
ATOMIC_WAVES = 6
# Work is cut into more waves only while a block keeps this many elements.
AMPLE_ATOMIC_ELEMENTS = 1 << 17
# More waves must also leave a block this many elements for each bin.
ATOMIC_FOR_EACH_BIN = 32
# Bins get more copies while a block keeps this many elements for each.
ATOMIC_FOR_EACH_COPY = 4

# In sparse.cu, a slice gets more lanes until each has about this many entries.
SPARSE_ENTRIES_FOR_EACH_LANE = 4

# The radix sort of labels: sort.py.

# A digit has at least this many bits.
MIN_DIGIT_BITS = 4
# A digit has at most this many bits, which decides the number of passes.
MAX_DIGIT_BITS = 9
# A block has this many threads.
SORT_THREADS = 1024
# A multiprocessor holds this many blocks of the scatter.
SORT_BLOCKS = 1
# A thread takes this many labels, or fewer if shared memory cannot hold the tile.
MAX_SORT_ITEMS = 16

# Counts for bincount and histogram: count.cu and digitize.cu.

# A block of count.cu has this many threads, and a multiprocessor has one block.
COUNT_THREADS = 1024
# A thread loads this many packs at a time.
COUNT_LOADS = 4
# A thread loads this many elements at a time if the values have gaps, and so form no packs.
SINGLE_COUNT_LOADS = 8
# A histogram's thread takes at most this many values at a time, unless they are bytes.
HISTOGRAM_BATCH = 16
# If the bins need more windows of shared memory than this, global atomics are quicker.
MAX_WINDOWS = 8
# The window of counts that global atomics are working on may take this share of L2.
WINDOW_L2_SHARE = 0.25
# Beyond this many such windows, counts are not cut to fit L2, since each window reads all values.
MAX_L2_WINDOWS = 12
# It takes this many values to pay for clearing and reading one word of shared memory.
VALUES_FOR_EACH_WORD = 2
# A thread of digitize.cu takes this many values.
DIGITIZE_LOADS = 8
# bincount first counts into this many bins. If a value lies beyond them, it counts again.
GUESSED_BINS = 1 << 13
# A histogram has at most this many bins, since `BinBetweenEdges` numbers them with an int.
MAX_HISTOGRAM_BINS = 2**29
