"""The numbers behind the planners of order statistics, chosen by timing on an H100."""

# A thread holds at least this many items of a sorting network.
MIN_ITEMS = 4
# A thread holds up to this many bytes of a network, since a step within a thread costs least.
MAX_RUN_BYTES = 128
# A thread of `top_k` aims at only this many bytes, since it holds two runs at a time.
RANKED_RUN_BYTES = 32
# A slice is sorted if it has at most this many elements for each quantile. Sorting costs more for
# each element as slices grow, and selection costs more as quantiles are added.
SORTED_LENGTH_PER_QUANTILE = 256

# Selection in bit planes: planes.cu.

# A thread holds at most this many words of a slice.
MAX_PLANE_WORDS = 128
# A column has at most this many threads. More would use too little of each sector.
MAX_COLUMN_LANES = 16
# A block has this many threads.
PLANE_THREADS = 128
# A multiprocessor has this many registers for its blocks to share.
PLANE_REGISTERS = 2**16
# With fewer threads than this for each multiprocessor, the other kernels finish sooner.
MIN_PLANE_THREADS = 256
# Transposing a byte into planes takes this many instructions.
TRANSPOSE_COST = 2.0
# Each quantile takes this many instructions for each byte.
PLANE_COST = 1.25
# A thread's search for a quantile takes this many further instructions for each bit of a key.
SEARCH_COST = 12
# A thread needs this many registers beside its planes.
SEARCH_REGISTERS = 40
# For comparison, a sorting network takes this many instructions for each byte of a key and stage.
STAGE_COST = 0.27
# A network also takes this many instructions for each slice.
SORTED_SLICE_COST = 100
# A selection in bins takes this many instructions for each byte of an element.
SELECTION_COST = 7
# A selection in bins also takes this many instructions for each slice.
SELECTED_SLICE_COST = 4000

# Selection in bins: tiling.py and splits.py. A "target" is one quantile of one slice.

# A block usually has this many threads.
SELECT_THREADS = 256
# A block has this many threads for long columns, where shared memory is roomy.
LONG_COLUMN_THREADS = 512
# A column counts as long from this many elements.
MIN_LONG_COLUMN = 2048
# A multiprocessor's shared memory counts as roomy from this size.
ROOMY_SHARED_BYTES = 208 * 1024
# A block's bins take up to this much shared memory for each of its threads.
BIN_BYTES_PER_THREAD = 128
# The slices of a tile have at most this many targets in all.
MAX_TILE_TARGETS = 256
# A multiprocessor holds this many threads.
SELECT_RESIDENT_THREADS = 1024
# A slice gets at least this many bins, if they fit.
MIN_BINS = 128
# A slice gets at most this many bins.
MAX_BINS = 4096
# As a rule, the bin of a quantile holds at most this many times as much as the mean bin.
BIN_CROWDING = 8
# A slice has at most this many targets in one launch.
MAX_TARGETS = 64
# Each target gets at least this many bins.
MIN_QUOTA = 8
# A thread reads this many elements before its row gets more threads.
ROW_ELEMENTS = 96
# A strip of columns is best this wide.
STRIP_BYTES = 128
# A strip must be this wide to beat splitting its tile over blocks.
UNSPLIT_STRIP_BYTES = 64
# A strip is at least this wide, if the array is.
MIN_STRIP_BYTES = 32
# A tile has at most this many slices.
MAX_WIDTH = 32
# Tiles are split if each multiprocessor would otherwise get fewer threads than this.
MIN_SELECTING_THREADS = 768
# A tile smaller than this is never split.
MIN_SPLIT_TILE_BYTES = 256 * 1024
# A split pass aims at this many threads for each multiprocessor.
SPLIT_THREADS = 2048
# A split pass has at most one block for every this many elements of a tile.
MIN_SPLIT_ELEMENTS = 16 * 1024
# A target collects at most this many candidates, or a 256th of its slice if that is more, since one
# block selects from them all.
MAX_CANDIDATES = 2**18
# The block that selects from the candidates has these numbers of threads and of bins.
CANDIDATES_BLOCK = (512, 2048)
# That block has these numbers of threads and of bins if the candidates can only be few.
FEW_CANDIDATES_BLOCK = (64, 256)
# Candidates count as few up to this number.
FEW_CANDIDATES = 2**13

# The k best elements: top_k.py.

# If a slice has this many times k elements, groups of neighbours are first ranked by their best.
MIN_SHORTLIST_RATIO = 32
# The k best groups hold at most this many elements, unless groups would then be too small.
MAX_SHORTLIST = 4096
# A group has at least this many elements.
MIN_GROUP = 8
# A group has at most this many elements.
MAX_GROUP = 256
# Without a shortlist, all elements stream through a network if k is at most this.
MAX_STREAMED_K = 64
# Elements also stream through a network if the slice has at most this many times k of them.
MAX_STREAMED_RUNS = 4
# A row gets this many neighbouring threads or more, so that their loads share sectors.
STREAMING_ROW_THREADS = 2
# This many threads keep a multiprocessor busy.
BUSY_THREADS = 1024

# Partitions.

# A partition of values sorts slices of up to this length.
MAX_SORTED_VALUES = 2048
# A partition that gives positions sorts slices of up to this length.
MAX_SORTED_POSITIONS = 256
# In an array smaller than this, positions too are sorted up to MAX_SORTED_VALUES, since a sort
# takes only one launch.
MIN_SELECTED_SIZE = 2**21
# A partition that does not sort aims at this many threads for each multiprocessor.
PARTITION_THREADS = 8192
# Each of those threads takes a multiple of this many elements.
MIN_CHUNK_ELEMENTS = 64

# Sorts: sort.py.

# Slices up to this length wait for memory, so their threads take half runs and more of them fit.
MAX_LIGHT_SORT = 64
# Runs are at their shortest if a multiprocessor would otherwise get fewer threads than this.
SORTING_THREADS = 256
# A thread that merges writes this many outputs.
MERGED_ITEMS = 8
# A multiprocessor holds this many blocks of sort.cu.
SORTING_BLOCKS = 3
# A multiprocessor holds this many blocks of merge.cu.
MERGING_BLOCKS = 6
# A sort or a partition takes its slices in pieces, so that their copies stay within this size.
MAX_COPIED_BYTES = 64 << 20
