// The reducers of moving windows. They project once for each element, so that must be cheap too.
//
// One that skips NaN has a `count` in its state. Counts are floating, which spares a conversion;
// windows too long for float32 to count are computed in float64.
#pragma once

#include "ops/extremes.cuh"
#include "ops/variance.cuh"
#include "window/platform.cuh"

namespace accel {

template <class Real>
struct CountedState {
  Real value, count;
};

template <class Op>
struct Counted : Reducer<Counted<Op>, CountedState<typename Op::State>> {
  using Real = typename Op::State;
  using State = CountedState<Real>;

  static State identity() { return {Op::identity(), 0}; }
  static State combine(State a, State b) {
    return {Op::combine(a.value, b.value), a.count + b.count};
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      if (items[i].present) state = combine(state, {items[i].value, 1});
    }
    return state;
  }

  static Real project(State state, const Constants&) { return state.value; }
};

// One step of Newton's method rounds as a division would, at half its instructions and no branch.
template <class Real>
Real over_count(Real total, Real count) {
  const Real reciprocal = ratio_of_counts(Real(1), count), guess = total * reciprocal;
  const Real excess = fma(-guess, count, total);
  return is_nan(excess) ? guess : fma(excess, reciprocal, guess);
}

template <class SumOp>
struct MovingMean : SumOp {
  template <class Real>
  static Real project(Real total, const Constants& constants) {
    return over_count(total, Real(constants.length));
  }

  template <class Real>
  static Real project(CountedState<Real> state, const Constants&) {
    return over_count(state.value, state.count);
  }
};

// Plain sums of the deviations from one centre, and of their squares: a third of the instructions
// of `Deviations`. The centre is the mean of some elements that every window holds. If those are a
// sixth of a window, the squares about it are at most six times those about the window's own mean,
// so that little cancels.
template <class Real>
class SumsAboutCentre {
 public:
  using Whole = typename Deviations<Real>::State;

  struct State {
    Real count, total, squares;
  };

  // Whether that holds for windows with up to so many `others` beside the `shared` elements.
  static bool suits(Whole shared, int others) { return shared.count >= Real(others) / 5; }

  explicit SumsAboutCentre(Whole shared) : centre_(shared.pivot + shared.offset) {}

  State from(Whole shared) const {
    const Real offset = (shared.pivot - centre_) + shared.offset, total = offset * shared.count;
    return {shared.count, total, fma(total, offset, shared.squares)};
  }

  // Enough of it for `project`.
  Whole to_whole(State sums) const {
    const Real offset = sums.total * ratio_of_counts(Real(1), sums.count);
    const Real squares = fma(-sums.total, offset, sums.squares);
    return {centre_, offset, sums.count, squares < 0 ? 0 : squares};
  }

  static State identity() { return {}; }
  static State combine(State a, State b) {
    return {a.count + b.count, a.total + b.total, a.squares + b.squares};
  }

  template <class Item>
  State reduce(State sums, const Item (&items)[1]) const {
    const Real deviation = items[0].value - centre_;
    if (!items[0].present) return sums;
    return {sums.count + 1, sums.total + deviation, fma(deviation, deviation, sums.squares)};
  }

 private:
  Real centre_;
};

template <class Real, bool Root>
struct MovingVariance : Deviations<Real> {
  using Centred = SumsAboutCentre<Real>;

  static constexpr bool kIsMonotone = false;

  static Real project(typename Deviations<Real>::State state, const Constants& constants) {
    const Real freedom = state.count - Real(constants.ddof);
    const Real variance = freedom > 0 ? over_count(state.squares, freedom) : not_a_number<Real>();
    return Root ? quick_sqrt(variance) : variance;
  }
};

}  // namespace accel
