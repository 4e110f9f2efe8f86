// The Euclidean length of doubles, for whose squares there is no wider type.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

struct SquareSums {
  double small, medium, large;
};

// Blue's method: elements whose squares could leave the range are scaled by a power of two, and
// summed apart. NaN counts as medium.
struct ScaledSquares : Reducer<ScaledSquares, SquareSums> {
  static State identity() { return {}; }
  static State combine(State a, State b) {
    return {a.small + b.small, a.medium + b.medium, a.large + b.large};
  }

  template <class Item>
  static State transform(const Item& item) {
    return squared(item.value);
  }

  // Beside a larger class, the squares of the next still count, and those of the third do not.
  static double project(State sums, const Constants&) {
    if (sums.large > 0) return ::sqrt(sums.large + sums.medium * kDown * kDown) * kUp;
    if (sums.medium != 0) return ::sqrt(sums.medium + sums.small * kDown * kDown);
    return ::sqrt(sums.small) * kDown;
  }

  static auto partial(State sums, const Constants&) {
    return tuple(sums.small, sums.medium, sums.large);
  }

 private:
  static constexpr double kMinMedium = 0x1p-480, kMaxMedium = 0x1p480;
  static constexpr double kUp = 0x1p600, kDown = 0x1p-600;

  static State squared(double value) {
    const bool is_small = ::fabs(value) < kMinMedium;
    const bool is_large = ::fabs(value) > kMaxMedium;
    const double scaled = value * (is_small ? kUp : is_large ? kDown : 1);
    const double square = scaled * scaled;
    return {is_small ? square : 0, is_small || is_large ? 0 : square, is_large ? square : 0};
  }
  static State squared(Complex<double> z) { return combine(squared(z.re), squared(z.im)); }
};

}  // namespace accel
