// A sorting network in registers: Batcher's odd-even merges within a thread, and bitonic merges
// across threads. Its time does not depend on the data.
#pragma once

#include "common/bits.cuh"

namespace accel {

// One thread's part of a run that `lanes` neighbouring threads hold, the first items in the first.
// Sizes are powers of two. Beyond a warp, dynamic shared memory must have room for the block's
// runs.
template <class Item, int Size>
struct Run {
  Item items[Size];

  void sort(int lanes) {
    sort_own<0, Size>();
#pragma unroll 1
    for (int merged = 1; merged < lanes; merged *= 2) {
      exchange<true>(*this, 2 * merged - 1, threadIdx.x & merged);
      sort_bitonic(merged);
    }
  }

  // Keeps the lesser half of two sorted runs. The other lies in the threads whose numbers differ
  // by the bit `apart`, or in the same threads if that is 0.
  void keep_least(const Run& other, int lanes, int apart) {
    exchange<true>(other, apart | (lanes - 1), false);
    sort_bitonic(lanes);
  }

  // Afterwards, any thread of the block may read `shared_item`.
  void share() const {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Size; ++i) shared_item(threadIdx.x, i) = items[i];
    __syncthreads();
  }

  // Returns item `index` of the run that begins in that thread.
  static Item& shared_item(u32 thread, u32 index) {
    return static_cast<Item*>(dynamic_shared_memory())[shared_index(thread, index)];
  }

  // The pitch is `kThreads + 1`, so that a thread's neighbouring items lie in different banks, as
  // the items of neighbouring threads do.
  static constexpr u32 shared_index(u32 thread, u32 index) {
    return index % Size * (kThreads + 1) + thread + index / Size;
  }

 private:
  void order(int lower, int upper) {
    const Item a = items[lower], b = items[upper];
    if constexpr (kIsSame<Item, float>) {
      items[lower] = fmin(a, b), items[upper] = fmax(a, b);
    } else if constexpr (sizeof(Item) == 4) {
      items[lower] = lesser(a, b), items[upper] = greater(a, b);
    } else {
      const bool swaps = b < a;
      items[lower] = swaps ? b : a, items[upper] = swaps ? a : b;
    }
  }

  template <int First, int Count>
  void sort_own() {
    if constexpr (Count > 1) {
      sort_own<First, Count / 2>();
      sort_own<First + Count / 2, Count / 2>();
      merge_own<First, Count, 1>();
    }
  }

  // Merges two sorted halves of `Count` items that lie `Step` apart.
  template <int First, int Count, int Step>
  void merge_own() {
    if constexpr (Count == 2) {
      order(First, First + Step);
    } else {
      merge_own<First, Count / 2, 2 * Step>();
      merge_own<First + Step, Count / 2, 2 * Step>();
#pragma unroll
      for (int i = 1; i + 1 < Count; i += 2) order(First + i * Step, First + (i + 1) * Step);
    }
  }

  void sort_bitonic(int lanes) {
#pragma unroll 1
    for (int apart = lanes / 2; apart > 0; apart /= 2) {
      exchange<false>(*this, apart, threadIdx.x & apart);
    }
#pragma unroll
    for (int apart = Size / 2; apart > 0; apart /= 2) {
#pragma unroll
      for (int i = 0; i < Size; ++i) {
        if (!(i & apart)) order(i, i + apart);
      }
    }
  }

  // Compares each item with one that the thread across the bits of `flipped` offers.
  template <bool Reversed>
  void exchange(const Run& offered, int flipped, bool keeps_greater) {
    Run theirs = offered;
    if (flipped >= kWarpSize) {
      offered.share();
#pragma unroll
      for (int i = 0; i < Size; ++i) theirs.items[i] = shared_item(threadIdx.x ^ flipped, i);
    } else if (flipped) {
      theirs = from_lane_across(offered, flipped);
    }
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      const Item other = theirs.items[Reversed ? Size - 1 - i : i];
      if ((other < items[i]) != keeps_greater) items[i] = other;
    }
  }
};

}  // namespace accel
