// Merges neighbouring sorted runs two by two, with the left run first among equals.
//
// A block searches for where its outputs begin and end in both runs (the merge path), and brings
// those keys into shared memory. Each thread then does the same for its own outputs, and merges.

#include "order/ranking.cuh"

namespace accel {

// All arrays lie in rows. With `HasPositions`, the second input holds a `Given` for each value.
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
    const Index first = tile * kTile, begin = first & -2 * p.run_length;
    const Index middle = lesser(begin + p.run_length, p.slices.length);
    const Index end = lesser(middle + p.run_length, p.slices.length);
    const int thread = threadIdx.x, count = lesser<Index>(end - first, kTile);
    const Stored* values = computed_here(arguments.address<0, Stored>(start));
    const auto key = [&](Index place) { return p.ranking.key(load<Stored>(values + place)); };

    __shared__ Index taken[2];  // from the left run, before the tile and up to its end
    if (thread < 2 * kWarpSize) {
      const Index merged = first - begin + (thread < kWarpSize ? 0 : count);
      const Index found =
          search_in_warp(greater<Index>(merged - (end - middle), 0), lesser(merged, middle - begin),
                         [&](Index i) { return key(begin + i) <= key(middle + merged - 1 - i); });
      if (thread % kWarpSize == 0) taken[thread / kWarpSize] = found;
    }
    __syncthreads();
    const int lefts = taken[1] - taken[0];
    const Index left = begin + taken[0], right = middle + (first - left) - lefts;
    // The tile's elements are numbered through its part of the left run, and then of the right.
    const auto place_of = [&](int number) {
      number = lesser(number, count - 1);
      return (number < lefts ? left : right) + number;
    };

    Key keys[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) keys[i] = key(place_of(i * kThreads + thread));
#pragma unroll
    for (int i = 0; i < Items; ++i) shared<Key>(thread, i * kThreads) = keys[i];
    __syncthreads();
    int numbers[Items];
    merge_own(lefts, count, numbers);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Items; ++i) (&shared<int>(thread * Items))[i] = numbers[i];
    __syncthreads();

    Index places[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const bool is_own = i * kThreads < count - thread;
      places[i] = is_own ? place_of(shared<int>(thread, i * kThreads)) : first;
    }
    if constexpr (WritesValues) {
      gather(values, places, arguments.address<kInputs, Stored>(start) + first, count);
    }
    if constexpr (HasPositions) {
      Position* positions = arguments.address<kInputs + WritesValues, Position>(start);
      gather(computed_here(arguments.address<1, Given>(start)), places, positions + first, count);
    }
  }

 private:
  using Key = typename Keys<Stored>::Key;
  static constexpr int kTile = Items * kThreads;

  // A gap after each 128 bytes spreads the threads' runs over the banks.
  template <class T>
  static T& shared(u32 index, u32 whole_lines = 0) {
    constexpr u32 kLine = 128 / sizeof(T);
    return static_cast<T*>(
        dynamic_shared_memory())[index + index / kLine + whole_lines / kLine * (kLine + 1)];
  }

  template <class Source, class Target>
  static void gather(const Source* source, const Index (&places)[Items], Target* tile, int count) {
    Source items[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) items[i] = load<Source>(source + places[i]);
    Target* own = computed_here(tile + threadIdx.x);
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (i * kThreads < count - int(threadIdx.x)) store(own + i * kThreads, Target(items[i]));
    }
  }

  // Returns the first index from `low` to `high` at which `holds` fails. Each round has 32 probes.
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

  // Finds the number in the tile of each of this thread's outputs. Beyond the end of the tile they
  // mean nothing.
  static void merge_own(int lefts, int count, int (&sources)[Items]) {
    const int merged = lesser<int>(threadIdx.x * Items, count);
    int left = greater(merged - (count - lefts), 0);
#pragma unroll 1
    for (int high = lesser(merged, lefts); left < high;) {
      const int probe = (left + high) >> 1;
      shared<Key>(probe) <= shared<Key>(lefts + merged - 1 - probe) ? left = probe + 1
                                                                    : high = probe;
    }
    const auto key = [&](int number) { return shared<Key>(lesser(number, kTile - 1)); };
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
