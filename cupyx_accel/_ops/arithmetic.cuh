// Sums, products and means. Integers are unsigned here, so that overflow wraps as in NumPy.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

// Only -0.0 leaves every sum as it is, since adding 0.0 turns -0.0 into 0.0.
template <class Number, bool Negative>
Number signed_zero() {
  return Negative ? -Number{} : Number{};
}

// A batch is added up as `Partial`, which is quick, and joins a `Total` that does not drift.
template <class Partial, class Total, bool NegativeZero = false>
struct Sum : Reducer<Sum<Partial, Total, NegativeZero>, Total> {
  static constexpr bool kCombinesCheaply = kIsFloat<RealOf<Total>>;

  static Total identity() { return signed_zero<Total, NegativeZero>(); }
  static Total combine(Total a, Total b) { return a + b; }
  static Total repeat(Total total, i64 times) { return total * RealOf<Total>(times); }

  template <class Item, int Size>
  static Total reduce(Total total, const Item (&items)[Size]) {
    const Partial zero = signed_zero<Partial, NegativeZero>();
    const Partial partial = sum_pairwise<Size>(
        [&](int i) { return items[i].present ? convert<Partial>(items[i].value) : zero; });
    return total + convert<Total>(partial);
  }
};

// For scans. A batch is added in turn, so a run's total has the bits of its last running sum.
template <class Real, bool NegativeZero>
struct RunningSum : Reducer<RunningSum<Real, NegativeZero>, Real> {
  static constexpr bool kIsMonotone = true;

  static Real identity() { return signed_zero<Real, NegativeZero>(); }
  static Real combine(Real a, Real b) { return rounded_sum(a, b); }

  template <class Item, int Size>
  static Real reduce(Real total, const Item (&items)[Size]) {
    Real batch = identity();
#pragma unroll
    for (int i = 0; i < Size; ++i) batch = RunningSum::append(batch, items[i]);
    return total + batch;
  }
};

template <class Integer>
struct Prod : Reducer<Prod<Integer>, Integer> {
  static constexpr bool kCombinesCheaply = false;

  static Integer identity() { return 1; }
  static Integer combine(Integer a, Integer b) { return a * b; }
};

// mantissa * 2^(600 * steps). Unless its product `kScalesLate`, a finite mantissa other than 0 lies
// within 2^-500 and 2^500.
// Without padding, a scan's multiprocessor holds one more block.
#pragma pack(push, 4)
template <class Wide>
struct Scaled {
  Wide mantissa;
  int steps;
};
#pragma pack(pop)

// A product of floating `Number`s, none of whose parts can overflow or underflow. `Wide` has double
// precision: in float32, the roundings of factors near 1 all lean one way.
template <class Number, class Wide>
struct ScaledProd : Reducer<ScaledProd<Number, Wide>, Scaled<Wide>> {
  using State = Scaled<Wide>;

  static constexpr bool kCombinesCheaply = false;
  static constexpr int kStep = 600;

  static State identity() { return {convert<Wide>(1), 0}; }
  static State combine(State a, State b) {
    return product(a.mantissa, b.mantissa, clamp(a.steps + b.steps, kMaxSteps));
  }

  template <class Item>
  static State transform(const Item& item) {
    const Wide value = convert<Wide>(item.value);
    return kIsNarrow || kScalesLate ? State{value, 0} : rescaled(value, 0);
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
#pragma unroll
    for (int first = 0; first < Size; first += kGroup) {
      State group = ScaledProd::transform_if_present(items[first]);
#pragma unroll
      for (int i = first + 1; i < lesser(first + kGroup, Size); ++i) {
        if (items[i].present) group.mantissa = group.mantissa * convert<Wide>(items[i].value);
      }
      state = times(state, group);
    }
    return {state.mantissa, clamp(state.steps, kMaxSteps)};
  }

  template <class Item>
  static State append(State state, const Item& item, int to_follow) {
    const State factor = ScaledProd::transform_if_present(item);
    // A scan starts with its first element as it is. Times 1 + 0i, an infinity would make a NaN.
    if constexpr (kIsComplex<Wide>) {
      if (state.mantissa == convert<Wide>(1)) return {factor.mantissa, state.steps};
    }
    if (to_follow % kGroup == 0) return times(state, factor);
    return {state.mantissa * factor.mantissa, state.steps};
  }

  static Wide project(State state, const Constants&) {
    if constexpr (kScalesLate) {
      // Four steps take any double out of range.
      const double root = power_of_two(kStep / 3 * clamp(state.steps, 4));
      return state.mantissa * root * root * root;
    }
    // Three steps take any mantissa out of range.
    const double root = power_of_two(kStep / 2 * clamp(state.steps, 3));
    return state.mantissa * root * root;
  }

  static auto partial(State state, const Constants&) {
    return tuple(Wide(state.mantissa), i64(kStep) * state.steps);
  }

 private:
  static constexpr bool kIsNarrow = sizeof(Number) < sizeof(Wide);
  // The parts of a complex number share their exponent, so scaling down can lose the lesser one.
  // Such factors are scaled only where their product would leave the range.
  static constexpr bool kScalesLate = kIsComplex<Wide> && !kIsNarrow;
  // So many float32 factors stay within a mantissa's range.
  static constexpr int kGroup = kIsNarrow ? 3 : 1;
  // Twice this fits an int. It takes half a billion factors of 1e308 to get there.
  static constexpr int kMaxSteps = (1 << 30) - 2;

  static int clamp(int steps, int most) { return greater(lesser(steps, most), -most); }

  static int exponent(double value) { return binary_exponent(value); }
  static int exponent(Complex<double> z) { return greater(exponent(z.re), exponent(z.im)); }

  static State times(State a, State b) {
    return product(a.mantissa, b.mantissa, a.steps + b.steps);
  }

  static State product(Wide a, Wide b, int steps) {
    const Wide plain = a * b;
    if constexpr (kScalesLate) {
      const int size = exponent(plain);
      if (-500 <= size && size < 1024) return {plain, steps};
      const State first = rescaled(a, steps), second = rescaled(b, first.steps);
      return {first.mantissa * second.mantissa, second.steps};
    } else {
      return rescaled(plain, steps);
    }
  }

  static State rescaled(Wide value, int steps) {
    const int size = exponent(value);
    if (-500 <= size && size < 500) return {value, steps};
    const int direction = size > 0 ? 1 : -1;
    return {value * power_of_two(-kStep * direction), steps + direction};
  }
};

// `any` or `all`; these are also the sum and product, and the max and min, of bools.
template <bool Any>
struct Logical : Reducer<Logical<Any>, u32> {
  static constexpr bool kCombinesCheaply = false;

  static u32 identity() { return !Any; }
  static u32 combine(u32 a, u32 b) { return Any ? a | b : a & b; }
  static u32 repeat(u32 state, i64) { return state; }
};

// The total is first cast to `Numerator`: with an integer `dtype`, NumPy lets it wrap.
template <class Numerator, class Total, class Count>
auto average(Total total, Count count) {
  const auto numerator = widen(convert<Numerator>(total));
  if constexpr (kIsFloat<RealOf<Numerator>>) {
    return numerator / RealOf<Numerator>(count);
  } else {
    return double(numerator) / double(count);
  }
}

template <class SumOp, class Numerator>
struct MeanOfAll : SumOp {
  static auto project(typename SumOp::State total, const Constants& constants) {
    return average<Numerator>(total, constants.length);
  }

  static auto partial(typename SumOp::State total, const Constants& constants) {
    return tuple(total, constants.length);
  }
};

template <class SumOp, class Numerator>
struct MeanOfPresent {
  struct State {
    typename SumOp::State total;
    i64 count;
  };

  static State identity() { return {SumOp::identity(), 0}; }
  static State combine(State a, State b) {
    return {SumOp::combine(a.total, b.total), a.count + b.count};
  }
  static State repeat(State state, i64 times) {
    return {SumOp::repeat(state.total, times), state.count * times};
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    return {SumOp::reduce(state.total, items), state.count + count_present(items)};
  }

  static auto project(State state, const Constants&) {
    return average<Numerator>(state.total, state.count);
  }

  static auto partial(State state, const Constants&) { return tuple(state.total, state.count); }
};

}  // namespace accel
