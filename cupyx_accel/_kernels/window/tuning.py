"""The numbers behind the planner of moving windows, chosen by timing many shapes on an H100."""

# A thread takes one of these numbers of rows at a time. Each is odd, so that banks do not collide.
SPANS = (31, 15, 7, 3)
# The suffixes of a run wait in registers, and take at most this many bytes if merging is light.
MAX_SUFFIX_BYTES = 128
# The suffixes may take this many bytes if merging is costly, which is worth fewer blocks.
MAX_COSTLY_SUFFIX_BYTES = 240
# Each key is the most bytes that a thread holds in suffixes or results. Its value is the number of
# blocks that the registers must then allow on a multiprocessor.
RESIDENT_BLOCKS = {64: 5, 240: 4}
# Beside its own rows, a span costs as much as this many rows.
SPAN_OVERHEAD = 4
# A row costs this share more for each further thread in its bank.
BANK_CONFLICT_COST = 0.2
# Windows shorter than the span share kernels with these runs, and take up to 1.5 times as long.
SHORT_RUNS = (16, 8, 4, 2, 1)
# From this many elements, where sharing loses 100 µs, a short window gets a kernel of its own.
MIN_COMPILED_SIZE = 2**27
# Only a window up to this length gets such a kernel.
MAX_COMPILED_WINDOW = 10

# A middle of fewer spans than this is quicker to fold row by row.
MIN_MIDDLE_SPANS = 2
# A middle of more spans than this is quicker to fold in groups of spans.
MAX_LOOSE_SPANS = 8
# Such a group has at least this many spans.
MIN_GROUP = 3

# A tile with its halo usually takes this many bytes.
TILE_BYTES = 32 * 1024
# For a long window, a tile grows as far as lets this many blocks fit in shared memory.
LARGE_TILE_BLOCKS = 4
# To avoid a gap, or to pay for one, a tile grows as far as lets this many blocks fit.
GAP_TILE_BLOCKS = 3
# A state counts as wide from this size, at which the tables leave a tile little room.
WIDE_STATE_BYTES = 32
# With such a state, a strip that has a gap grows as far as lets this many blocks fit.
WIDE_GAP_TILE_BLOCKS = 2
# A tile takes the widest of these strips whose halo is small enough.
STRIP_BYTES = (1024, 512, 256, 128)
# A halo is small enough if it takes at most this share of a tile.
MAX_HALO_SHARE = 0.15
# Where strips cut sectors, a halo may take this share, so that there are fewer cuts.
MAX_CUT_HALO_SHARE = 0.5
# A strip is this narrow only if that avoids a gap.
NARROW_STRIP_BYTES = 64
# In strips of this width or more, results go straight from registers to memory.
MIN_DIRECT_BYTES = 64
# Neighbouring strips form a panel, whose tiles take turns. A window of a panel's rows fills this
# share of L2.
PANEL_L2_SHARE = 0.15
# A panel may be this wide even if it then takes more of L2.
MIN_PANEL_BYTES = 2048

# A group in the tree of tiles has a sibling for each row of threads, but at least this many.
MIN_RADIX = 8
# A group has at most this many siblings.
MAX_RADIX = 32

# From this length, a reduction of overlapping windows is quicker as a moving window.
MIN_SLIDING_WINDOW = 3
