// The positions of a slice's k best elements, in order, given the worst value among them.
//
// Slices are cut into chunks, with a warp or a thread for each. One launch counts the elements of
// each chunk that beat the threshold or tie with it. A scan adds the counts up, and a second
// launch, which `Writes`, then knows where each position goes and which ties are early enough.

#include "order/ranking.cuh"

namespace accel {

template <class Formula, int KeptRank, int Lanes, bool Writes>
class Compact {
  using Stored = TypeAt<0, typename Formula::Inputs>;

 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Ranking<Stored> ranking;
    i64 k;
    Divisor slice_count;
    i64 chunks;  // of a slice
    i64 chunk_length;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const int lane = threadIdx.x % Lanes;
    const auto [chunk, index] =
        p.slice_count.divide(Index(blockIdx.x) * (kThreads / Lanes) + threadIdx.x / Lanes);
    if (chunk >= p.chunks) return;
    const Offsets start = p.slices.start(index);
    const auto slice = p.slices.template open<Stored>(arguments, start);
    const Index first = chunk * Index(p.chunk_length);
    const Index end = lesser<i64>(first + p.chunk_length, p.slices.length);

    Key threshold = p.ranking.key(load<Stored>(arguments.address<kThresholds, Stored>(start)));
    Counts* counts = static_cast<Counts*>(arguments.arrays[kCounts]) + index * p.chunks;
    Counts before{}, total{};
    if constexpr (Writes) {
      total = load<Counts>(counts + p.chunks - 1);
      if (chunk > 0) before = load<Counts>(counts + chunk - 1);
      if (total.better + total.tied < p.k) {  // every number is taken, and NaNs fill the rest
        threshold = Keys<Stored>::kLast;
        total.better += total.tied, before.better += before.tied;
        before.tied = first - before.better;
      }
    }
    const Index wanted_ties = Index(p.k) - total.better;

#pragma unroll 1
    for (Index batch = first; batch < end; batch += kBatch * Lanes) {
      const int count = lesser<Index>((end - batch - lane + Lanes - 1) / Lanes, kBatch);
      Stored values[kBatch] = {};
      slice.load_every(Lanes, batch + lane, count, values);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const Key key = p.ranking.key(values[i]);
        const bool is_better = i < count && key < threshold,
                   is_tied = i < count && key == threshold;
        const u32 better = votes(is_better), tied = votes(is_tied), earlier = (1u << lane) - 1;
        const Index ties = before.tied + __popc(tied & earlier);
        if (Writes && (is_better || (is_tied && ties < wanted_ties))) {
          const Index slot = before.better + __popc(better & earlier) + lesser(ties, wanted_ties);
          const Offsets at = start + p.slices.along.locate(slot);
          store(arguments.address<kPositions, i64>(at), i64(batch + i * Lanes + lane));
        }
        before.better += __popc(better), before.tied += __popc(tied);
      }
    }
    if (!Writes && lane == 0) store(counts + chunk, before);
  }

 private:
  static constexpr int kThresholds = 1, kCounts = 2, kPositions = 3, kBatch = 16;

  using Key = typename Keys<Stored>::Key;

  struct Counts {
    Index better, tied;
  };

  static u32 votes(bool vote) { return Lanes == 1 ? vote : __ballot_sync(kWholeWarp, vote); }
};

}  // namespace accel
