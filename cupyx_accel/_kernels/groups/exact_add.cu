// Adds values into more groups than a warp's bins could hold, with atomics on integers.
//
// A block keeps a few limbs for each group of its window in shared memory, placed by a sample of
// its values. The few values that do not fit those limbs go straight to the sums in global memory.
// So the sample decides only the time, and never the result.

#include "groups/exact.cuh"
#include "groups/labels.cuh"

namespace accel {

template <class Formula, class Value, class Label, int Loads, bool SkipsNan, bool Counts>
class AddExactly {
 public:
  struct Parameters {
    i64 length;
    i64 value_stride;
    i64 label_stride;
    i64 groups;
    i64 window;            // the groups in a window
    SmallDivisor windows;  // The blocks of one share run together, and find its elements in L2.
    i64 share;             // the elements in a share, which has whole batches
    i64 count_bits;        // the bits that a share's sum needs beyond those of its terms
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [number, window] = p.windows.divide(blockIdx.x);
    const Index begin = number * Index(p.share), end = lesser<i64>(begin + p.share, p.length);
    const Index first_group = window * Index(p.window);
    const u32 groups = lesser(Index(p.window), Index(p.groups) - first_group);
    const Sums sums{output<u64>(arguments), Index(p.groups)};
    const auto limb = [&](u32 bin, int k) {
      return static_cast<u32*>(dynamic_shared_memory()) + k * groups + bin;
    };

    Batch next = load_batch(arguments, p, begin);
    for (u32 i = threadIdx.x; i < (kLimbs + Counts) * groups; i += kThreads) *limb(i, 0) = 0;
    const u32 span = 32 * kLimbs - 1 - Fixed::kMantissaBits - int(p.count_bits);
    const int top = lesser(sampled_top(arguments, p, begin, end) + kMargin, Fixed::kNotFinite - 1);
    const int base = greater(top - int(span), 0);

#pragma unroll 1
    for (Index first = begin; first < end; first += kBatch) {
      const Batch batch = next;
      if (first + kBatch < end) next = load_batch(arguments, p, first + kBatch);
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const auto bin = as_unsigned(batch.labels[i]) - first_group;
        const Real value = widen(batch.values[i]);
        const auto [mantissa, position] = Fixed::of(value);
        const bool is_term =
            bin < groups && first + own_place(i) < end && !(SkipsNan && is_nan(value));
        if (Counts && is_term) atomicAdd(limb(bin, kLimbs), 1u);
        bool is_wanted = is_term && mantissa != 0;
        if (is_wanted && u32(position - base) > span) {
          sums.add(first_group + bin, value);
          is_wanted = false;
        }
        auto term =
            Limbs<kLimbs>::shifted(is_wanted ? mantissa : 0, is_wanted ? position - base : 0);
        // A warp with one bin adds up its terms first, since atomics on one address would take 32
        // turns.
        if (__all_sync(kWholeWarp, (bin < groups) & (u32(bin) == from_lane(u32(bin), 0)))) {
          term = sum_in_warp(term);
          is_wanted = threadIdx.x % kWarpSize == 0;
        }
        if (is_wanted) term.add_to([&](int k, u32 part) { return atomicAdd(limb(bin, k), part); });
      }
    }

    __syncthreads();
    for (u32 bin = threadIdx.x; bin < groups; bin += kThreads) {
      Limbs<kLimbs> total;
#pragma unroll
      for (int k = 0; k < kLimbs; ++k) total.at[k] = *limb(bin, k);
#pragma unroll
      for (int k = 0; k < kLimbs; ++k) {
        sums.template add<2>(first_group + bin, total.signed_limb(k), base + 32 * k);
      }
      if (Counts && *limb(bin, kLimbs)) {
        atomicAdd(sums.count(first_group + bin), u64(*limb(bin, kLimbs)));
      }
    }
  }

 private:
  using Real = Widened<Value>;
  using Fixed = FixedPoint<Real>;
  using Sums = ExactSums<Real>;
  static constexpr int kLimbs = Fixed::kLimbs, kBatch = Loads * kThreads;
  static constexpr int kMargin = 2;  // bits above the greatest sample

  struct Batch {
    Value values[Loads];
    Label labels[Loads];
  };

  static Index own_place(int i) { return i * kThreads + threadIdx.x; }

  static Batch load_batch(const Arguments& arguments, const Parameters& p, Index first) {
    Batch batch;
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      const Index at = lesser(first + own_place(i), Index(p.length) - 1);
      batch.values[i] = load_element<Value, 0>(arguments, at * Index(p.value_stride));
      batch.labels[i] = load_element<Label, 1>(arguments, at * Index(p.label_stride));
    }
    return batch;
  }

  // Samples one value for each thread, and returns their greatest finite position. The call is a
  // barrier too.
  static int sampled_top(const Arguments& arguments, const Parameters& p, Index begin, Index end) {
    __shared__ int tops[kThreads / kWarpSize];
    const Index at = begin + i64(end - begin) * threadIdx.x / kThreads;
    int top =
        Fixed::of(widen(load_element<Value, 0>(arguments, at * Index(p.value_stride)))).position;
    if (top == Fixed::kNotFinite) top = 0;
    top = across_lanes<kWarpSize>(top, greater<int>);
    if (threadIdx.x % kWarpSize == 0) tops[threadIdx.x / kWarpSize] = top;
    __syncthreads();
    for (const int other : tops) top = greater(top, other);
    return top;
  }

  static Limbs<kLimbs> sum_in_warp(Limbs<kLimbs> own) {
#pragma unroll 1
    for (int apart = kWarpSize / 2; apart > 0; apart /= 2) {
      from_lane_across(own, apart).add_to([&](int k, u32 part) {
        return (own.at[k] += part) - part;
      });
    }
    return own;
  }
};

}  // namespace accel
