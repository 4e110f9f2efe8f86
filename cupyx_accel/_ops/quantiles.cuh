// From a fraction to a place among sorted values, and from the values there to the quantile.
// quantiles.py takes the same steps.
#pragma once

#include "common/layout.cuh"
#include "common/numbers.cuh"

namespace accel {

// `weight` of the way from the value of this rank to the next; less than 1.
struct Place {
  Index rank;
  double weight;

  bool needs_next() const { return weight > 0; }
};

enum class Rounding : i64 { kNone, kDown, kUp, kMidpoint, kNearest, kAverageTies, kOddTies };

struct QuantileMethod {
  double shrink, alpha, slope, offset;
  Rounding rounding;
  i64 is_single;  // NumPy computes the index of a float32 fraction in float32

  // Each step is rounded as in NumPy, since the last bit can decide between two elements.
  Place place(double fraction, Index count) const {
    const double index = is_single ? index_of<float>(fraction, count) : index_of(fraction, count);
    if (index < 0) return {0, 0};
    if (index >= double(count - 1)) return {count - 1, 0};
    const Index rank = Index(index);
    const double weight = rounded(index - double(rank), rank % 2);
    return weight == 1 ? Place{rank + 1, 0} : Place{rank, weight};
  }

 private:
  template <class Real>
  Real index_of(Real fraction, Index count) const {
    const Real shifted = Real(alpha) + rounded_product(fraction, Real(slope));
    return rounded_product(Real(double(count) - shrink), fraction) + shifted - Real(offset);
  }

  double rounded(double weight, bool is_odd) const {
    if (rounding == Rounding::kNone) return weight;
    if (rounding == Rounding::kDown) return 0;
    if (rounding == Rounding::kUp) return weight > 0;
    if (rounding == Rounding::kMidpoint) return weight > 0 ? 0.5 : 0;
    if (rounding == Rounding::kNearest) return weight > 0.5 || (weight == 0.5 && is_odd);
    if (rounding == Rounding::kAverageTies) return weight > 0 ? 1 : 0.5;
    return weight > 0 || !is_odd;
  }
};

// Each half starts from its nearer end, and stops at the middle, so that it never falls.
inline double interpolate(double low, double high, double weight) {
  const double gap = high - low, sum = low + high, infinite = infinity<double>();
  if (low == high) return low;
  if (gap == infinite) return rounded_product(low, 1 - weight) + rounded_product(high, weight);
  const double middle = fabs(sum) == infinite ? low / 2 + high / 2 : sum / 2;
  if (weight < 0.5) return lesser(low + rounded_product(gap, weight), middle);
  return weight == 0.5 ? middle : greater(high - rounded_product(gap, 1 - weight), middle);
}

}  // namespace accel
