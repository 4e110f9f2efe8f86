// Floats as long integers, whose sums are exact.
#pragma once

#include "common/numbers.cuh"

namespace accel {

// A finite `Real` is `mantissa * 2^(position + kLeastExponent)`, with a position of 0 or more.
template <class Real>
struct FixedPoint {
  static constexpr bool kIsDouble = sizeof(Real) == 8;
  static constexpr int kMantissaBits = kIsDouble ? 53 : 24;
  static constexpr int kLeastExponent = kIsDouble ? -1074 : -149;
  static constexpr int kNotFinite = kIsDouble ? 2046 : 254;  // the position of infinities and NaN
  // This many 32-bit limbs hold a mantissa after a shift of up to 31 bits.
  static constexpr int kLimbs = kIsDouble ? 3 : 2;
  // This many digits of 32 bits hold any sum.
  static constexpr int kDigits = kNotFinite / 32 + kLimbs + 2;

  using Mantissa = typename Choose<kIsDouble, i64, i32>::Type;

  Mantissa mantissa;
  int position;

  // A zero or a subnormal gets the position -1, and a mantissa that means nothing.
  static FixedPoint of_normal(Real value) {
    constexpr Mantissa kHidden = Mantissa(1) << (kMantissaBits - 1);
    const Mantissa bits = reinterpret<Mantissa>(value), sign = bits >> (8 * sizeof(Real) - 1);
    const Mantissa magnitude = (bits & (kHidden - 1)) | kHidden;
    return {(magnitude ^ sign) - sign, int(bits >> (kMantissaBits - 1) & (kNotFinite + 1)) - 1};
  }

  static FixedPoint of(Real value) {
    const auto [mantissa, position] = of_normal(value);
    if (position >= 0) return {mantissa, position};
    return {mantissa % (Mantissa(1) << (kMantissaBits - 1)), 0};
  }
};

// An integer in two's complement, with its lowest limb first.
template <int Size>
struct Limbs {
  u32 at[Size];

  static Limbs shifted(i64 value, int shift) {
    const u64 low = u64(value) << shift;
    if constexpr (Size == 2) {
      return {{u32(low), u32(low >> 32)}};
    } else {
      return {{u32(low), u32(low >> 32), u32(value >> 1 >> (63 - shift))}};
    }
  }

  // `add(k, term)` adds to limb k of another such integer, and gives what that limb held before.
  template <class Add>
  void add_to(Add add) const {
    u32 carry = 0;
#pragma unroll
    for (int k = 0; k < Size; ++k) {
      const u32 term = at[k] + carry;
      carry = (add(k, term) + term < term) | (term < carry);
    }
  }

  friend Limbs operator+(Limbs a, Limbs b) {
    b.add_to([&](int k, u32 part) { return (a.at[k] += part) - part; });
    return a;
  }

  i64 signed_limb(int k) const { return k + 1 < Size ? i64(at[k]) : i64(i32(at[k])); }
};

}  // namespace accel
