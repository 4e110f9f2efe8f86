// Stores a mask as bits, and counts them. The last block to finish adds up the blocks' counts.

#include "common/arrival.cuh"
#include "masks/mask.cuh"

namespace accel {

template <class Formula, class Accesses, int Rank, int PackSize, int Loads, int MaxBlocks>
class Mark {
 public:
  struct Parameters {
    Mask<Formula, Accesses, Rank, PackSize, Loads> mask;
    Shares shares;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Marks marks(arguments.arrays[kInputs]);
    Index count = 0;
#pragma unroll 1
    for (Index chunk = p.shares.begin(); chunk < p.shares.end(); ++chunk) {
      const u32 word = p.mask.word(arguments, chunk * kChunk);
      store(marks.own_word(chunk), word);
      count += __popc(word);
    }
    const Span own = span_in_block(count);
    if (threadIdx.x % kWarpSize == 0) store<i64>(marks.before_warps + Shares::warp(), own.begin);
    if (threadIdx.x == kThreads - 1) store<i64>(marks.before_blocks + blockIdx.x, own.end);
    if (arrives_last(static_cast<u32*>(arguments.zeroed), gridDim.x)) add_up_blocks(marks);
  }

 private:
  struct Span {
    Index begin, end;
  };

  // Returns the places of a thread's `count` items, if those of the whole block lie end to end.
  static Span span_in_block(Index count) {
    __shared__ Index totals[kWarps];
    const int warp = threadIdx.x / kWarpSize;
    Index end = running_total<kWarpSize>(count);
    if (threadIdx.x % kWarpSize == kWarpSize - 1) totals[warp] = end;
    __syncthreads();
    for (int earlier = 0; earlier < warp; ++earlier) end += totals[earlier];
    return {end - count, end};
  }

  static void add_up_blocks(const Marks& marks) {
    constexpr int kEach = MaxBlocks / kThreads;
    const u32 first = threadIdx.x * kEach;
    Index counts[kEach] = {}, sum = 0;
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const i64* count = marks.before_blocks + first + i;
      if (first + i < gridDim.x) counts[i] = reinterpret<i64>(load_word_from_l2<8>(count));
      sum += counts[i];
    }
    Index before = span_in_block(sum).begin;
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      if (first + i < gridDim.x) store<i64>(marks.before_blocks + first + i, before);
      before += counts[i];
    }
    if (threadIdx.x == kThreads - 1) store<i64>(marks.total, before);
  }
};

}  // namespace accel
