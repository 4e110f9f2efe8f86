"""The numbers behind the planner of moving windows, chosen by timing many shapes on an H100."""

# The rows that a thread takes at a time. Each is odd, so that banks do not collide.
SPANS = (31, 15, 7, 3)
# The suffixes of a run wait in registers. A costly merge is worth fewer blocks for longer runs.
MAX_SUFFIX_BYTES = 128
MAX_COSTLY_SUFFIX_BYTES = 240
# Blocks that the registers must allow on a multiprocessor, by the bytes of those suffixes.
RESIDENT_BLOCKS = {64: 5, 240: 4}
# What a span costs beside its rows, and what a row costs for each further thread in its bank; both
# in rows.
SPAN_OVERHEAD = 4
BANK_CONFLICT_COST = 0.2
# Windows that no span fits share kernels with these runs, and take up to 1.5 times as long.
SHORT_RUNS = (16, 8, 4, 2, 1)
# So from this many elements, where that loses 100 µs, a window up to this long has its own kernel.
MIN_COMPILED_SIZE = 2**27
MAX_COMPILED_WINDOW = 10

# A middle of fewer spans is quicker to fold row by row, and one of more in groups of spans.
MIN_MIDDLE_SPANS = 2
MAX_LOOSE_SPANS = 8
MIN_GROUP = 3

# A tile with its halo. For a long window it fills what shared memory leaves to so many blocks.
TILE_BYTES = 32 * 1024
LARGE_TILE_BLOCKS = 4
GAP_TILE_BLOCKS = 3
# The widest of these strips whose halo takes no more than this share of a tile.
STRIP_BYTES = (1024, 512, 256, 128)
MAX_HALO_SHARE = 0.15
MAX_CUT_HALO_SHARE = 0.5  # where strips cut sectors
NARROW_STRIP_BYTES = 64  # only to avoid a gap
# From this width, results go straight from registers to memory.
MIN_DIRECT_BYTES = 64
# Neighbouring strips take turns. So many that a window of them fills this share of L2, or these
# bytes of a row if that is more.
PANEL_L2_SHARE = 0.15
MIN_PANEL_BYTES = 2048

# Siblings in the tree of tiles: within these bounds, one for each row of threads.
MIN_RADIX = 8
MAX_RADIX = 32

# From this length, a reduction of overlapping windows is quicker as a moving window.
MIN_SLIDING_WINDOW = 3
