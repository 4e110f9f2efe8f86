// Sums, products and means. Integers are unsigned here, so that overflow wraps as in NumPy.
#pragma once

#include "operators/operator.cuh"

namespace accel {

// A batch is added up as `Partial`, which is quick, and joins a `Total` that does not drift.
template <class Partial, class Total>
struct Sum : Operator<Sum<Partial, Total>, Total> {
  static Total identity() { return {}; }
  static Total combine(Total a, Total b) { return a + b; }

  template <class Item, int Size>
  static Total absorb(Total total, const Item (&items)[Size]) {
    const Partial partial = sum_pairwise<Size>(
        [&](int i) { return items[i].present ? convert<Partial>(items[i].value) : Partial{}; });
    return total + convert<Total>(partial);
  }
};

template <class Number>
struct Product : Operator<Product<Number>, Number> {
  static Number identity() { return convert<Number>(1); }
  static Number combine(Number a, Number b) { return a * b; }
};

// `any` or `all`; these are also the sum and product, and the max and min, of bools.
template <bool Any>
struct Logical : Operator<Logical<Any>, u32> {
  static u32 identity() { return !Any; }
  static u32 combine(u32 a, u32 b) { return Any ? a | b : a & b; }
};

// The number of elements present.
struct Count : Operator<Count, i64> {
  static i64 identity() { return 0; }
  static i64 combine(i64 a, i64 b) { return a + b; }

  template <class Item, int Size>
  static i64 absorb(i64 count, const Item (&items)[Size]) {
    return count + count_present(items);
  }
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
  static auto finish(typename SumOp::State total, const Constants& constants) {
    return average<Numerator>(total, constants.length);
  }
};

template <class SumOp, class Numerator>
struct MeanOfPresent : Both<SumOp, Count> {
  static auto finish(typename MeanOfPresent::State state, const Constants&) {
    return average<Numerator>(state.first, double(state.second));
  }
};

}  // namespace accel
