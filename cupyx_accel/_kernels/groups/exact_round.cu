// Turns each group's exact sum into a float, or into a mean, with a thread for each.

#include "groups/exact.cuh"

namespace accel {

template <class Formula, class Real, class Result, bool Averages>
struct RoundSums {
  struct Parameters {
    i64 groups;
    i64 stride;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using Sums = ExactSums<Real>;
    const Index group = Index(blockIdx.x) * kThreads + threadIdx.x;
    if (group >= Index(p.groups)) return;
    const Sums sums{static_cast<u64*>(arguments.arrays[0]), Index(p.groups)};

    // With digits from -2^31 up, a sum has one spelling, and its lower digits cannot cancel its
    // top.
    i64 carry = 0;
    double scaled = 0, leading = 0;
    int top = 0;
#pragma unroll 12
    for (int k = 0; k < Sums::Fixed::kDigits; ++k) {
      const i64 word = load<i64>(sums.word(group, k)) + carry;
      const i32 digit = word;
      carry = (word - digit) >> 32;
      scaled = scaled * 0x1p-32 + digit;
      if (digit != 0) leading = scaled, top = k;
    }
    if constexpr (Averages) leading /= double(load<u64>(sums.count(group)));
    double total = ldexp(leading, 32 * top + Sums::Fixed::kLeastExponent);
    const u64 specials = load<u64>(sums.specials(group));
    if (specials & Sums::kPositive) total = highest<double>();
    if (specials & Sums::kNegative)
      total = specials == Sums::kNan ? total - total : lowest<double>();
    store(output<Result>(arguments) + group * Index(p.stride), convert<Result>(total));
  }
};

}  // namespace accel
