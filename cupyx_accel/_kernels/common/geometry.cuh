// The extents and strides of a small array, for kernels that are compiled once for all its layouts.
#pragma once

#include "common/layout.cuh"
#include "common/tuple.cuh"

namespace accel {

constexpr int kSmallRank = 4;

// Sets of axes are bit masks. Strides are in bytes, and the output's are by the input's axes.
struct Geometry {
  i64 extents[kSmallRank];
  i64 input_strides[kSmallRank];
  i64 output_strides[kSmallRank];

  int count(int axes) const {
    int product = 1;
#pragma unroll
    for (int axis = 0; axis < kSmallRank; ++axis) {
      if (axes >> axis & 1) product *= int(extents[axis]);
    }
    return product;
  }

  // Returns the least distance between elements of the input along the axes.
  i64 spacing(int axes) const {
    i64 least = ~0ull >> 1;
#pragma unroll
    for (int axis = 0; axis < kSmallRank; ++axis) {
      const i64 stride = greater(input_strides[axis], -input_strides[axis]);
      if (axes >> axis & 1 && extents[axis] > 1 && stride > 0) least = lesser(least, stride);
    }
    return least;
  }

  // Returns the place of element `flat` of the axes, counted in C order, in the input and in every
  // output.
  template <class Formula>
  Offsets locate(int axes, u32 flat) const {
    Offsets at{};
    at.of[kPosition] = flat;
    i64 input = 0, output = 0;
#pragma unroll
    for (int axis = kSmallRank - 1; axis >= 0; --axis) {
      if (!(axes >> axis & 1)) continue;
      // The slowest axis takes what is left, which spares a division.
      const u32 slower = axes & ((1 << axis) - 1) ? flat / u32(extents[axis]) : 0;
      const u32 index = flat - slower * u32(extents[axis]);
      input += index * input_strides[axis];
      output += index * output_strides[axis];
      flat = slower;
    }
    at.of[0] = input >> kLog2Size<TypeAt<0, typename Formula::Inputs>>;
#pragma unroll
    for (int k = kInputs; k < kPosition; ++k) {
      at.of[k] = output >> kLog2Size<TypeAt<0, typename Formula::Outputs>>;
    }
    return at;
  }

 private:
  static constexpr int log2(int n) { return n > 1 ? 1 + log2(n / 2) : 0; }

  template <class T>
  static constexpr int kLog2Size = log2(sizeof(T));
};

}  // namespace accel
