// Finds the best of a slice's entries, and sorts them. A team of `lanes` threads holds a run of the
// best so far, sorts as many new entries, and keeps the better half of both. The teams of a slice
// merge at the end.

#include "order/network.cuh"
#include "order/ranking.cuh"

namespace accel {

// With `IsShortlisted`, the entries are the elements of some groups of neighbours, and then those
// after the last whole group. Otherwise they are all the elements.
template <class Formula, int KeptRank, int Items, bool IsShortlisted>
class KeepBest {
  using Stored = TypeAt<0, typename Formula::Inputs>;

 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Ranking<Stored> ranking;
    i64 group_bits;
    i64 grouped;  // the entries that come from groups
    i64 entries;
    Divisor pieces;  // of a slice, which are sorted apart
    i64 piece_entries;
    i64 kept;  // of a piece
    i64 lanes;
    i64 thread_bits;  // for a piece
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const int bits = p.thread_bits, threads = 1 << bits, thread = threadIdx.x & (threads - 1);
    const int lanes = p.lanes;
    const auto [index, piece] =
        p.pieces.divide(Index(blockIdx.x) * (kThreads >> bits) + (threadIdx.x >> bits));
    const Offsets start = p.slices.start(index);
    const Index first = piece * Index(p.piece_entries);
    const Index size = lesser(Index(p.piece_entries), Index(p.entries) - first);

    Best best;
#pragma unroll 1
    for (Index done = 0; done < Index(p.piece_entries); done += Items * threads) {
      const int count = lesser<Index>((size - done - thread + threads - 1) >> bits, Items);
      Best fresh = load_run(arguments, p, start, first + done + thread, threads, count);
      fresh.sort(lanes);
      done == 0 ? void(best = fresh) : best.keep_least(fresh, lanes, 0);
    }
#pragma unroll 1
    for (int apart = lanes; apart < threads; apart *= 2) best.keep_least(best, lanes, apart);

    if (index >= p.slices.count) return;
    const auto slice = p.slices.template open<Stored>(arguments, start);
    const Index kept = lesser(Index(p.kept), size);
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const int rank = thread * Items + i;
      if (rank >= kept) break;
      const Offsets at = start + p.slices.along.locate(first + rank);
      store(arguments.address<kValues, Stored>(at), p.ranking.value(best.items[i], slice));
      store(arguments.address<kPositions, i64>(at), i64(best.items[i].position));
    }
  }

 private:
  static constexpr int kGroups = 1, kValues = kInputs, kPositions = kInputs + 1;

  using Item = Ranked<typename Keys<Stored>::Key>;
  using Best = Run<Item, Items>;

  static Index position_of(const Arguments& arguments, const Parameters& p, Offsets start,
                           Index entry) {
    if (entry >= Index(p.grouped)) return entry + Index(p.slices.length - p.entries);
    const int bits = p.group_bits;
    const Offsets at = start + p.slices.along.locate(entry >> bits);
    return Index(load<i64>(arguments.address<kGroups, i64>(at))) << bits |
           (entry & ((1 << bits) - 1));
  }

  static Best load_run(const Arguments& arguments, const Parameters& p, Offsets start, Index first,
                       int spacing, int count) {
    const auto slice = p.slices.template open<Stored>(arguments, start);
    Index positions[Items];
    Stored values[Items] = {};
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      positions[i] = first + i * spacing;
      if (IsShortlisted && i < count) positions[i] = position_of(arguments, p, start, positions[i]);
    }
    if constexpr (IsShortlisted) {
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        if (i < count) values[i] = slice[positions[i]];
      }
    } else {
      slice.load_every(spacing, first, count, values);
    }
    Best run;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      run.items[i] = i < count ? Item{positions[i], p.ranking.key(values[i])} : Item::padding();
    }
    return run;
  }
};

}  // namespace accel
