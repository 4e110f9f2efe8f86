// Sums of floats as integers, which are exact and so do not depend on the order of their terms.
#pragma once

#include "groups/segments.cuh"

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

  i64 mantissa;
  int position;

  static FixedPoint of(Real value) {
    const u64 bits = reinterpret<u64>(value), hidden = 1ull << (kMantissaBits - 1);
    const int exponent = bits >> (kMantissaBits - 1) & (kNotFinite + 1);
    const i64 magnitude = (bits & (hidden - 1)) | (exponent ? hidden : 0);
    return {bits >> (8 * sizeof(Real) - 1) ? -magnitude : magnitude, greater(exponent, 1) - 1};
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

  i64 signed_limb(int k) const { return k + 1 < Size ? i64(at[k]) : i64(i32(at[k])); }
};

// The sum of every group, in global memory that starts as zeros. A digit of 32 bits has a word of
// 64 bits, so that it can take 2^31 terms before any carry. The last two words note infinities and
// NaN, and count the terms.
template <class Real>
struct ExactSums {
  using Fixed = FixedPoint<Real>;
  static constexpr u64 kPositive = 1, kNegative = 2, kNan = kPositive | kNegative;

  u64* words;
  Index groups;

  u64* word(Index group, int digit) const { return words + i64(digit) * groups + group; }
  u64* specials(Index group) const { return word(group, Fixed::kDigits); }
  u64* count(Index group) const { return word(group, Fixed::kDigits + 1); }

  template <int Size>
  void add(Index group, i64 mantissa, int position) const {
    const auto limbs = Limbs<Size>::shifted(mantissa, position % 32);
#pragma unroll
    for (int k = 0; k < Size; ++k) {
      if (limbs.at[k]) atomicAdd(word(group, position / 32 + k), u64(limbs.signed_limb(k)));
    }
  }

  void add(Index group, Real value) const {
    const auto [mantissa, position] = Fixed::of(value);
    if (position < Fixed::kNotFinite) return add<Fixed::kLimbs>(group, mantissa, position);
    atomicOr(specials(group), is_nan(value) ? kNan : value > 0 ? kPositive : kNegative);
  }
};

}  // namespace accel
