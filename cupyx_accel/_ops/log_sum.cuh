// Logarithms of sums of exponentials.
//
// Terms are scaled by the greatest exponent seen so far, the peak, so that nothing overflows and no
// early prefix underflows. The peak's own term is kept apart from the rest, so that log1p can see
// terms far too small to change a sum that included it.
#pragma once

#include "ops/exp_log.cuh"
#include "ops/extremes.cuh"

namespace accel {

// peak + log1p(rest). Once a NaN is in either field, nothing removes it.
template <class Real>
struct RealLogSumState {
  Real peak;
  Real rest;
};

// `Rough` functions are enough for a result in half precision.
template <class Real, bool Rough = false>
struct LogSum : Reducer<LogSum<Real, Rough>, RealLogSumState<Real>> {
  using State = RealLogSumState<Real>;
  using Term = Real;

  static constexpr bool kCombinesCheaply = false;
  static constexpr bool kHasSteadyForm = true;
  static constexpr bool kIsLevelled = true;

  static State identity() { return {lowest<Real>(), 0}; }

  template <class Item>
  static State transform(const Item& item) {
    return {item.value, 0};
  }

  static State combine(State a, State b) {
    const Real scale = scale_between(a.peak, b.peak);
    const bool rises = a.peak < b.peak;
    const Real high = rises ? b.rest : a.rest, low = rises ? a.rest : b.rest;
    return {higher_or_nan(a.peak, b.peak), fma(low, scale, scale) + high};
  }

  template <class Item>
  static State append(State state, const Item& item, int) {
    const Real value = item.present ? item.value : lowest<Real>();
    const Real scale = scale_between(state.peak, value);
    return {higher_or_nan(state.peak, value),
            fma(state.rest, state.peak < value ? scale : Real(1), scale)};
  }

  static State repeat(State state, i64 times) {
    return {state.peak, fma(state.rest, Real(times), Real(times - 1))};
  }

  // Finds the new peak first, so that the exponentials do not wait for each other.
  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    const auto value = [&](int i) { return items[i].present ? items[i].value : lowest<Real>(); };
    const auto higher = [](Real a, Real b) { return kIsDouble ? greater(a, b) : fmax(a, b); };
    const Real peak = higher(state.peak, fold_pairwise<0, Size>(value, higher));
    Real below = 0;
    float ties = 0;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      const Real term = exponential(value(i) - peak);
      if (value(i) == peak) {
        ties += 1;
      } else {
        below += term;
      }
    }
    if (state.peak == peak) return {peak, state.rest + (below + ties)};
    return {peak, fma(1 + state.rest, exponential(state.peak - peak), below + (ties - 1))};
  }

  static Real project(State state, const Constants&) {
    return state.peak + (kIsRough ? rough_log_one_plus(state.rest) : log_one_plus(state.rest));
  }

  static auto partial(State state, const Constants&) {
    return tuple(state.peak, Real(state.peak != lowest<Real>()), state.rest);
  }

  // A scan's answer is NaN wherever the one before it is, so only its own NaN need be kept.
  static Real no_lower_than(Real level, Real answer) {
    return kIsDouble ? greater(answer, level) : higher_or_nan(level, answer);
  }

  // Well into a scan, no element of a run exceeds the sum so far, and the peak can stay where it
  // is. False for a NaN, and for an infinity that differs from the peak by NaN.
  static bool stays_steady(State prefix, State run) {
    return prefix.rest >= kLargeRest && run.peak - prefix.peak <= quick_log(1 + prefix.rest);
  }

  template <class Item>
  static Term steady_term(State prefix, const Item& item) {
    return item.present ? quick_exp(item.value - prefix.peak) : 0;
  }

  static Real steady_project(State prefix, Term terms) {
    return prefix.peak + quick_log((1 + prefix.rest) + terms);
  }

 private:
  static constexpr bool kIsDouble = kIsSame<Real, double>;
  static constexpr bool kIsRough = Rough && !kIsDouble;

  static Real exponential(Real x) { return kIsRough ? rough_exp(x) : bounded_exp(x); }
  static Real higher_or_nan(Real a, Real b) { return Extreme<Real, Real, true>::combine(a, b); }

  // Equal infinities differ by NaN, where 0 is meant.
  static Real scale_between(Real a, Real b) {
    return exponential(kIsDouble ? (a == b ? 0 : -fabs(a - b)) : fmin(-fabs(a - b), Real(0)));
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
    // Infinite terms of opposite signs have no sum, whatever their weights.
    if constexpr (!kIsComplex<Number>) {
      if (exponent == infinity<Real>()) weight = weight * exponent;
    }
    return {exponent, weight, is_nan(exponent) ? not_a_number<Number>() : Number{}};
  }

  static State combine(State a, State b) {
    if (a.peak == b.peak) return {a.peak, a.lead + b.lead, a.rest + b.rest};
    const State high = a.peak < b.peak ? b : a;
    const State low = a.peak < b.peak ? a : b;
    return {high.peak, high.lead,
            high.rest + (low.lead + low.rest) * bounded_exp(low.peak - high.peak)};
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
