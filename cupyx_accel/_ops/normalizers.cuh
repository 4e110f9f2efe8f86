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

// The variance, the mean as a pivot and an offset from it, and what the elements were scaled by.
template <class VarianceOp>
struct Moments : VarianceOp {
  static auto project(typename VarianceOp::State state, const Constants& constants) {
    const auto fields = VarianceOp::partial(state, constants);
    return tuple(VarianceOp::project(state, constants), get<2>(fields), get<3>(fields), 1);
  }

  static auto partial(typename VarianceOp::State state, const Constants& constants) {
    const auto fields = VarianceOp::partial(state, constants);
    return tuple(get<0>(fields), get<1>(fields), get<2>(fields), get<3>(fields), 1);
  }
};

inline u32 bits_of(float value) { return reinterpret<u32>(value); }
inline u64 bits_of(double value) { return reinterpret<u64>(value); }

// The same of elements whose squares could leave the range. They are multiplied by the power of two
// that takes the largest so far to near 1, which rounds nothing that matters beside it.
template <class VarianceOp>
struct ScaledMoments {
  using Real = typename VarianceOp::Real;
  using Scaled = typename VarianceOp::State;

  struct State {
    Scaled scaled;
    Real scale;
  };

  static State identity() { return {VarianceOp::identity(), scale_for(0)}; }

  static State combine(State a, State b) {
    const Real scale = lesser(a.scale, b.scale);
    return {VarianceOp::combine(rescaled(a, scale), rescaled(b, scale)), scale};
  }

  static State repeat(State state, i64 times) {
    return {VarianceOp::repeat(state.scaled, times), state.scale};
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    const auto size = [&](int i) { return items[i].present ? largest_part(items[i].value) : 0; };
    const Real largest = fold_pairwise<0, Size>(size, [](Real a, Real b) { return fmax(a, b); });
    const Real scale = lesser(state.scale, scale_for(largest));
    Item scaled[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      scaled[i] = {items[i].value * scale, items[i].position, items[i].present};
    }
    return {VarianceOp::reduce(rescaled(state, scale), scaled), scale};
  }

  static auto project(State state, const Constants& constants) {
    const Scaled& scaled = state.scaled;
    return tuple(VarianceOp::project(scaled, constants), scaled.pivot, scaled.offset, state.scale);
  }

  static auto partial(State state, const Constants&) {
    const Scaled& scaled = state.scaled;
    return tuple(scaled.count, scaled.squares, scaled.pivot, scaled.offset, state.scale);
  }

 private:
  using Bits = decltype(bits_of(Real{}));

  // The bits of 2^n are those of 1 plus n units, so those of 2^-n follow by a subtraction.
  static constexpr Bits kUnit = Bits(1) << (sizeof(Real) == 4 ? 23 : 52);
  static constexpr Bits kOne = (sizeof(Real) == 4 ? 127 : 1023) * kUnit;

  static Real inverse(Real power) { return reinterpret<Real>(2 * kOne - bits_of(power)); }

  // Both the scale and its inverse are normal numbers.
  static Real scale_for(Real size) {
    const Bits power = bits_of(size) & -kUnit;
    return inverse(reinterpret<Real>(lesser(greater(power, kUnit), 2 * kOne - kUnit)));
  }

  static Real largest_part(Real value) { return fabs(value); }
  static Real largest_part(Complex<Real> value) { return fmax(fabs(value.re), fabs(value.im)); }

  static Scaled rescaled(State state, Real scale) {
    const Real ratio = scale * inverse(state.scale);
    const Scaled& old = state.scaled;
    return {old.pivot * ratio, old.offset * ratio, old.count, old.squares * ratio * ratio};
  }
};

}  // namespace accel
