// A stable sort of short slices, or of the pieces of long ones, in the registers of `lanes` threads
// each. It may work in place.

#include "order/network.cuh"
#include "order/ranking.cuh"

namespace accel {

// What the network sorts in place of an element. A network is not stable, so the entries of any two
// elements that can be told apart must differ. Where a key has room for a position, it holds one.
template <class Stored, bool NeedsPosition>
class Entries {
  using K = Keys<Stored>;
  using Key = typename K::Key;
  static constexpr bool kIsPair = NeedsPosition && sizeof(Stored) > 2;

 public:
  using Entry = typename Choose<kIsPair, Ranked<Key>, Key>::Type;
  static constexpr int kPositionBits = 13;

  // No element sorts after this value, so it pads the end of a piece.
  static Stored last() {
    return convert<Stored>(K::kHasNan ? K::value_of(K::kLast) : highest<typename K::Value>());
  }

  static Entry of(Stored stored, int position) {
    const Key key = Ranking<Stored>{}.key(stored);
    if constexpr (kIsPair) {
      return {position, key};
    } else if constexpr (NeedsPosition) {
      return (K::kHasNan ? key & -kPositions : key << kPositionBits) | position;
    } else if constexpr (K::kHasNan) {
      // Only zeros and NaNs can tie while their bits differ, so only they hold a position. The keys
      // of positive numbers move up to make room.
      const Key moved = lesser(key, kNans - kPositions) + (key > kZero ? kPositions : 0);
      return moved | (key == kZero | key == K::kLast ? position : 0);
    } else {
      return key;
    }
  }

  static int position(Entry entry) {
    if constexpr (kIsPair) {
      return entry.position;
    } else {
      return entry & (kPositions - 1);
    }
  }

  // Unless the element must be read again from its position, `value` gives it.
  static bool holds_bits(Entry entry) {
    if constexpr (NeedsPosition) {
      return false;
    } else {
      return !K::kHasNan || (entry - kZero >= kPositions & entry < kNans);
    }
  }

  static Stored value(Entry entry) {
    if constexpr (NeedsPosition) {
      return {};
    } else {
      return convert<Stored>(K::value_of(K::kHasNan && entry > kZero ? entry - kPositions : entry));
    }
  }

 private:
  static constexpr Key kPositions = Key(1) << kPositionBits;
  static constexpr Key kZero = Key(1) << (K::kBits - 1), kNans = -kPositions;
};

// The kernel writes values, positions of type `Position`, or both. Memory is walked along the
// slices where they are rows, and otherwise across them.
template <class Formula, int KeptRank, int Items, int Lanes, bool WritesValues,
          bool WritesPositions, class Position, bool ReadsRows, bool WritesRows>
class SortInRegisters {
 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Divisor pieces;  // of a slice
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Walk<ReadsRows> reads(p);
    const auto source = reads.template addresses<0, Stored>(arguments);
    Stored values[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      values[i] = E::last();
      if (reads.is_inside(i)) values[i] = load<Stored>(source(i));
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) reads.shared(i) = E::of(values[i], reads.rank(i));
    __syncthreads();
    Sorted sorted;
#pragma unroll
    for (int i = 0; i < Items; ++i) sorted.items[i] = Sorted::shared_item(threadIdx.x, i);
    sorted.sort(Lanes);
    sorted.share();

    const Walk<WritesRows> writes(p);
    if constexpr (WritesValues) {
      find_values(arguments, writes, values);
      __syncthreads();  // in place, all reads must come before the first write
      const auto target = writes.template addresses<kInputs, Stored>(arguments);
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        if (writes.is_inside(i)) store(target(i), values[i]);
      }
    }
    if constexpr (WritesPositions) {
      const auto target = writes.template addresses<kInputs + WritesValues, Position>(arguments);
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        const Position position = writes.first + E::position(writes.shared(i));
        if (writes.is_inside(i)) store(target(i), position);
      }
    }
  }

 private:
  using Stored = TypeAt<0, typename Formula::Inputs>;
  using E = Entries<Stored, WritesPositions>;
  using Sorted = Run<typename E::Entry, Items>;
  // A block takes the same piece of `kWidth` neighbouring slices.
  static constexpr int kSize = Items * Lanes, kWidth = kThreads / Lanes;
  static_assert(kSize <= 1 << E::kPositionBits);

  // The places that a thread moves. Each lies at a constant distance from its first.
  template <bool AlongRows>
  class Walk {
   public:
    Index first;  // the position at which the piece begins

    explicit Walk(const Parameters& p) : slices_(p.slices) {
      const auto [group, piece] = p.pieces.divide(blockIdx.x);
      // Without the pin, the compiler would keep the places of the reads in registers for the
      // writes.
      const u32 thread = pinned(threadIdx.x) % kThreads;
      x_ = AlongRows ? thread / kSize : thread % kWidth;
      rank_ = AlongRows ? thread % kSize : thread / kWidth * Items;
      first = piece * kSize, slice_ = group * kWidth + x_;
      ranks_left_ = lesser<Index>(Index(slices_.length) - first, kSize) - rank_;
      slices_left_ = lesser<Index>(Index(slices_.count) - slice_, kWidth);
    }

    int rank(int i) const { return rank_ + rank_step(i); }
    bool is_inside(int i) const { return rank_step(i) < ranks_left_ && x_step(i) < slices_left_; }

    typename E::Entry& shared(int i) const {
      const int step = x_step(i) * kSize + rank_step(i);
      return (&Sorted::shared_item(0, x_ * kSize + rank_))[Sorted::shared_index(0, step)];
    }

    // Gives the address of place `i` in an array, or of the place `further` ranks after it.
    template <int K, class T>
    auto addresses(const Arguments& arguments) const {
      const Offsets start = slices_.kept.locate(slice_);
      T* own = computed_here(arguments.address<K, T>(start + slices_.along.locate(first + rank_)));
      return [=, *this](int i, int further = 0) {
        const Index across = KeptRank == 1 ? slices_.kept.locate(x_step(i))[K]
                                           : slices_.kept.locate(slice_ + x_step(i))[K] - start[K];
        return own + (across + slices_.along.locate(rank_step(i) + further)[K]);
      };
    }

   private:
    static constexpr int x_step(int i) { return AlongRows ? i * kThreads / kSize : 0; }
    static constexpr int rank_step(int i) { return AlongRows ? i * kThreads % kSize : i; }

    const Slices<KeptRank, 1>& slices_;
    int x_, rank_, ranks_left_, slices_left_;
    Index slice_;
  };

  static void find_values(const Arguments& arguments, const Walk<WritesRows>& walk,
                          Stored (&values)[Items]) {
    bool are_known = true;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      values[i] = E::value(walk.shared(i));
      are_known &= E::holds_bits(walk.shared(i)) | !walk.is_inside(i);
    }
    if (are_known) return;
    const auto source = walk.template addresses<0, Stored>(arguments);
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (!walk.is_inside(i) || E::holds_bits(walk.shared(i))) continue;
      values[i] = load<Stored>(source(i, E::position(walk.shared(i)) - walk.rank(i)));
    }
  }
};

}  // namespace accel
