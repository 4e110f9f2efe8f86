"""The numbers behind the planners of maps, from measurements on Hopper GPUs."""

# Where all arrays move in packs, a thread moves at least this many bytes of them together.
PACKED_BYTES = 32
# Otherwise it has this many bytes of its widest input in flight.
BYTES_IN_FLIGHT = 32
# A thread takes at most this many packs.
MAX_STEPS = 8
# The loads of all inputs may fill this many of a thread's registers.
MAX_LOADED_WORDS = 24
# From this many arrays, a kernel is compiled for those that have equal strides.
MIN_ARRAYS_WITH_LIKES = 4
# A thread takes at most this many elements of a costly formula, unless one pack has more.
HEAVY_ELEMENTS = 4
# From this many instructions for an element, more copies of a formula only slow the compiler.
MIN_INSTRUCTIONS_OF_LONE_ELEMENT = 400
# Full packs pay while at most this many arrays cannot move in them.
MAX_UNPACKED_ARRAYS = 1
# Otherwise a pack holds this many bytes of the narrowest array.
SMALL_PACK_BYTES = 8
# A row may have a fringe if it is at least this many packs long.
MIN_PACKS_BESIDE_FRINGE = 64
# An axis is stepped along if it has room for this many threads' packs.
MIN_STARTS = 4

# Below this size, arrays that lie across each other do without tiles.
MIN_TRANSPOSED_SIZE = 2**14
# A thread moves at most this many elements of a tile.
MAX_TRANSPOSE_LOADS = 16
# At most this many inputs go through shared memory.
MAX_STAGED_INPUTS = 4
# A tile writes an element of a broadcast source at most this often.
MAX_TILE_COPIES = 16
TRANSPOSE_RESIDENT_BLOCKS = 3
# Beyond this many blocks, each takes several tiles, up to the next number.
MIN_TRANSPOSE_BLOCKS = 1024
MAX_TILES_IN_BLOCK = 16

# The pieces of a join have a launch each, if their runs and their sizes are at least these.
MIN_LONE_RUN_BYTES = 256
MIN_LONE_PIECE_SIZE = 2**20

# A map is looked up in a table from this many instructions for each byte, and from this size.
MIN_TABULATED_INSTRUCTIONS = 8
MIN_TABULATED_SIZE = 2**23
# The blocks that look it up are large, since each has its own copy of the table.
LOOK_UP_THREADS = 1024
LOOK_UP_RESIDENT_BLOCKS = 2
LOOK_UP_LOADS = 4
