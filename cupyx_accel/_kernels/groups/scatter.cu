// The last step of a pass of the radix sort. A block sorts its tile by the digit in shared memory,
// keeping equal digits in order, and writes each run of them where the counts say.

#include "groups/labels.cuh"
#include "ops/arithmetic.cuh"
#include "scan/block_scan.cuh"

namespace accel {

// Each label takes a `Payload` with it: from an array, or if `Numbered` its own position.
template <class Formula, class Label, int Bits, int Items, class Payload, bool Numbered>
class ScatterByDigit {
 public:
  struct Parameters {
    Digits<Label, Bits> digits;
    i64 payload_stride;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    Shared& shared = *static_cast<Shared*>(dynamic_shared_memory());
    const int warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
    const Index tile_start = Index(blockIdx.x) * kTile;
    const Index first = tile_start + warp * Items * kWarpSize + lane;
    const int count = lesser<Index>(Index(p.digits.length) - tile_start, kTile);

    Index groups[Items];
    p.digits.template load_groups<kWarpSize>(arguments, first, groups);
    if constexpr (!Numbered) prefetch_payloads(arguments, p, tile_start, count);
    u16* counters = shared.counters[warp];
    int ranks[Items];
    rank_in_warp(p, counters, groups, ranks);
    __syncthreads();
    scan_counters(arguments, shared);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Items; ++i) ranks[i] += counters[p.digits.of(groups[i])];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Items; ++i) shared.groups[ranks[i]] = groups[i];

    Payload payloads[Items];
    if constexpr (Numbered) {
#pragma unroll
      for (int i = 0; i < Items; ++i) payloads[i] = first + i * kWarpSize;
    } else {
      load_spaced<Payload, kPayloads, kWarpSize>(arguments, first, p.digits.length,
                                                 p.payload_stride, payloads, Payload{},
                                                 [](Payload same) { return same; });
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) shared.payloads[ranks[i]] = payloads[i];
    __syncthreads();

#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const int rank = i * kThreads + threadIdx.x;
      if (rank >= count) break;
      const Index group = shared.groups[rank], target = rank + shared.shifts[p.digits.of(group)];
      store(output<Index, 0>(arguments) + target, group);
      store(output<Payload, 1>(arguments) + target, shared.payloads[rank]);
    }
  }

 private:
  // The labels come first. The counts of each tile include those of all tiles before it.
  enum { kPayloads = 1, kCounts };

  static constexpr int kDigits = 1 << Bits, kWarps = kThreads / kWarpSize, kTile = Items * kThreads;
  // A thread scans two 16-bit counters as one word.
  static_assert(kDigits <= 2 * kThreads && kTile < 1 << 16);

  struct alignas(16) Shared {
    union {
      u16 counters[kWarps][kDigits];
      Index groups[kTile];
    };
    union {
      i64 posted[kThreads];
      Payload payloads[kTile];
    };
    Index shifts[kDigits];  // from a rank in the tile to a place in the whole
  };

  static void prefetch_payloads(const Arguments& arguments, const Parameters& p, Index tile_start,
                                int count) {
    const int at = threadIdx.x * Items;
    const Payload* payloads = static_cast<const Payload*>(arguments.arrays[kPayloads]);
    if (at < count) prefetch_into_l2(payloads + (tile_start + at) * Index(p.payload_stride));
  }

  // Finds each label's place among those of its warp that have its digit.
  static void rank_in_warp(const Parameters& p, u16* counters, const Index (&groups)[Items],
                           int (&ranks)[Items]) {
    constexpr int kWords = sizeof(u16[kDigits]) / 16;
#pragma unroll
    for (int first = 0; first < kWords; first += kWarpSize) {
      const int word = first + threadIdx.x % kWarpSize;
      if (word < kWords) reinterpret_cast<Word<16>*>(counters)[word] = {};
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const int digit = p.digits.of(groups[i]);
      const u32 alike = lanes_alike<Bits>(digit);
      __syncwarp();
      ranks[i] = counters[digit] + __popc(alike & lanes_below());
      __syncwarp();
      if (!(alike & lanes_above())) counters[digit] = ranks[i] + 1;
    }
  }

  // Turns each warp's count of a digit into the rank of its first label with that digit.
  static void scan_counters(const Arguments& arguments, Shared& shared) {
    using Pair = Pack<Index, 2>;
    const int pair = threadIdx.x;
    const bool has_pair = pair < kDigits / 2;
    const auto counter = [&](int warp) -> u32& {
      return reinterpret_cast<u32*>(shared.counters[warp])[pair];
    };
    const auto counts = [&](i64 tile) {
      const Pair* rows = static_cast<const Pair*>(arguments.arrays[kCounts]);
      return has_pair && tile >= 0 ? load<Pair>(rows + tile * (kDigits / 2) + pair) : Pair{};
    };
    const Pair in_all = counts(gridDim.x - 1), in_earlier = counts(i64(blockIdx.x) - 1);
    u32 in_tile = 0;
    if (has_pair) {
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) in_tile += counter(warp);
    }
    const int low = in_tile & 0xffff, high = in_tile >> 16;

    // One scan counts the lesser digits both in the whole and, in its low bits, in the tile.
    const SmallDivisor one{};
    const BlockScan<Sum<i64, i64>, true> scan{shared.posted, one, 0, pair, kThreads};
    scan.post(i64(in_all.at[0] + in_all.at[1]) << 16 | (low + high), pair % kWarpSize, kWarpSize);
    if (!has_pair) return;
    const i64 lesser_digits = scan.read(pair - 1, pair);
    const int rank = lesser_digits & 0xffff;
    const Index shift = Index(lesser_digits >> 16) - rank;
    shared.shifts[2 * pair] = shift + in_earlier.at[0];
    shared.shifts[2 * pair + 1] = shift + in_all.at[0] - low + in_earlier.at[1];

    u32 ranks = rank | (rank + low) << 16;
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) {
      const u32 own = counter(warp);
      counter(warp) = ranks;
      ranks += own;
    }
  }
};

}  // namespace accel
