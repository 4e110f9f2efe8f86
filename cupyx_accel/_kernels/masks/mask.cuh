// A mask that is a formula of some arrays. A warp computes it for a chunk of 1,024 places at a
// time, and each lane ends up with the word of bits for 32 neighbouring places.
#pragma once

#include "common/operands.cuh"
#include "masks/marks.cuh"

namespace accel {

// The mask is the formula's first result. No pack straddles the fastest axis.
template <class Formula, class Accesses, int Rank, int PackSize, int Loads>
struct Mask {
  Strides origin;
  Axes<Rank> axes;
  i64 size;

  Offsets locate(Index place) const { return origin.times(1) + axes.locate(place); }

  u32 word(const Arguments& arguments, Index first) const {
    if constexpr (PackSize > 1) {
      if (first + kChunk <= Index(size)) return word_of_packs<Accesses, PackSize>(arguments, first);
      return word_of_packs<AllGathered, 1>(arguments, first);
    } else {
      return word_of_packs<Accesses, 1>(arguments, first);
    }
  }

 private:
  using Inputs = typename Formula::Inputs;

  template <class Own, int Size>
  u32 word_of_packs(const Arguments& arguments, Index first) const {
    constexpr int kPacks = kWarpSize / Size;  // of a lane, and also the lanes that share a word
    constexpr int kLoads = lesser(Loads, kPacks);
    const int lane = threadIdx.x % kWarpSize;
    u32 own = 0;
#pragma unroll 1
    for (int done = 0; done < kPacks; done += kLoads) {
      const auto start = [&](int i) { return first + ((done + i) * kWarpSize + lane) * Size; };
      bool present[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) present[i] = Size > 1 || start(i) < Index(size);
      Batch<Inputs, Own, Size, kLoads> batch;
      batch.load(arguments, present,
                 [&](int i, int j) { return locate(start(i)) + axes.fastest().times(j); });
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        u32 bits = 0;
#pragma unroll
        for (int j = 0; j < Size; ++j) {
          const Bool holds = get<0>(Formula::results(arguments, batch.at(i, j, Inputs{}), 0));
          // With a shift of the bool instead, ptxas can run out of predicates and give up.
          if (widen(holds)) bits |= 1u << j;
        }
        if constexpr (Size == 1) {
          bits = __ballot_sync(kWholeWarp, present[i] && bits);
        } else {
          bits <<= lane % kPacks * Size;
#pragma unroll
          for (int apart = 1; apart < kPacks; apart *= 2) bits |= from_lane_across(bits, apart);
          bits = from_lane(bits, lane % Size * kPacks);
        }
        if (lane / Size == done + i) own = bits;
      }
    }
    return own;
  }
};

}  // namespace accel
