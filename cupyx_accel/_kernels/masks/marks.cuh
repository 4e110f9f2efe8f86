// What mark.cu leaves for pick.cu, which has the same grid: the mask as bits, and how many of them
// are set before the share of each warp.
#pragma once

#include "common/layout.cuh"

namespace accel {

constexpr int kChunk = kWarpSize * kWarpSize;
constexpr int kWarps = kThreads / kWarpSize;

// Each warp takes a run of whole chunks.
struct Shares {
  i64 chunks;
  i64 length;

  static int warp() { return blockIdx.x * kWarps + threadIdx.x / kWarpSize; }
  Index begin() const { return warp() * Index(length); }
  Index end() const { return lesser(begin() + Index(length), Index(chunks)); }
};

struct Marks {
  i64* total;
  i64* before_blocks;
  i64* before_warps;  // within their blocks
  u32* words;

  explicit Marks(void* memory)
      : total(static_cast<i64*>(memory)),
        before_blocks(total + 1),
        before_warps(before_blocks + gridDim.x),
        words(reinterpret_cast<u32*>(before_warps + gridDim.x * kWarps)) {}

  u32* own_word(Index chunk) const { return words + chunk * kWarpSize + threadIdx.x % kWarpSize; }
};

}  // namespace accel
