// Sums, products and means. Integers are unsigned here, so that overflow wraps as in NumPy.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

// A batch is added up as `Partial`, which is quick, and joins a `Total` that does not drift.
template <class Partial, class Total>
struct Sum : Reducer<Sum<Partial, Total>, Total> {
  static Total identity() { return {}; }
  static Total combine(Total a, Total b) { return a + b; }

  template <class Item, int Size>
  static Total reduce(Total total, const Item (&items)[Size]) {
    const Partial partial = sum_pairwise<Size>(
        [&](int i) { return items[i].present ? convert<Partial>(items[i].value) : Partial{}; });
    return total + convert<Total>(partial);
  }
};

template <class Number>
struct Prod : Reducer<Prod<Number>, Number> {
  static Number identity() { return convert<Number>(1); }
  static Number combine(Number a, Number b) { return a * b; }
};

// `any` or `all`; these are also the sum and product, and the max and min, of bools.
template <bool Any>
struct Logical : Reducer<Logical<Any>, u32> {
  static u32 identity() { return !Any; }
  static u32 combine(u32 a, u32 b) { return Any ? a | b : a & b; }
};

// The total is first cast to `Numerator`: with an integer `dtype`, NumPy lets it wrap.
template <class Numerator, class Total>
auto average(Total total, double count) {
  const auto numerator = widen(convert<Numerator>(total));
  if constexpr (kIsComplex<Numerator>) {
    return convert<Complex<double>>(numerator) / count;
  } else {
    return double(numerator) / count;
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

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    return {SumOp::reduce(state.total, items), state.count + count_present(items)};
  }

  static auto project(State state, const Constants&) {
    return average<Numerator>(state.total, double(state.count));
  }

  static auto partial(State state, const Constants&) { return tuple(state.total, state.count); }
};

}  // namespace accel
