"""The numbers behind the planner of moving windows, chosen by timing many shapes on an H100."""

# The rows that a thread takes at a time. Each is odd, so that banks do not collide.
SPANS = (31, 15, 7, 3)
# The suffixes of a run wait in registers. A variance's are mostly in a form a quarter smaller.
MAX_SUFFIX_BYTES = 128
MAX_VARIANCE_SUFFIX_BYTES = 240
# What a span costs beside its rows, and what a row's accesses do for each further thread in a bank;
# both in rows.
SPAN_OVERHEAD = 4
BANK_CONFLICT_COST = 0.2
# Windows up to this long have kernels of their own. Longer ones that no span fits have these runs.
MAX_COMPILED_WINDOW = 10
SHORT_RUNS = (16, 8)
# A middle of fewer spans is quicker to fold row by row.
MIN_MIDDLE_SPANS = 2

# A tile with its halo, and the larger one for long windows. Narrow types have as many elements.
TILE_BYTES = 32 * 1024
LARGE_TILE_BYTES = 46 * 1024
# The widest of these strips whose halo takes no more than this share of a tile.
STRIP_BYTES = (1024, 512, 256, 128)
MAX_HALO_SHARE = 0.15
# Neighbouring strips take turns, this many bytes of a row at a time.
PANEL_BYTES = 4096

# Blocks that the registers must allow on a multiprocessor, by the bytes of a run's suffixes.
RESIDENT_BLOCKS = {64: 5, 128: 4, 240: 3}

# Siblings in the tree of tiles.
MIN_RADIX = 8
MAX_RADIX = 32
PREFETCH_SHARE = 0.025
DIRECT = True
