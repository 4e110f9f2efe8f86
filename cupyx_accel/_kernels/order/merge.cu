// Merges neighbouring sorted runs two by two, with the left run first among equals.
//
// A block searches for where its outputs begin and end in both runs (the merge path), and brings
// those keys into shared memory. Each thread then does the same for its own outputs, and merges.

#include "order/ranking.cuh"

namespace accel {

// With `HasPositions`, the second input holds a `Given` for each value, which moves with it.
template <class Formula, int KeptRank, int Items, bool WritesValues, bool HasPositions, class Given,
          class Position>
class MergeRuns {
  using Stored = TypeAt<0, typename Formula::Inputs>;

 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Ranking<Stored> ranking;
    i64 run_length;  // a power of two, and half a tile or more
    Divisor tiles;   // of a slice
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [slice, tile] = p.tiles.divide(blockIdx.x);
    const Offsets start = p.slices.kept.locate(slice);
    const auto at = [&](Index place) { return start + p.slices.along.locate(place); };
    const auto value = [&](Index place) {
      return load<Stored>(arguments.address<0, Stored>(at(place)));
    };
    const Index first = tile * kTile, begin = first & -2 * p.run_length;
    const Index middle = lesser(begin + p.run_length, p.slices.length);
    const Index end = lesser(middle + p.run_length, p.slices.length);
    const int thread = threadIdx.x, count = lesser<Index>(end - first, kTile);

    __shared__ Index taken[2];  // from the left run, before the tile and up to its end
    if (thread < 2 * kWarpSize) {
      const Index merged = first - begin + (thread < kWarpSize ? 0 : count);
      const Index found = search_in_warp(
          greater<Index>(merged - (end - middle), 0), lesser(merged, middle - begin), [&](Index i) {
            return p.ranking.key(value(begin + i)) <= p.ranking.key(value(middle + merged - 1 - i));
          });
      if (thread % kWarpSize == 0) taken[thread / kWarpSize] = found;
    }
    __syncthreads();
    const int lefts = taken[1] - taken[0];
    const Index left = begin + taken[0], right = middle + (first - left) - lefts;
    // The tile's elements are numbered through its part of the left run, and then of the right.
    const auto place_of = [&](int number) { return (number < lefts ? left : right) + number; };

    Stored values[Items] = {};
    for_each_own(count, [&](int i, int number) { values[i] = value(place_of(number)); });
    for_each_own(count, [&](int i, int number) { shared<Key>(number) = p.ranking.key(values[i]); });
    __syncthreads();
    int sources[Items];
    merge_own(lefts, count, sources);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Items; ++i) shared<int>(thread * Items + i) = sources[i];
    __syncthreads();

    if constexpr (WritesValues) {
      for_each_own(count, [&](int i, int rank) { values[i] = value(place_of(shared<int>(rank))); });
      for_each_own(count, [&](int i, int rank) {
        store(arguments.address<kInputs, Stored>(at(first + rank)), values[i]);
      });
    }
    if constexpr (HasPositions) {
      Given given[Items] = {};
      for_each_own(count, [&](int i, int rank) {
        given[i] = load<Given>(arguments.address<1, Given>(at(place_of(shared<int>(rank)))));
      });
      for_each_own(count, [&](int i, int rank) {
        store(arguments.address<kInputs + WritesValues, Position>(at(first + rank)),
              Position(given[i]));
      });
    }
  }

 private:
  using Key = typename Keys<Stored>::Key;
  static constexpr int kTile = Items * kThreads;

  // A gap after each 128 bytes spreads the threads' runs over the banks.
  template <class T>
  static T& shared(u32 index) {
    return static_cast<T*>(dynamic_shared_memory())[index + index / (128 / u32(sizeof(T)))];
  }

  template <class Body>
  static void for_each_own(int count, Body body) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (const int index = i * kThreads + threadIdx.x; index < count) body(i, index);
    }
  }

  // The first index from `low` to `high` at which `holds` fails. Each round has 32 probes.
  template <class Holds>
  static Index search_in_warp(Index low, Index high, Holds holds) {
#pragma unroll 1
    while (low < high) {
      const Index step = (high - low - 1) / kWarpSize + 1;
      const Index probe = low + Index(threadIdx.x % kWarpSize + 1) * step - 1;
      low += step * __popc(__ballot_sync(kWholeWarp, probe < high && holds(probe)));
      high = lesser(high, low + step - 1);
    }
    return low;
  }

  // The numbers of this thread's outputs. Beyond the end of the tile they mean nothing.
  static void merge_own(int lefts, int count, int (&sources)[Items]) {
    const int merged = lesser<int>(threadIdx.x * Items, count);
    int left = greater(merged - (count - lefts), 0);
#pragma unroll 1
    for (int high = lesser(merged, lefts); left < high;) {
      const int probe = (left + high) >> 1;
      shared<Key>(probe) <= shared<Key>(lefts + merged - 1 - probe) ? left = probe + 1
                                                                    : high = probe;
    }
    const auto key = [&](int number) { return shared<Key>(lesser(number, count - 1)); };
    int right = lefts + merged - left;
    Key left_key = key(left), right_key = key(right);
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const bool takes_left = left < lefts && (right >= count || left_key <= right_key);
      sources[i] = takes_left ? left++ : right++;
      const Key next = key(sources[i] + 1);
      takes_left ? left_key = next : right_key = next;
    }
  }
};

}  // namespace accel
