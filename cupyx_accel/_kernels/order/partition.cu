// A stable partition of each slice about a threshold: the elements that beat it, those that tie
// with it, and the rest.
//
// Slices are cut into chunks, with a warp or a thread for each. One launch counts the first two
// kinds in each chunk. A scan adds the counts up, and a second launch then knows every place.

#include "order/ranking.cuh"

namespace accel {

enum class Written { kCounts, kValues, kPositions };

template <class Formula, int KeptRank, int Lanes, Written What>
class Partition {
  using Stored = TypeAt<0, typename Formula::Inputs>;

 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Ranking<Stored> ranking;
    i64 kept;         // places of each slice
    Divisor fastest;  // the chunks of a slice for warps, and the number of slices for threads
    i64 chunks;
    i64 chunk_length;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const int lane = threadIdx.x % Lanes;
    const auto [slow, fast] =
        p.fastest.divide(Index(blockIdx.x) * (kThreads / Lanes) + threadIdx.x / Lanes);
    const Index chunk = Lanes == 1 ? slow : fast, index = Lanes == 1 ? fast : slow;
    if (chunk >= p.chunks || index >= p.slices.count) return;
    const Offsets start = p.slices.start(index);
    const auto slice = p.slices.template open<Stored>(arguments, start);
    const Index first = chunk * Index(p.chunk_length);
    const Index end = lesser<i64>(first + p.chunk_length, p.slices.length);

    const Key threshold =
        p.ranking.key(load<Stored>(arguments.address<kThresholds, Stored>(start)));
    Counts* counts = static_cast<Counts*>(arguments.arrays[kCounts]) + index * p.chunks;
    Counts before{}, total{};
    if constexpr (What != Written::kCounts) {
      total = load<Counts>(counts + p.chunks - 1);
      if (chunk > 0) before = load<Counts>(counts + chunk - 1);
    }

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
        if constexpr (What == Written::kCounts) {
          before.better += is_better, before.tied += is_tied;
        } else {
          const u32 better = votes(is_better), tied = votes(is_tied), earlier = (1u << lane) - 1;
          const Index position = batch + i * Lanes + lane;
          const Index betters = before.better + __popc(better & earlier);
          const Index ties = before.tied + __popc(tied & earlier);
          const Index slot = is_better ? betters
                             : is_tied ? total.better + ties
                                       : total.better + total.tied + (position - betters - ties);
          if (i < count && slot < Index(p.kept)) {
            write(arguments, start + p.slices.along.locate(slot), values[i], position);
          }
          before.better += __popc(better), before.tied += __popc(tied);
        }
      }
    }
    if constexpr (What == Written::kCounts) {
      before = across_lanes<Lanes>(
          before, [](Counts a, Counts b) { return Counts{a.better + b.better, a.tied + b.tied}; });
      if (lane == 0) store(counts + chunk, before);
    }
  }

 private:
  static constexpr int kThresholds = 1, kCounts = 2, kResult = 3, kBatch = 16;

  using Key = typename Keys<Stored>::Key;

  struct Counts {
    Index better, tied;
  };

  static u32 votes(bool vote) { return Lanes == 1 ? vote : __ballot_sync(kWholeWarp, vote); }

  static void write(const Arguments& arguments, const Offsets& at, Stored value, i64 position) {
    if constexpr (What == Written::kValues) {
      store(arguments.address<kResult, Stored>(at), value);
    } else {
      store(arguments.address<kResult, i64>(at), position);
    }
  }
};

}  // namespace accel
