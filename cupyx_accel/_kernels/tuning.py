"""The numbers behind the planners' rules, chosen by timing bench/'s cases on an H100 and H200."""

# A thread loads this much before it uses any of it. Such a load is a "batch".
BATCH_BYTES = 64
# Blocks of a reduction that one multiprocessor holds. More would spill registers.
RESIDENT_BLOCKS = 4

# Below these, lanes run along the outputs instead: a row of whole packs, and one with a head or
# tail, which costs more.
SHORTEST_PACKED_BYTES = 64
SHORTEST_RAGGED_BYTES = 64
# So many lanes cover a cache line in one load.
ROW_LANES = 8
SHORT_ROW_BATCHES = 2
SINGLES_PER_PACK = 2
# Batches that a lane takes before a row gets more lanes. One keeps the reads in address order,
# which DRAM likes, but only a light operator can afford a merge for each.
ROW_BATCHES = 4
LIGHT_ROW_BATCHES = 1
# Below this, a segment shares its DRAM page with the next output's, so one block takes both.
SHORT_SEGMENT_BYTES = 512

# Lanes along the outputs of a wide array, and the fewest that still fill whole sectors.
COLUMN_LANES = 32
FEWEST_COLUMN_LANES = 4
# Threads share a column only when each still gets this many batches.
COLUMN_BATCHES = 4

# Work is split until it fills the GPU so many times over, which keeps the idle tail short.
WAVES = 6
LIGHT_WAVES = 8
# A split pays for its merge with this many batches, or one for every so many bytes of its states.
FEWEST_BATCHES = 4
STATE_BYTES_PER_BATCH = 32
# Rounding errors grow with the length of a thread's chain.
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
# How far ahead a tile is prefetched, as a share of L2, and the bytes between two requests.
PREFETCH_SHARE = 0.025
PREFETCH_BYTES = 128
# Up to this length a thread walks a whole column, given enough columns of this many bytes in a row.
LONGEST_WALK = 24
NARROWEST_WALK_BYTES = 32
