// Logarithms of sums of exponentials.
//
// Terms are scaled by the greatest exponent seen so far, the peak, so that nothing overflows and no
// early prefix underflows. The peak's own term is kept apart from the rest, so that log1p can see
// terms far too small to change a sum that included it.
#pragma once

#include "ops/extremes.cuh"

namespace accel {

// From here on the rest of a sum outweighs any rounding of its terms, or of 1 + rest.
constexpr float kLargeRest = 0.75f;

// Good to a few ulp of 1, which is enough beside a large rest.
inline float rough_exp(float x) { return quick_exp2(1.44269504f * x); }
inline float rough_log(float x) { return 0.69314718f * quick_log2(x); }
inline double rough_exp(double x) { return exp(x); }
inline double rough_log(double x) { return log(x); }

// For t >= 0. The library's log1pf alone would take a third of a float32 scan's instructions.
inline float log_one_plus(float t) {
  // Near 0 the hardware's logarithm has too few digits; there, use 2 atanh(t / (2 + t)).
  const float s = quick_reciprocal(fmaf(t, 0.5f, 1)) * t;
  const float z = s * s;
  const float series =
      fmaf(fmaf(fmaf(fmaf(1.f / 11264, z, 1.f / 2304), z, 1.f / 448), z, 1.f / 80), z, 1.f / 12);
  return t < kLargeRest ? fmaf(s * z, series, s) : rough_log(1 + t);
}

inline double log_one_plus(double t) { return log1p(t); }

// peak + log1p(rest). Once a NaN is in either field, nothing removes it.
template <class Real>
struct RealLogSumState {
  Real peak;
  Real rest;
};

// `Rough` exponentials are enough for a result in half precision.
template <class Real, bool Rough = false>
struct LogSum : Reducer<LogSum<Real, Rough>, RealLogSumState<Real>> {
  using State = RealLogSumState<Real>;
  using Term = Real;

  static constexpr bool kCombinesCheaply = false;
  static constexpr bool kHasSteadyForm = true;

  static State identity() { return {lowest<Real>(), 0}; }

  template <class Item>
  static State transform(const Item& item) {
    return {item.value, 0};
  }

  static State combine(State a, State b) {
    // Equal infinities differ by NaN, which fmin turns into the 0 that is meant.
    const Real scale = exp(fmin(-fabs(a.peak - b.peak), Real(0)));
    const bool rises = a.peak < b.peak;
    const Real high = rises ? b.rest : a.rest, low = rises ? a.rest : b.rest;
    return {Extreme<Real, Real, true>::combine(a.peak, b.peak), fma(low, scale, scale) + high};
  }

  // Finds the new peak first, so that the exponentials do not wait for each other.
  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    const auto value = [&](int i) { return items[i].present ? items[i].value : lowest<Real>(); };
    const auto higher = [](Real a, Real b) { return fmax(a, b); };
    const Real peak = higher(state.peak, fold_pairwise<0, Size>(value, higher));
    Real below = 0;
    float ties = 0;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      const Real term = Rough ? rough_exp(value(i) - peak) : exp(value(i) - peak);
      if (value(i) == peak) {
        ties += 1;
      } else {
        below += term;
      }
    }
    if (state.peak == peak) return {peak, state.rest + (below + ties)};
    return {peak, fma(1 + state.rest, exp(state.peak - peak), below + (ties - 1))};
  }

  static Real project(State state, const Constants&) {
    return state.peak + log_one_plus(state.rest);
  }

  static auto partial(State state, const Constants&) {
    return tuple(state.peak, Real(state.peak != lowest<Real>()), state.rest);
  }

  // Well into a scan, no element of a run exceeds the sum so far, and the peak can stay where it
  // is. False for a NaN, and for an infinity that differs from the peak by NaN.
  static bool stays_steady(State prefix, State run) {
    return prefix.rest >= kLargeRest && run.peak - prefix.peak <= rough_log(1 + prefix.rest);
  }

  template <class Item>
  static Term steady_term(State prefix, const Item& item) {
    return item.present ? rough_exp(item.value - prefix.peak) : 0;
  }

  static Real steady_project(State prefix, Term terms) {
    return prefix.peak + rough_log((1 + prefix.rest) + terms);
  }
};

// exp(peak) * (lead + rest), where `lead` holds the terms whose exponent is the peak.
template <class Number>
struct WeightedLogSumState {
  RealOf<Number> peak;
  Number lead;
  Number rest;
};

// For terms with a sign or a phase: from complex exponents, from weights, or from both.
template <class Number, bool Weighted>
struct WeightedLogSum : Reducer<WeightedLogSum<Number, Weighted>, WeightedLogSumState<Number>> {
  using Real = RealOf<Number>;
  using State = WeightedLogSumState<Number>;

  static constexpr bool kCombinesCheaply = false;

  static State identity() { return {lowest<Real>(), {}, {}}; }

  template <class Item>
  static State transform(const Item& item) {
    const Number value = get<0>(item.value), factor = get<1>(item.value);
    if (Weighted && factor == Number{}) return identity();
    Real exponent = real_part(value);
    // A weight that is not finite takes the lead, where no scale can underflow and hide it.
    if (Weighted && is_nan(factor - factor)) exponent += infinity<Real>();
    if (exponent == lowest<Real>() && !is_nan(value)) return identity();
    Number weight = convert<Number>(1);
    if constexpr (kIsComplex<Number>) sincos(value.im, &weight.im, &weight.re);
    if constexpr (Weighted) weight = weight * factor;
    return {exponent, weight, is_nan(exponent) ? not_a_number<Number>() : Number{}};
  }

  static State combine(State a, State b) {
    if (a.peak == b.peak) return {a.peak, a.lead + b.lead, a.rest + b.rest};
    const State high = a.peak < b.peak ? b : a;
    const State low = a.peak < b.peak ? a : b;
    return {high.peak, high.lead, high.rest + (low.lead + low.rest) * exp(low.peak - high.peak)};
  }

  // The logarithm of the sum's magnitude.
  static Real level(State state) {
    const Real lead_squared = dot(state.lead, state.lead);
    const Real rest_squared = dot(state.rest, state.rest);
    const bool squares_keep_digits = Real(1e-20) < lead_squared && lead_squared < highest<Real>();
    const bool rest_is_small = squares_keep_digits && 256 * rest_squared < lead_squared;
    const Real bulk = log(magnitude(rest_is_small ? state.lead : state.lead + state.rest));
    if (!rest_is_small) return state.peak + bulk;
    const Real growth = (2 * dot(state.lead, state.rest) + rest_squared) / lead_squared;
    return state.peak + bulk + log1p(growth) / 2;
  }

  static Number project(State state, const Constants&) {
    const Number sum = state.lead + state.rest;
    if constexpr (kIsComplex<Number>) {
      return {level(state), atan2(sum.im, sum.re)};
    } else {
      return sum < 0 ? not_a_number<Real>() : level(state);
    }
  }

  static auto partial(State state, const Constants&) {
    return tuple(state.peak, state.lead, state.rest);
  }
};

// `return_sign=True`.
template <class Number, bool Weighted>
struct SignedLogSum : WeightedLogSum<Number, Weighted> {
  static auto project(WeightedLogSumState<Number> state, const Constants&) {
    const Number sum = state.lead + state.rest;
    Number sign = sum;  // as it stands for 0 and NaN
    if constexpr (kIsComplex<Number>) {
      if (!(sum == Number{})) sign = sum / magnitude(sum);
    } else if (fabs(sum) > 0) {
      sign = sum < 0 ? -1 : 1;
    }
    const RealOf<Number> level = SignedLogSum::level(state);
    return tuple(level, is_nan(level) ? not_a_number<Number>() : sign);
  }
};

}  // namespace accel
