"""The measured numbers behind the planners' rules. docs/performance.md has the measurements."""

# A thread loads this much before it uses any of it. Such a load is a "batch".
BATCH_BYTES = 64
# Blocks of a reduction that one multiprocessor holds; this also caps their registers.
RESIDENT_BLOCKS = 4

# A reduced axis shorter than this cannot keep one lane busy, so lanes run along the outputs.
SHORTEST_PACKED_BYTES = 64
SHORTEST_RAGGED_BYTES = 96
# So many lanes cover a cache line in one load. Longer rows get more batches before more lanes.
ROW_LANES = 8
ROW_BATCHES = 4
LIGHT_ROW_BATCHES = 1
# Below this, a segment shares its DRAM page with the next output's, so one block takes both.
SHORT_SEGMENT_BYTES = 512

# Lanes along the outputs of a wide array, and the fewest that still fill whole sectors.
COLUMN_LANES = 32
FEWEST_COLUMN_LANES = 4
# Threads share a column only when each still gets this many batches.
COLUMN_BATCHES = 4

# Work is split until it fills the GPU so many times over, which keeps the idle tail short,
WAVES = 6
LIGHT_WAVES = 24
STATE_BYTES_PER_BATCH = 32
INTERLEAVE = False
STREAMED_BYTES = 128
# but a split has at least this many batches to pay for its merge,
FEWEST_BATCHES = 4
# and at most this many, since rounding errors grow with the length of a thread's chain.
MOST_BATCHES = 64
# States that each thread reads in one merge of splits.
MERGE_LOADS = 8

# A scan's thread holds this many 32-bit words of a tile. Odd, so that banks do not collide.
RUN_WORDS = 33
SCAN_RESIDENT_BLOCKS = 6
# A strip of a wide array's columns.
STRIP_BYTES = 256
# Siblings in the tree of tiles, for one column and for a strip.
ROW_RADIX = 32
STRIP_RADIX = 8
# Tiles shrink by up to this share to hold whole scans, and so need no tree.
WHOLE_SCAN_WASTE = 1 / 8
# Up to this length a thread walks a whole column, given enough columns of this many bytes in a row.
LONGEST_WALK = 24
PREFETCH_SHARE = 0.15
PREFETCH_BYTES = 64
SLEEP = 0
NARROWEST_WALK_BYTES = 32
