// Turns a flat index into a place in each operand.
//
// Every field of a kernel's parameters is 8 bytes wide, so that the planner writes them without
// thought of padding. Kernels compute in `Index`, which has 32 bits wherever that is enough.
#pragma once

#include "common/bits.cuh"

namespace accel {

using Index = ACCEL_INDEX;

// A kernel's operands are its inputs, its outputs, and the position that an arg reduction reports.
constexpr int kInputs = ACCEL_INPUTS;
constexpr int kOutputs = ACCEL_OUTPUTS;
constexpr int kPosition = kInputs + kOutputs;
constexpr int kOperands = kPosition + 1;

template <class Int>
struct Quotient {
  Int whole, remainder;
};

// Division of a non-negative `Int` by a multiplication and a shift.
template <class Int>
struct DivisorOf {
  i64 value;
  u64 multiplier;
  i64 shift;

  Quotient<Int> divide(Int n) const {
    Int whole;
    if constexpr (sizeof(Int) == 4) {
      whole = (__umulhi(n, u32(multiplier)) + u32(n)) >> int(shift);
    } else {
      whole = (__umul64hi(n, multiplier) + u64(n)) >> int(shift);
    }
    return {whole, n - whole * Int(value)};
  }
};

using Divisor = DivisorOf<Index>;
// This divides numbers of threads and blocks, which fit 32 bits however large the array is.
using SmallDivisor = DivisorOf<int>;

constexpr SmallDivisor divisor_of(int value) {
  int shift = 0;
  while (1 << shift < value) ++shift;
  return {value, (u64((1 << shift) - value) << 32) / value + 1, shift};
}

// A place in every operand at once, in elements. The compiler drops those that go unused.
struct Offsets {
  Index of[kOperands];

  Index operator[](int operand) const { return of[operand]; }

  friend Offsets operator+(Offsets a, const Offsets& b) {
#pragma unroll
    for (int k = 0; k < kOperands; ++k) a.of[k] += b.of[k];
    return a;
  }
};

struct Strides {
  i64 of[kOperands];

  Offsets times(Index n) const {
    Offsets at;
#pragma unroll
    for (int k = 0; k < kOperands; ++k) at.of[k] = Index(of[k]) * n;
    return at;
  }
};

// Nested axes, slowest first.
template <int Rank>
struct Axes {
  struct {
    Divisor extent;
    Strides strides;
  } axis[Rank];

  const Strides& fastest() const { return axis[Rank - 1].strides; }

  // Returns whether `count` places, from `first` on, differ only in the fastest axis.
  bool is_even(Index first, int count) const {
    const Divisor& extent = axis[Rank - 1].extent;
    return Rank == 1 || extent.divide(first).remainder + count <= Index(extent.value);
  }

  Offsets locate(Index flat) const {
    Offsets at{};
#pragma unroll
    for (int i = Rank - 1; i > 0; --i) {
      const auto [slower, index] = axis[i].extent.divide(flat);
      at = at + axis[i].strides.times(index);
      flat = slower;
    }
    return at + axis[0].strides.times(flat);
  }
};

}  // namespace accel
