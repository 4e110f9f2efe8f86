// From a flat index to a place in each operand.
//
// Every field of a kernel's parameters is 8 bytes wide, so that the planner writes them without
// thought of padding. Kernels compute in `Index`, which has 32 bits wherever that is enough.
#pragma once

#include "bits.cuh"

namespace accel {

using Index = ACCEL_INDEX;

// The first argument of every kernel.
struct Memory {
  const void* input;
  void* output;
  void* second_output;
  const void* mask;
  const void* companion;
  void* scratch;
  void* zeroed;
};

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
// For numbers of threads and blocks, which fit 32 bits however large the array is.
using SmallDivisor = DivisorOf<int>;

// A place in every operand at once, in elements. The compiler drops the fields that go unused.
struct Offsets {
  Index input, output, mask, companion, position;

  friend Offsets operator+(Offsets a, Offsets b) {
    return {a.input + b.input, a.output + b.output, a.mask + b.mask, a.companion + b.companion,
            a.position + b.position};
  }
};

struct Step {
  i64 input, output, mask, companion, position;

  Offsets times(Index n) const {
    return {Index(input) * n, Index(output) * n, Index(mask) * n, Index(companion) * n,
            Index(position) * n};
  }
};

// Nested axes, slowest first.
template <int Rank>
struct Axes {
  struct {
    Divisor extent;
    Step step;
  } axis[Rank];

  Offsets locate(Index flat) const {
    Offsets at{};
#pragma unroll
    for (int i = Rank - 1; i > 0; --i) {
      const auto [slower, index] = axis[i].extent.divide(flat);
      at = at + axis[i].step.times(index);
      flat = slower;
    }
    return at + axis[0].step.times(flat);
  }
};

}  // namespace accel
