// Merges neighbouring sorted runs of values and their positions, two by two. A thread searches for
// where its outputs begin in both runs (the merge path), and merges from there.

#include "order/ranking.cuh"

namespace accel {

template <class Formula, int KeptRank, int Items, bool AlongRows>
class MergeRuns {
  using Stored = TypeAt<0, typename Formula::Inputs>;

 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Ranking<Stored> ranking;
    i64 run_length;   // a power of two
    Divisor fastest;  // whole warps for each slice, or else the number of slices
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [slow, fast] = p.fastest.divide(Index(blockIdx.x) * kThreads + threadIdx.x);
    const Index index = AlongRows ? slow : fast, length = p.slices.length;
    const i64 own = i64(AlongRows ? fast : slow) * Items;
    if (AlongRows ? index >= p.slices.count : own >= length) return;
    const Offsets start = p.slices.start(index);

    const Index first = lesser<i64>(own, length - 1), begin = first & -2 * p.run_length;
    const Index middle = lesser<i64>(begin + p.run_length, length);
    const Index end = lesser<i64>(middle + p.run_length, length);
    const auto value = [&](Index place) {
      return load<Stored>(arguments.address<0, Stored>(start + p.slices.along.locate(place)));
    };
    // All positions of the left run are lower, so it wins ties.
    const auto goes_first = [&](Stored left, Stored right) {
      return p.ranking.key(left) <= p.ranking.key(right);
    };

    Index left = greater(begin, first - (end - middle));
    for (Index high = lesser(first, middle); left < high;) {
      const Index probe = left + (high - left) / 2;
      goes_first(value(probe), value(middle + (first - probe - 1))) ? left = probe + 1
                                                                    : high = probe;
    }
    Index right = middle + (first - left);

    const Index last = end - 1;
    Stored left_value = value(lesser(left, last)), right_value = value(lesser(right, last));
    Index sources[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const bool takes_left =
          left < middle && (right >= end || goes_first(left_value, right_value));
      sources[i] = lesser(takes_left ? left++ : right++, last);
      const Stored next = value(lesser(sources[i] + 1, last));
      takes_left ? left_value = next : right_value = next;
    }
    if (AlongRows) interleave(sources);

    Tuple<Stored, i64> items[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      items[i] =
          load_inputs<Tuple<Stored, i64>>(arguments, start + p.slices.along.locate(sources[i]));
    }
    const int lane = threadIdx.x % kWarpSize;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const i64 place = AlongRows ? own - lane * (Items - 1) + i * kWarpSize : own + i;
      if (place < length) store_outputs(arguments, start + p.slices.along.locate(place), items[i]);
    }
  }

 private:
  // Deals a warp's items out in turn, so that its loads and stores coalesce.
  static void interleave(Index (&items)[Items]) {
    __shared__ Index shared[kThreads][Items + 1];
    const int lane = threadIdx.x % kWarpSize;
#pragma unroll
    for (int i = 0; i < Items; ++i) shared[threadIdx.x][i] = items[i];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const int item = i * kWarpSize + lane;
      items[i] = shared[threadIdx.x - lane + item / Items][item % Items];
    }
  }
};

}  // namespace accel
