// The first step of a pass of the radix sort: how often each digit occurs in each tile of labels.
// The last tile's padding counts as the greatest digit, which moves no label.

#include "groups/labels.cuh"

namespace accel {

template <class Formula, class Label, int Bits, int Items>
struct CountDigits {
  struct Parameters {
    Digits<Label, Bits> digits;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    constexpr int kDigits = 1 << Bits;
    const Index first = Index(blockIdx.x) * Items * kThreads + threadIdx.x;
    Index groups[Items];
    p.digits.template load_groups<kThreads>(arguments, first, groups);

    u32* counts = static_cast<u32*>(dynamic_shared_memory());
    for (int digit = threadIdx.x; digit < kDigits; digit += kThreads) counts[digit] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Items; ++i) atomicAdd(counts + p.digits.of(groups[i]), 1u);
    __syncthreads();
    Index* row = output<Index>(arguments) + i64(blockIdx.x) * kDigits;
    for (int digit = threadIdx.x; digit < kDigits; digit += kThreads) {
      store<Index>(row + digit, counts[digit]);
    }
  }
};

}  // namespace accel
