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

  static Entry padding() {
    if constexpr (kIsPair) {
      return Entry::padding();
    } else {
      return K::kLast;
    }
  }

  static Entry of(Stored stored, int position) {
    const Key key = Ranking<Stored>{}.key(stored);
    if constexpr (kIsPair) {
      return {position, key};
    } else if constexpr (NeedsPosition) {
      return (K::kHasNan ? key & -kPositions : key << kPositionBits) | position;
    } else if constexpr (K::kHasNan) {
      // Only zeros and NaNs tie with other bits than their own. The positive numbers make way.
      const Key moved = key > kZero ? key + kPositions : key == kZero ? key | position : key;
      return key == K::kLast ? kNans | position : moved;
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

  // `read(position)` gives an element whose bits the entry does not hold.
  template <class Read>
  static Stored value(Entry entry, Read read) {
    if constexpr (NeedsPosition) {
      return read(position(entry));
    } else if constexpr (K::kHasNan) {
      if (entry - kZero < kPositions || entry >= kNans) return read(position(entry));
      return convert<Stored>(K::value_of(entry > kZero ? entry - kPositions : entry));
    } else {
      return convert<Stored>(K::value_of(entry));
    }
  }

 private:
  static constexpr Key kPositions = Key(1) << kPositionBits;
  static constexpr Key kZero = Key(1) << (K::kBits - 1), kNans = -kPositions;
};

// It writes values, positions of type `Position`, or both. Memory is walked along the slices where
// they are rows, and otherwise across them.
template <class Formula, int KeptRank, int Items, bool WritesValues, bool WritesPositions,
          class Position, bool ReadsRows, bool WritesRows>
class SortInRegisters {
 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Divisor pieces;  // of a slice
    i64 size_bits;   // of a piece
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Tile tile(p);
    Stored values[Items] = {};
    tile.template for_each<ReadsRows>([&](int i, const Spot& spot) {
      if (spot.is_inside) values[i] = load<Stored>(arguments.address<0, Stored>(spot.at));
    });
    tile.template for_each<ReadsRows>([&](int i, const Spot& spot) {
      spot.shared = spot.is_inside ? E::of(values[i], spot.rank) : E::padding();
    });
    __syncthreads();
    Sorted sorted;
#pragma unroll
    for (int i = 0; i < Items; ++i) sorted.items[i] = Sorted::shared_item(threadIdx.x, i);
    sorted.sort((1 << tile.size_bits) / Items);
    sorted.share();

    if constexpr (WritesValues) {
      tile.template for_each<WritesRows>([&](int i, const Spot& spot) {
        if (!spot.is_inside) return;
        values[i] = E::value(spot.shared, [&](int position) {
          const Offsets at = spot.at + p.slices.along.locate(position - spot.rank);
          return load<Stored>(arguments.address<0, Stored>(at));
        });
      });
      __syncthreads();  // in place, all those reads must come before the first write
    }
    tile.template for_each<WritesRows>([&](int i, const Spot& spot) {
      if (!spot.is_inside) return;
      if constexpr (WritesValues) store(arguments.address<kInputs, Stored>(spot.at), values[i]);
      if constexpr (WritesPositions) {
        store(arguments.address<kInputs + WritesValues, Position>(spot.at),
              Position(tile.first + E::position(spot.shared)));
      }
    });
  }

 private:
  using Stored = TypeAt<0, typename Formula::Inputs>;
  using E = Entries<Stored, WritesPositions>;
  using Sorted = Run<typename E::Entry, Items>;
  static constexpr int kTile = Items * kThreads;
  static_assert(kTile <= 1 << E::kPositionBits);

  struct Spot {
    int rank;  // in the piece
    bool is_inside;
    Offsets at;
    typename E::Entry& shared;
  };

  // A block's share: the same piece of some neighbouring slices.
  struct Tile {
    const Slices<KeptRank, 1>& slices;
    int size_bits, width, length;
    Index first_slice, first;

    explicit Tile(const Parameters& p)
        : slices(p.slices), size_bits(p.size_bits), width(kTile >> size_bits) {
      const auto [group, piece] = p.pieces.divide(blockIdx.x);
      first_slice = group * width, first = piece << size_bits;
      length = lesser<Index>(Index(slices.length) - first, 1 << size_bits);
    }

    template <bool AlongRows, class Body>
    void for_each(Body body) const {
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        const u32 flat = i * kThreads + threadIdx.x;
        const int x = AlongRows ? flat >> size_bits : threadIdx.x & (width - 1);
        const int rank = AlongRows ? flat & ((1 << size_bits) - 1) : (flat << size_bits) / kTile;
        body(i, Spot{rank, rank < length && first_slice + x < Index(slices.count),
                     slices.kept.locate(first_slice + x) + slices.along.locate(first + rank),
                     Sorted::shared_item(0, AlongRows ? flat : (x << size_bits) + rank)});
      }
    }
  };
};

}  // namespace accel
