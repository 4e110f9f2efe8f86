// Variances in one pass. Three reducers find the sum of squared deviations, for `Variance` to
// scale.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

template <class Real>
struct Scatter {
  Real count;
  Real squares;
};

// Good to 2 ulp for counts, which are whole numbers from 1 up.
template <class Real>
Real ratio_of_counts(Real a, Real b) {
  return a * quick_reciprocal(b);
}

// Each batch takes two passes in registers, and merges by the formula of Chan, Golub and LeVeque.
// The mean is kept as an offset from one of the elements, so a large common offset costs no digits.
template <class Number, bool OneBatch = false>
struct Deviations {
  using Real = RealOf<Number>;

  struct State {
    Number pivot;
    Number offset;
    Real count;
    Real squares;
  };

  static State identity() { return {}; }

  static State combine(State a, State b) {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    return merge(a, (b.pivot - a.pivot) + b.offset, b.count, b.squares);
  }

  static State repeat(State state, i64 times) {
    return {state.pivot, state.offset, state.count * Real(times), state.squares * Real(times)};
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    if constexpr (Size == 1) {
      if (!items[0].present) return state;
      const Number value = convert<Number>(items[0].value);
      if (state.count == 0) state.pivot = value;
      return merge(state, value - state.pivot, 1, dot(value, Number{}));
    }
    constexpr int kFirst = Size > kMaxHeld ? Size / 2 : Size;
    state = reduce_part<kFirst, OneBatch>(state, items);
    if constexpr (kFirst < Size) state = reduce_part<Size - kFirst, false>(state, items + kFirst);
    return state;
  }

  static Scatter<Real> project(State state, const Constants&) {
    return {state.count, state.squares};
  }

  static auto partial(State state, const Constants&) {
    return tuple(state.count, state.squares, state.pivot, state.offset);
  }

 private:
  static constexpr int kMaxHeld = 16;  // more would spill registers
  // Divided by this, a batch's differences have a finite sum if and only if its elements are
  // finite.
  static constexpr Real kHeadroom = 4 * kMaxHeld;

  // Infinities that come from an overflow cancel to NaN, where the variance is infinite.
  static Real as_overflow(Real squares) { return fmin(squares, infinity<Real>()); }

  template <int Size, bool IsFirst, class Item>
  static State reduce_part(State state, const Item* items) {
    const auto value = [&](int i) { return convert<Number>(items[i].value); };
    if (state.count == 0) {
#pragma unroll
      for (int i = Size - 1; i >= 0; --i) {
        if (items[i].present) state.pivot = value(i);
      }
    }
    // Weights of 0 and 1 stand in for predicates, of which a thread has only a few.
    const auto weight = [&](int i) { return Real(items[i].present); };
    const Number shrunk_pivot = state.pivot * (1 / kHeadroom);
    const auto shrunk = [&](int i) {
      return items[i].present ? value(i) * (1 / kHeadroom) - shrunk_pivot : Number{};
    };
    const Real count = sum_pairwise<Size>(weight);
    const Number sum = sum_pairwise<Size>(shrunk);
    const Number offset = sum * ratio_of_counts<Real>(kHeadroom, greater<Real>(count, 1));
    Real squares = 0;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      const Number deviation = shrunk(i) * kHeadroom - offset * weight(i);
      squares += dot(deviation, deviation);
    }
    squares = as_overflow(squares) + dot(sum, Number{});
    return IsFirst ? State{state.pivot, offset, count, squares}
                   : merge(state, offset, count, squares);
  }

  // With a group whose mean is `offset` from a's pivot.
  static State merge(State a, Number offset, Real count, Real squares) {
    const Real both = a.count + count;
    const Number gap = offset - a.offset;
    const Number pull = gap * ratio_of_counts(count, greater<Real>(both, 1));
    const Real between = as_overflow(dot(pull * a.count, gap));
    return {a.pivot, a.offset + pull, both, a.squares + (squares + between)};
  }
};

// Exact sums of 8- and 16-bit integers and of their squares, which need no float64 until the end.
// `Square` holds a batch's squares. The sum of all of them may wrap, since the answer fits.
template <class Square>
struct IntegerDeviations {
  struct State {
    i64 count;
    i64 total;
    u64 squares;
  };

  static State identity() { return {}; }

  static State combine(State a, State b) {
    return {a.count + b.count, a.total + b.total, a.squares + b.squares};
  }

  static State repeat(State state, i64 times) {
    return {state.count * times, state.total * times, state.squares * times};
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    const auto value = [&](int i) { return items[i].present ? int(items[i].value) : 0; };
    const auto square = [&](int i) { return Square(u32(value(i)) * u32(value(i))); };
    return combine(state,
                   {count_present(items), sum_pairwise<Size>(value), sum_pairwise<Size>(square)});
  }

  // Squares about the whole number nearest the mean are exact, and leave little to cancel.
  static auto partial(State state, const Constants&) {
    const double count = double(greater<i64>(state.count, 1));
    const i64 centre = i64(rint(double(state.total) / count));
    const i64 excess = state.total - centre * state.count;
    const u64 about_centre = state.squares - u64(centre) * u64(state.total + excess);
    const double squares = double(about_centre) - double(excess) * double(excess) / count;
    return tuple(double(state.count), squares, centre, double(excess) / count);
  }

  static Scatter<double> project(State state, const Constants& constants) {
    if (0 < state.count && state.count < kMaxExactCount) {
      const double count = int(state.count);
      const u64 scaled = u32(state.count) * state.squares - u64(state.total * state.total);
      return {count, double(scaled) / count};
    }
    const auto fields = partial(state, constants);
    return {get<0>(fields), get<1>(fields)};
  }

 private:
  // Below this, the count times the sum of squares fits 64 bits.
  static constexpr int kMaxExactCount = 1 << 16;
};

// Of elements that are deviations already, from a mean that the caller gave.
template <class Real>
struct Squares : Reducer<Squares<Real>, Scatter<Real>> {
  static Scatter<Real> identity() { return {}; }

  template <class Item>
  static Scatter<Real> transform(const Item& item) {
    return {1, dot(item.value, item.value)};
  }

  static Scatter<Real> combine(Scatter<Real> a, Scatter<Real> b) {
    return {a.count + b.count, a.squares + b.squares};
  }

  static auto partial(Scatter<Real> state, const Constants&) {
    return tuple(state.count, state.squares);
  }
};

// With no degrees of freedom left, NumPy's var divides by zero, and its nanvar gives NaN.
template <class DeviationsOp, bool Root, bool SkipsNan>
struct Variance : DeviationsOp {
  static auto project(typename DeviationsOp::State state, const Constants& constants) {
    const auto scatter = DeviationsOp::project(state, constants);
    using Real = decltype(scatter.count);
    const Real freedom = greater<Real>(scatter.count - Real(constants.ddof), 0);
    // Constant data is common, and a zero would send both operations down their slow paths.
    if (scatter.squares == 0 && freedom > 0) return Real(0);
    const Real variance =
        SkipsNan && freedom == 0 ? not_a_number<Real>() : scatter.squares / freedom;
    return Root ? sqrt(variance) : variance;
  }
};

}  // namespace accel
