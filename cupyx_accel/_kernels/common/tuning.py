"""The numbers behind the planners' rules, chosen by timing many shapes on an H100."""

# Of the caches.
LINE_BYTES = 128
SECTOR_BYTES = 32

# A thread loads this much before it uses any of it. Such a load is a "batch".
BATCH_BYTES = 64
# Blocks of a reduction that one multiprocessor holds. More would spill registers, and so would
# this many with 64-bit indices or a wide state.
RESIDENT_BLOCKS = 4
RESIDENT_BLOCKS_WITH_64_BITS = 3
WIDE_STATE_BYTES = 24
WIDE_RESIDENT_BLOCKS = 2

# Below this, lanes run along the outputs instead of along a row.
MIN_ROW_BYTES = 60
# Heads and tails are read after all the packs, and so from DRAM again. Segments that have them, and
# fewer elements than this, are read element by element instead.
MIN_RAGGED_SEGMENT = 80
# A row with a head or a tail takes smaller packs while it is shorter than so many times the square
# of their size.
RAGGED_ROW_FACTOR = 0.4
MIN_RAGGED_PACK = 4
MAX_ROW_LOADS = 16
HEAVY_ROW_ELEMENTS = 8  # in a batch
# So many lanes cover a cache line in one load.
ROW_LANES = 8
# Batches that a lane takes before a row gets more lanes. Few keep the reads in address order, which
# DRAM likes, but beyond ROW_LANES only a light operator can afford so many merges.
FEW_ROW_BATCHES = 2
ROW_BATCHES = 4
NARROW_ROW_BATCHES = 8
HEAVY_ROW_BATCHES = 16
# Below this, a segment shares its DRAM page with the next output's, so one block takes both.
SHORT_SEGMENT_BYTES = 512

# A thread's columns, their states (in registers and again in shared memory), and its loads.
MAX_COLUMNS = 4
MAX_STATE_BYTES = 96
MAX_COLUMN_LOADS = 8
HEAVY_COLUMNS = 2
HEAVY_COLUMN_LOADS = 4
# Lanes along the outputs of a wide array, and the fewest that still fill whole sectors.
COLUMN_LANES = 32
MIN_COLUMN_LANES = 4
# Up to this many lanes, a row of any length leaves at most a fifth of a block idle.
MAX_WHOLE_ROW_LANES = 64
MAX_IDLE_SHARE = 0.2
# Rows are folded until they are this long, if each thread keeps so many batches. A segment is
# folded whole if that gives at most so many columns.
FOLD_BYTES = 64
MIN_FOLDED_BATCHES = 4
MAX_WHOLE_FOLD = 128
# Threads share a column only when each still gets this many batches, unless the whole array is
# only so many batches for each resident thread.
COLUMN_BATCHES = 8
SMALL_ARRAY_BATCHES = 6
# Up to this length it is the writes that must coalesce; narrow elements always need their packs.
MAX_UNPACKED_COLUMN = 2
# Fewer tiles than this across a row are made equal, since a nearly empty last one would matter.
FEW_TILES = 8

# A thread reduces whole outputs up to these lengths, if they fill the GPU so many times over.
MAX_SHORT_LENGTH = 64
MAX_SHORT_COLUMN = 32
MAX_HEAVY_SHORT_LENGTH = 16
# Elements of four bytes or more gain only up to these: for light work, and for any other.
MAX_LIGHT_SHORT_LENGTH = 2
SHORT_LENGTH_FOR_EACH_WORD = 4
# Beyond either, the lanes of a warp lie so far apart that L1 is the limit.
MAX_SHORT_ROW_BYTES, MAX_SHORT_ROW_LOADS = 80, 32
MIN_SHORT_WAVES = 4
MAX_SHORT_OPERANDS = 6  # each has a table of places among the kernel's parameters
# The elements of such a thread's batch, and its outputs.
SHORT_ELEMENTS, HEAVY_SHORT_ELEMENTS = 64, 8
MAX_SHORT_OUTPUTS = 8
LIGHT_STATE_BYTES, WIDE_SHORT_OUTPUTS = 16, 4

# A warp finds a sector in L1 again if it returns to it within so many elements.
MAX_READ_DISTANCE, MAX_WRITE_DISTANCE = 256, 8
# From so many elements for each multiprocessor, a reduction or scan may take a copy as a detour:
# for an input that uses at most this share of its sectors, or for a scattered result of reductions
# up to this length.
MIN_DETOUR_ELEMENTS = 8192
MAX_SCATTERED_READ, MAX_SCATTERED_WRITE = 0.25, 0.5
MAX_LENGTH_FOR_STAND_IN = 64
# A detour that needs more temporaries than this is taken in pieces.
MAX_DETOUR_BYTES = 128 << 20
# Equal parts of a result that lie this far apart are copied from the first.
MIN_COPY_SPACING = 1024

# For all pairs of rows: a thread's outputs along each side, their states, and the resident blocks.
PAIR_SIDE = 4
PAIR_STATE_BYTES = 128
PAIR_RESIDENT_BLOCKS = 2
# With fewer columns, a warp's loads touch too many lines. With fewer rows, transposing the table
# costs more than it saves. A longer reduction would be too long a chain.
MIN_PAIRED_COLUMNS, MIN_PAIRED_ROWS = 16, 64
MAX_PAIRED_LENGTH = 256

# Work is split until it fills the GPU so many times over, which keeps the idle tail short.
WAVES = 12
# Where merging is dear it is split less, but still into so many waves.
MIN_WAVES = 2
# A split pays for its merge with this many batches, or one for every so many bytes of its states.
MIN_BATCHES = 4
STATE_BYTES_PER_BATCH = 32
# Rounding errors grow with the length of a thread's chain.
MAX_BATCHES = 64
# States that each thread reads in one merge of splits.
MERGE_LOADS = 8

# For small arrays: the loads in a batch, a thread's batches before the work is split, and the
# outputs of a tile, for which a block has as many threads each.
SMALL_LOADS, HEAVY_SMALL_LOADS = 8, 2
SMALL_BATCHES = 2
SMALL_TILE_WIDTH = 16

# For reductions that are broadcast back. A thread's share of a tile is small, so that tiles stay
# in L1, but larger where merging would cost too much for each byte: in narrow types and heavy
# operators. Beyond the larger share, a block gets more threads.
TILE_BYTES_PER_THREAD = 64
MAX_TILE_BYTES_PER_THREAD = 256
# The narrowest tile of columns, the packs in flight in the last step, and the share of L2 that one
# tile for each multiprocessor may take.
MIN_STRIP_BYTES = 64
SLICE_LOADS = 2
SLICE_L2_SHARE = 0.7

# A scan's thread holds this many 32-bit words of a tile. Odd, so that banks do not collide.
RUN_WORDS = 33
# Where joining tiles is much of the work, they are larger, and fewer are resident.
LONG_RUN_WORDS = 51
MIN_RUN = 9
# It holds fewer where shared memory is scarce, so that a multiprocessor keeps this many blocks; but
# no fewer than so many words, or wider slots.
MIN_SCAN_BLOCKS = 4
MIN_RUN_UNITS = 3
# Elements in a thread's registers, in a scan of a small array.
SMALL_RUN, HEAVY_SMALL_RUN = 8, 4
# A batch of a thread's run: usually, for light work on narrow slots, for wide slots, and at least.
RUN_BATCH, NARROW_RUN_BATCH, WIDE_RUN_BATCH, SHORT_RUN_BATCH = 11, 22, 5, 3
HEAVY_RUN_BATCH = 5
# A warp that holds a restart takes the general walk, and a steady one could only add to that. So
# scans walk steadily only if they span this many lanes.
MIN_STEADY_LANES = 48
FEW_RESTARTS_LANES = 16
# Strips leave more of the multiprocessor's memory to L1, which their unaligned loads pass through.
ROW_RESIDENT_BLOCKS = 6
STRIP_RESIDENT_BLOCKS = 5
# A strip of an array's columns. A narrow array gains from taller tiles, if strips of one cache line
# cut none. A wide one whose strips must cut sectors gains from fewer cuts.
STRIP_BYTES = 256
NARROW_ARRAY_BYTES = 1024
WIDE_ARRAY_BYTES = 8192
WIDE_STRIP_BYTES = 512
# Siblings in the tree of tiles: within these bounds, one for each row of threads.
MIN_RADIX = 8
MAX_RADIX = 64
# A monotone sum adds its siblings in one chain, whose time and rounding error grow with them.
MAX_NESTED_RADIX = 16
# Tiles shrink by up to this share to hold whole scans, and so need no tree.
WHOLE_SCAN_WASTE = 1 / 8
# How far ahead a tile is prefetched, as a share of L2.
PREFETCH_SHARE = 0.025

# Up to this length a thread walks whole columns, given this many bytes of them in a row. Up to the
# shorter length it does so even if they are too few to fill the GPU.
MAX_WALK = 24
MAX_LONE_WALK = 16
MIN_WALK_BYTES = 32
# For each such thread: its columns, and the loads in flight for each.
WALK_COLUMNS, WALK_LOADS = 4, 4
HEAVY_WALK_COLUMNS, HEAVY_WALK_LOADS = 2, 2
# One- and two-byte elements are dear to stage, so they are walked further, given so many bytes in a
# row and columns for each multiprocessor. A thread then has so many loads in flight in all.
MAX_NARROW_WALK = 128
MIN_NARROW_WALK_BYTES = 1024
MIN_NARROW_WALKS = 1024
NARROW_WALK_LOADS = 32
