"""The numbers behind the planners of maps, from measurements on Hopper GPUs."""

# Where all arrays move in packs, a thread moves at least this many bytes of them together.
PACKED_BYTES = 32
# Otherwise a thread has this many bytes of its widest input in flight.
BYTES_IN_FLIGHT = 32
# A thread takes at most this many packs.
MAX_STEPS = 8
# The loads of all inputs may fill this many of a thread's registers.
MAX_LOADED_WORDS = 24
# From this many arrays, a kernel is compiled to share offsets among those with equal strides.
MIN_ARRAYS_WITH_LIKES = 4
# A thread takes at most this many elements of a costly formula, unless one pack has more.
HEAVY_ELEMENTS = 4
# A thread takes only one element of a formula with this many instructions or more, since further
# copies of the formula would only slow the compiler.
MIN_INSTRUCTIONS_OF_LONE_ELEMENT = 400
# Full packs pay while at most this many arrays cannot move in them.
MAX_UNPACKED_ARRAYS = 1
# Otherwise a pack holds this many bytes of the narrowest array.
SMALL_PACK_BYTES = 8
# A row may have a fringe if it is at least this many packs long.
MIN_PACKS_BESIDE_FRINGE = 64
# An axis is stepped along if it has room for this many threads' packs.
MIN_STARTS = 4

# Arrays that differ in memory order go through tiles only from this many elements.
MIN_TRANSPOSED_SIZE = 2**14
# A thread moves at most this many elements of a tile.
MAX_TRANSPOSE_LOADS = 16
# At most this many inputs go through shared memory.
MAX_STAGED_INPUTS = 4
# A tile writes an element of a broadcast source at most this often.
MAX_TILE_COPIES = 16
# A multiprocessor holds this many blocks of transpose.cu, if indices have 32 bits.
TRANSPOSE_RESIDENT_BLOCKS = 3
# If there are more tiles than this, each block takes several.
MIN_TRANSPOSE_BLOCKS = 1024
# A block takes at most this many tiles.
MAX_TILES_IN_BLOCK = 16

# Neighbouring pieces of a join that have one shape share a launch if each fills runs of the result
# that are shorter than this.
MIN_LONE_RUN_BYTES = 256
# Such pieces also share a launch if each has fewer elements than this.
MIN_LONE_PIECE_SIZE = 2**20

# A map is looked up in a table only if it takes this many instructions for each byte that it moves.
MIN_TABULATED_INSTRUCTIONS = 8
# A map needs this many elements to repay making the table.
MIN_TABULATED_SIZE = 2**23
# A block that looks values up has this many threads. It is large, since each copies the table.
LOOK_UP_THREADS = 1024
# A multiprocessor holds at most this many such blocks.
LOOK_UP_RESIDENT_BLOCKS = 2
# Each of their threads loads this many packs at a time.
LOOK_UP_LOADS = 4
