// What a slice is scaled by, in parts that keep the digits which one rounded number would lose.
#pragma once

#include "ops/log_sum.cuh"
#include "ops/variance.cuh"

namespace accel {

// The peak, and the sum of exp(x - peak) less the 1 of the peak itself. That is NaN if the peak is
// infinite, as it is in SciPy's softmax.
template <class Real, bool Rough>
struct ShiftedSum : LogSum<Real, Rough> {
  static auto project(RealLogSumState<Real> state, const Constants&) {
    return tuple(state.peak, state.rest + (state.peak - state.peak));
  }
};

// The variance, and the mean as a pivot and an offset from it.
template <class VarianceOp>
struct Moments : VarianceOp {
  static auto project(typename VarianceOp::State state, const Constants& constants) {
    const auto fields = VarianceOp::partial(state, constants);
    return tuple(VarianceOp::project(state, constants), get<2>(fields), get<3>(fields));
  }
};

}  // namespace accel
