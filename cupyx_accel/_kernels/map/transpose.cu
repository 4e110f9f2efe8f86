// A map whose source differs from its target in memory order, or is broadcast.
//
// A tile is a box that is long in the fastest axes of both. The inputs that lie as the source does
// are read in its order, and staged in shared memory. All other arrays move in the target's order.
// All tiles are alike, so a thread finds its places in them only once.

#include "common/operands.cuh"

namespace accel {

// A thread makes `Loads` loads and `Stores` stores for a tile. Past the tile's end it moves the
// last element again, which is cheaper than a branch. `Staged` has a bit for each staged input.
template <class Formula, u64 Staged, int SourceRank, int TargetRank, int GridRank, int Loads,
          int Stores>
class Transpose {
 public:
  struct Parameters {
    Strides origin;
    Axes<SourceRank> source;  // of a tile
    Axes<TargetRank> target;  // likewise; the position is an element's number in the source's order
    i64 source_size;
    i64 target_size;
    struct {
      Divisor tiles;
      i64 side;
      i64 last_start;  // the last tile overlaps the one before, so that it too is whole
      Strides strides;
    } grid[GridRank];
    i64 tiles;
    i64 tiles_in_block;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const int thread = threadIdx.x;
    Offsets from[Loads], to[Stores];
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      from[i] = p.source.locate(lesser(thread + i * kThreads, int(p.source_size) - 1));
    }
#pragma unroll
    for (int i = 0; i < Stores; ++i) {
      to[i] = p.target.locate(lesser(thread + i * kThreads, int(p.target_size) - 1));
      to[i].of[kPosition] = padded(to[i][kPosition]);
    }

    // Each turn writes a tile while the next one's loads are in flight.
    const Index first = blockIdx.x * Index(p.tiles_in_block);
    const Index end = lesser<Index>(first + Index(p.tiles_in_block), p.tiles);
    Offsets corner = locate_tile(p, first);
    Batch<Inputs, Only<Staged>, 1, Loads> loaded;
    const auto read_tile = [&] {
      loaded.load(arguments, Everywhere<Loads>().present,
                  [&](int i, int) { return corner + from[i]; });
    };
    read_tile();
#pragma unroll 1
    for (Index next = first + 1; next <= end; ++next) {
      const Offsets written = corner;
      Batch<Inputs, Only<~Staged>, 1, Stores> direct;
      direct.load(arguments, Everywhere<Stores>().present,
                  [&](int i, int) { return written + to[i]; });
      __syncthreads();
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const Inputs inputs = loaded.at(i, 0, Inputs{});
        for_each_staged([&](auto index, auto* slots) {
          const auto value = get<decltype(index)::value>(inputs);
          slots[padded(thread) + padded(i * kThreads)] = reinterpret<Slot<decltype(value)>>(value);
        });
      }
      __syncthreads();
      if (next < end) {
        corner = locate_tile(p, next);
        read_tile();
      }
#pragma unroll
      for (int i = 0; i < Stores; ++i) {
        Inputs inputs = direct.at(i, 0, Inputs{});
        for_each_staged([&](auto index, auto* slots) {
          constexpr int k = decltype(index)::value;
          set<k>(inputs, reinterpret<TypeAt<k, Inputs>>(slots[to[i][kPosition]]));
        });
        store_outputs(arguments, written + to[i], Formula::results(arguments, inputs, 0));
      }
    }
  }

 private:
  using Inputs = typename Formula::Inputs;
  template <class Stored>
  using Slot = Word<greater<int>(sizeof(Stored), 4)>;

  // The accesses of a batch that loads only the inputs whose bit is in `Mask`.
  template <u64 Mask>
  struct Only {
    template <int K>
    static constexpr Access of() {
      return Mask >> K & 1 ? Access::kGathered : Access::kInvariant;
    }
  };

  template <int Count>
  struct Everywhere {
    bool present[Count];
    Everywhere() {
#pragma unroll
      for (int i = 0; i < Count; ++i) present[i] = true;
    }
  };

  template <int K>
  static auto* slots_of() {
    __shared__ Slot<TypeAt<K, Inputs>> slots[padded(Loads * kThreads)];
    return slots;
  }

  // Calls `body` with the index of each staged input, as a type, and its shared memory.
  template <class Body>
  static void for_each_staged(Body body) {
    for_each_index<0, kInputs>([&](auto index) {
      constexpr int k = decltype(index)::value;
      if constexpr (Staged >> k & 1) body(index, slots_of<k>());
    });
  }

  // Spreads the elements of a column over the banks.
  static constexpr int padded(u32 slot) { return slot + slot / kWarpSize; }

  static Offsets locate_tile(const Parameters& p, Index tile) {
    Offsets at = p.origin.times(1);
#pragma unroll
    for (int axis = GridRank - 1; axis >= 0; --axis) {
      const auto& own = p.grid[axis];
      const auto [slower, index] = own.tiles.divide(tile);
      at = at + own.strides.times(lesser(index * Index(own.side), Index(own.last_start)));
      tile = slower;
    }
    return at;
  }
};

}  // namespace accel
