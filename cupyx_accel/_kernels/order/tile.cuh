// The state of a selection from a tile of slices. It lies in shared memory; blocks that share a
// tile keep one more in global memory, which starts as zeros.
#pragma once

#include "ops/quantiles.cuh"
#include "order/binning.cuh"

namespace accel {

// What the next pass does with the elements in a target's range.
enum class Stage : u8 {
  kCounting,    // counts them in finer bins
  kStraddling,  // finds those on both sides of the pivot, which are the place's two neighbours
  kCollecting,  // keeps them, since they are few
  kCollected,   // nothing
  kFound,       // nothing: the ends of the range are the neighbours
};

// One quantile of one slice.
template <class Key>
struct alignas(8) Target {
  Place place;  // among the elements in the range
  Index count;  // of the elements in the range
  Range<Key> range;
  Key pivot;  // where the upper neighbour's bin begins if it straddles, else the range's low end
  Stage stage;
  u8 owner;    // the target that gathers for it: itself, or an earlier one that is alike
  u8 next[2];  // in the lists of its first and last bin

  bool is_pending() const { return stage < Stage::kCollected; }
  bool is_like(const Target& other) const {
    return range.low == other.range.low && range.high == other.range.high && stage == other.stage;
  }
};

// What a pass learns for a target, besides bins or keys. Distances from the pivot wrap round, so
// the farthest key of a range that straddles is the nearest below. Both are kept as maxima.
template <class Key>
struct alignas(8) Tally {
  Key farthest, inverse_nearest;
  u32 collected;
};

struct Tiling {
  SmallDivisor width;    // the slices of a tile
  SmallDivisor depth;    // the threads for each
  i64 along_slices;      // neighbouring threads take neighbouring slices, not elements
  SmallDivisor targets;  // of a slice
  i64 bins;              // of a slice; a power of two
  i64 quota_bits;        // after the first pass, each target has 2^quota_bits of them
  i64 capacity;          // the most elements that a target may collect
};

template <class Stored>
class Tile {
 public:
  using Key = typename Keys<Stored>::Key;

  // tiling.py has the same numbers. Padding puts the same bin of neighbouring slices in other
  // banks.
  static constexpr int kBinPadding = 2, kListPadding = 4, kBinningBytes = 32,
                       kTargetBytes = 56 + 24;
  static_assert(sizeof(Binning<Stored>) <= kBinningBytes);
  static_assert(sizeof(Target<Key>) + sizeof(Tally<Key>) <= kTargetBytes);

  Tile(void* memory, const Tiling& tiling)
      : width(tiling.width.value),
        targets_each(tiling.targets.value),
        target_count(width * targets_each),
        pitch(int(tiling.bins) + kBinPadding),
        quota_bits(tiling.quota_bits),
        bins(static_cast<Index*>(memory)),
        tallies(reinterpret_cast<Tally<Key>*>(bins + width * pitch)),
        targets(reinterpret_cast<Target<Key>*>(tallies + target_count)),
        binnings(reinterpret_cast<Binning<Stored>*>(targets + target_count)),
        lists(reinterpret_cast<u8*>(binnings) + width * kBinningBytes) {}

  Index* quota(int x, int j) const { return bins + x * pitch + (j << quota_bits); }

  u8* lists_of(int x) const { return lists + x * (pitch - kBinPadding + kListPadding); }

  // A target that collects has its keys in place of its bins.
  Key* keys(int x, int j) const { return reinterpret_cast<Key*>(quota(x, j)); }
  u32 room_for_keys() const { return (sizeof(Index) << quota_bits) / sizeof(Key); }

  const int width, targets_each, target_count, pitch, quota_bits;

  // The passes add to these.
  Index* const bins;
  Tally<Key>* const tallies;
  // These are decided between passes.
  Target<Key>* const targets;
  Binning<Stored>* const binnings;
  // Each bin of the first pass has a list of the targets that begin or end there. The lists exist
  // only in shared memory.
  u8* const lists;
};

// The block calls `body` with the index of each 8-byte word between two parts of a tile.
template <class Body>
void for_each_word(const void* begin, const void* end, Body body) {
  const int words = (static_cast<const u8*>(end) - static_cast<const u8*>(begin) + 7) / 8;
#pragma unroll 4
  for (int i = threadIdx.x; i < words; i += kThreads) body(i);
}

inline void clear(void* begin, const void* end) {
  for_each_word(begin, end, [=](int i) { static_cast<u64*>(begin)[i] = 0; });
}

}  // namespace accel
