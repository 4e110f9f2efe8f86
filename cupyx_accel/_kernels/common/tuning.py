"""The numbers behind the planners' rules, chosen by timing many shapes on an H100."""

# A cache line holds this many bytes.
LINE_BYTES = 128
# A sector, the least that the caches fetch, holds this many bytes.
SECTOR_BYTES = 32

# A thread loads this many bytes before it uses any of them. Such a load is a "batch".
BATCH_BYTES = 64
# A multiprocessor holds this many blocks of a reduction. More would spill registers.
RESIDENT_BLOCKS = 4
# A multiprocessor holds this many blocks if indices have 64 bits, which take more registers.
RESIDENT_BLOCKS_WITH_64_BITS = 3
# A reduction's state counts as wide above this size.
WIDE_STATE_BYTES = 24
# A multiprocessor holds this many blocks if states are wide, or if a scan of columns is heavy.
WIDE_RESIDENT_BLOCKS = 2

# Reductions along rows: reduce/rows.py.

# If a row is shorter than this, lanes run along the outputs instead of along the row, unless the
# row is one segment of more than MAX_SHORT_ROW_LOADS elements.
MIN_ROW_BYTES = 60
# A segment with a head or a tail is read element by element if it has fewer elements than this.
# Heads and tails are read after all the packs, and so would come from DRAM again.
MIN_RAGGED_SEGMENT = 80
# A row with a head or a tail halves its packs while its length is below this factor times the
# square of their size.
RAGGED_ROW_FACTOR = 0.4
# That halving stops at packs of this many elements.
MIN_RAGGED_PACK = 4
# A lane's batch has at most this many loads.
MAX_ROW_LOADS = 16
# A batch of a heavy operator has at most this many elements, unless one pack has more.
HEAVY_ROW_ELEMENTS = 8
# This many lanes cover a cache line in one load.
ROW_LANES = 8
# A lane takes this many batches before its row gets more lanes. Few batches keep the reads in
# address order, which DRAM likes, but beyond ROW_LANES only a light operator can afford the merges.
FEW_ROW_BATCHES = 2
# Where merges matter, a thread takes this many batches to pay for merging its state.
ROW_BATCHES = 4
# A thread takes this many instead if elements are under four bytes and the work is not light.
NARROW_ROW_BATCHES = 8
# A thread takes this many instead if the operator is heavy or its state is wide.
HEAVY_ROW_BATCHES = 16
# A segment shorter than this shares its DRAM page with the next output's, so one block takes both.
SHORT_SEGMENT_BYTES = 512

# Reductions down columns: reduce/columns.py and reduce/folds.py.

# A thread reduces at most this many columns.
MAX_COLUMNS = 4
# The states of a thread's columns take at most this much, in registers and again in shared memory.
MAX_STATE_BYTES = 96
# A thread's batch has at most this many rows.
MAX_COLUMN_LOADS = 8
# With a heavy operator, a thread reduces at most this many columns.
HEAVY_COLUMNS = 2
# With a heavy operator, a batch has at most this many rows.
HEAVY_COLUMN_LOADS = 4
# A tile of a wide array has this many lanes along the outputs.
COLUMN_LANES = 32
# A tile is narrowed to no fewer lanes than this, which still fill whole sectors.
MIN_COLUMN_LANES = 4
# A tile spans a whole row that needs up to this many lanes, which leaves at most a fifth of a block
# idle.
MAX_WHOLE_ROW_LANES = 64
# Rows are not folded if that would leave more than this share of a block idle.
MAX_IDLE_SHARE = 0.2
# Narrow rows are folded into one until it is this long.
FOLD_BYTES = 64
# Folding for that length stops where a thread would keep fewer batches than this.
MIN_FOLDED_BATCHES = 4
# A segment is folded whole if that gives at most this many columns.
MAX_WHOLE_FOLD = 128
# Threads share a column only if each still gets this many batches.
COLUMN_BATCHES = 8
# One batch each is enough if the whole array has at most this many for each resident thread.
SMALL_ARRAY_BATCHES = 6
# Columns up to this length are read without packs, since it is their writes that must coalesce.
# Narrow elements always need their packs.
MAX_UNPACKED_COLUMN = 2
# If a row has fewer tiles than this, they are made equal, since a nearly empty last one would
# matter.
FEW_TILES = 8

# Short reductions, in which a thread reduces whole outputs: reduce/short.py.

# A reduction along the fastest axis counts as short up to this length.
MAX_SHORT_LENGTH = 64
# A reduction along a slower axis counts as short up to this length.
MAX_SHORT_COLUMN = 32
# A heavy reduction counts as short up to this length, along any axis.
MAX_HEAVY_SHORT_LENGTH = 16
# Light work on elements of four bytes or more gains only up to this length.
MAX_LIGHT_SHORT_LENGTH = 2
# Moderate work on such elements gains up to this length for each 32-bit word of an element.
SHORT_LENGTH_FOR_EACH_WORD = 4
# A short row has at most this many bytes, or a warp's lanes lie so far apart that L1 is the limit.
MAX_SHORT_ROW_BYTES = 80
# A short row takes at most this many loads, for the same reason.
MAX_SHORT_ROW_LOADS = 32
# The outputs must fill the GPU this many times over, to repay a kernel for one length.
MIN_SHORT_WAVES = 4
# The kernel takes at most this many operands, since each has a table of places in its parameters.
MAX_SHORT_OPERANDS = 6
# A thread's batch has at most this many elements.
SHORT_ELEMENTS = 64
# With a heavy operator, a batch has at most this many elements.
HEAVY_SHORT_ELEMENTS = 8
# A thread takes at most this many outputs, unless one pack has more.
MAX_SHORT_OUTPUTS = 8
# A state larger than this limits a thread to WIDE_SHORT_OUTPUTS.
LIGHT_STATE_BYTES = 16
# A thread with such states takes at most this many outputs, unless one pack has more.
WIDE_SHORT_OUTPUTS = 4

# Copies before or after a reduction or a scan: detours.py and common/access.py.

# A warp that reads finds a sector in L1 again if it returns to it within this many elements.
MAX_READ_DISTANCE = 256
# Writes to a sector count as one if they come within this many elements of each other.
MAX_WRITE_DISTANCE = 8
# A reduction or scan may take a copy as a detour from this many elements for each multiprocessor.
MIN_DETOUR_ELEMENTS = 8192
# Reads count as scattered if they use at most this share of each sector.
MAX_SCATTERED_READ = 0.25
# Writes count as scattered if they use at most this share of each sector.
MAX_SCATTERED_WRITE = 0.5
# A reduction up to this length writes a scattered result to a temporary first.
MAX_LENGTH_FOR_STAND_IN = 64
# A detour whose temporaries need more bytes than this is taken in pieces.
MAX_DETOUR_BYTES = 128 << 20
# Equal parts of a result are copied from the first if they lie at least this many bytes apart.
MIN_COPY_SPACING = 1024

# Reductions of all pairs of rows: reduce/pairs.py.

# A thread takes up to this many outputs along each side of the matrix.
PAIR_SIDE = 4
# A thread takes fewer rows where the states of its outputs would exceed this size.
PAIR_STATE_BYTES = 128
# A multiprocessor holds this many blocks.
PAIR_RESIDENT_BLOCKS = 2
# The matrix needs this many columns. With fewer, a warp's loads touch too many lines.
MIN_PAIRED_COLUMNS = 16
# The matrix needs this many rows. With fewer, transposing the table costs more than it saves.
MIN_PAIRED_ROWS = 64
# The reduction has at most this length, since a thread adds it up in one chain.
MAX_PAIRED_LENGTH = 256

# Splitting a long reduction over blocks: reduce/tiling.py.

# Work is split until it fills the GPU this many times over, which keeps the idle tail short.
WAVES = 12
# Where merging is dear, work is split less, but still into this many waves.
MIN_WAVES = 2
# Work is split only while a thread has more batches than this, which pay for the merge.
MIN_BATCHES = 4
# A thread also takes a batch for every this many bytes of its tile's states, if that is more.
STATE_BYTES_PER_BATCH = 32
# A thread takes at most this many batches, since rounding errors grow with its chain. It takes more
# only if scratch memory cannot hold the splits.
MAX_BATCHES = 64
# Each thread reads this many states in one merge of splits.
MERGE_LOADS = 8

# Reductions of small arrays: reduce/small.py.

# A batch has this many loads.
SMALL_LOADS = 8
# With a heavy operator, a batch has this many loads.
HEAVY_SMALL_LOADS = 2
# A thread takes this many batches before the work is split.
SMALL_BATCHES = 2
# A tile has at least this many outputs if the result does. A block then has as many threads for
# each, so loads coalesce in either direction.
SMALL_TILE_WIDTH = 16

# Reductions that are broadcast back: reduce/broadcast.py.

# A thread's share of a tile of rows is this small, so that tiles stay in L1. It doubles with each
# step in the operator's cost, to pay for merging. Narrow types count as heavy.
TILE_BYTES_PER_THREAD = 64
# Beyond this share, a block gets more threads.
MAX_TILE_BYTES_PER_THREAD = 256
# Rows from this size skip one doubling of either share, with which they take up to 30% longer.
LONG_SLICE_BYTES = 8 << 10
# The share is this large in a tile of columns.
COLUMN_TILE_BYTES_PER_THREAD = 128
# The share is this large if the rows of those columns are narrower than MIN_STRIP_BYTES.
NARROW_TILE_BYTES_PER_THREAD = 32
# A tile of columns is at least this wide.
MIN_STRIP_BYTES = 64
# A thread has this many packs in flight in the last step, which is the map.
SLICE_LOADS = 2
# One tile for each multiprocessor may together take this share of L2.
SLICE_L2_SHARE = 0.7
# A tile that shares sectors with its neighbours has at most this size. Larger ones drift apart, so
# that those sectors leave L2 between their visits.
MAX_CUT_TILE_BYTES = 32 << 10

# Scans in tiles: scan/tiles.py, scan/small.py and scan/look_back.py.

# A thread's run holds this many 32-bit words of a tile. It is odd, so that banks do not collide.
RUN_WORDS = 33
# A run holds this many words where joining tiles is much of the work. Fewer tiles are resident.
LONG_RUN_WORDS = 51
# Spreading a small array over the GPU shortens a run to no fewer elements than this.
MIN_RUN = 9
# Where shared memory is scarce, runs shrink so that a multiprocessor keeps this many blocks. Scans
# that need many registers are compiled for this many too.
MIN_SCAN_BLOCKS = 4
# Runs shrink to no fewer than this many words, or this many slots if a slot is wider than a word.
MIN_RUN_UNITS = 3
# In scan/small.cu, a thread holds this many elements in its registers.
SMALL_RUN = 8
# With a heavy operator, a thread of scan/small.cu holds this many elements.
HEAVY_SMALL_RUN = 4
# A thread usually takes this many elements of its run in one batch.
RUN_BATCH = 11
# A batch has this many elements for light work on slots of one or two bytes.
NARROW_RUN_BATCH = 22
# A batch has this many elements for a monotone sum on slots of more than four bytes.
WIDE_RUN_BATCH = 5
# A batch has this many elements where a longer one would not pay, as when memory is the limit.
SHORT_RUN_BATCH = 3
# A heavy operator folds slots of eight bytes in batches of this many elements.
HEAVY_RUN_BATCH = 5
# A scan tries the steady walk only if it spans this many lanes. A warp that holds a restart takes
# the general walk, and a steady one could only add to that.
MIN_STEADY_LANES = 48
# If a scan spans this many lanes, its batches without a restart may skip the test for one.
FEW_RESTARTS_LANES = 16
# A multiprocessor holds this many blocks of a scan along the fastest axis.
ROW_RESIDENT_BLOCKS = 6
# A multiprocessor holds this many blocks of strips. That leaves more of its memory to L1, which
# their unaligned loads pass through.
STRIP_RESIDENT_BLOCKS = 5
# A strip of an array's columns is usually this wide.
STRIP_BYTES = 256
# Rows of whole cache lines, up to this size, take strips of one line and gain from taller tiles.
NARROW_ARRAY_BYTES = 1024
# Rows from this size take wide strips if strips must cut their sectors, and gain from fewer cuts.
WIDE_ARRAY_BYTES = 8192
# A wide strip has this many bytes.
WIDE_STRIP_BYTES = 512
# A group in the tree of tiles has a sibling for each row of threads, but at least this many.
MIN_RADIX = 8
# A group has at most this many siblings.
MAX_RADIX = 64
# A monotone sum has at most this many siblings. It adds them in one chain, whose time and rounding
# error grow with their number.
MAX_NESTED_RADIX = 16
# Tiles shrink by up to this share to hold whole scans, and so need no tree.
WHOLE_SCAN_WASTE = 1 / 8
# A block prefetches the tile that lies this share of L2 ahead of its own.
PREFETCH_SHARE = 0.025

# Scans in which a thread walks whole columns: scan/columns.py.

# A thread walks whole columns of up to this length, if there are enough to fill the GPU.
MAX_WALK = 24
# A thread walks columns of up to this length even if they are too few to fill the GPU.
MAX_LONE_WALK = 16
# Either walk needs a row of the columns to have this many bytes.
MIN_WALK_BYTES = 32
# A thread walks this many columns.
WALK_COLUMNS = 4
# A thread has this many loads in flight for each column.
WALK_LOADS = 4
# A thread walks this many columns if the operator is heavy or a step reads eight bytes or more.
HEAVY_WALK_COLUMNS = 2
# With a heavy operator, a thread has this many loads in flight for each column.
HEAVY_WALK_LOADS = 2
# One- and two-byte elements are dear to stage, so their columns are walked up to this length.
MAX_NARROW_WALK = 128
# Such a narrow walk needs a row of the columns to have this many bytes.
MIN_NARROW_WALK_BYTES = 1024
# A narrow walk needs this many columns for each multiprocessor.
MIN_NARROW_WALKS = 1024
# In a narrow walk, a thread has this many loads in flight over all its columns.
NARROW_WALK_LOADS = 32
