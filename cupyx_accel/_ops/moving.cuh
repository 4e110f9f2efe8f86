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

  template <class Item>
  static State append(State state, const Item& item) {
    return item.present ? combine(state, {item.value, 1}) : state;
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    State batch = identity();
#pragma unroll
    for (int i = 0; i < Size; ++i) batch = append(batch, items[i]);
    return combine(state, batch);
  }

  static Real project(State state, const Constants&) { return state.value; }
};

template <class SumOp>
struct MovingMean : SumOp {
  template <class Real>
  static Real project(Real total, const Constants& constants) {
    return divide(total, Real(constants.length));
  }

  template <class Real>
  static Real project(CountedState<Real> state, const Constants&) {
    return divide(state.value, state.count);
  }

 private:
  // One step of Newton's method rounds as a division would, at half its instructions and no branch.
  template <class Real>
  static Real divide(Real total, Real count) {
    const Real reciprocal = quick_reciprocal(count), guess = total * reciprocal;
    const Real excess = fma(-guess, count, total);
    return is_nan(excess) ? guess : fma(excess, reciprocal, guess);
  }
};

// Plain sums of the deviations from one centre, and of their squares: half the instructions of a
// `MovingVariance`. The centre is the mean of some elements that every window holds. If those are
// half of a window, the squares about it are at most twice those about the window's own mean, so
// that little cancels.
template <class Real>
class SumsAboutCentre {
 public:
  using Whole = typename Deviations<Real>::State;

  struct State {
    Real count, total, squares;
  };

  static constexpr bool kCombinesCheaply = false;

  // For windows with up to so many `others` beside the `shared` elements.
  static bool suits(Whole shared, int others) { return shared.count >= others; }

  explicit SumsAboutCentre(Whole shared) : centre_(shared.pivot + shared.offset) {}

  State from(Whole shared) const {
    const Real offset = (shared.pivot - centre_) + shared.offset, total = offset * shared.count;
    return {shared.count, total, fma(total, offset, shared.squares)};
  }

  Whole to_whole(State sums) const {
    const Real offset = sums.total * quick_reciprocal(sums.count);
    // Only squares that have underflowed can fall short.
    return {centre_, offset, sums.count, fabs(fma(-sums.total, offset, sums.squares))};
  }

  static State identity() { return {}; }
  static State combine(State a, State b) {
    return {a.count + b.count, a.total + b.total, a.squares + b.squares};
  }

  template <class Item>
  State append(State sums, const Item& item) const {
    const Real deviation = item.present ? item.value - centre_ : 0;
    return {sums.count + Real(item.present), sums.total + deviation,
            fma(deviation, deviation, sums.squares)};
  }

  template <class Item, int Size>
  State reduce(State sums, const Item (&items)[Size]) const {
#pragma unroll
    for (int i = 0; i < Size; ++i) sums = append(sums, items[i]);
    return sums;
  }

 private:
  Real centre_;
};

// `Deviations` without a branch, so that a thread's windows overlap in the pipeline.
// `AsReduction` gives inf where `var` does: for an overflow, and with no degrees of freedom left.
template <class Real, bool Root, bool AsReduction>
struct MovingVariance
    : Reducer<MovingVariance<Real, Root, AsReduction>, typename Deviations<Real>::State> {
  using State = typename Deviations<Real>::State;
  using Centred = SumsAboutCentre<Real>;

  static constexpr bool kCombinesCheaply = false;

  static State identity() { return {}; }

  static State combine(State a, State b) {
    const Real pivot = a.count == 0 ? b.pivot : a.pivot, count = a.count + b.count;
    const Real gap = (b.pivot - pivot) + (b.offset - a.offset);
    const Real pull = gap * (b.count * quick_reciprocal(fmax(count, Real(1))));
    return {pivot, a.offset + pull, count, a.squares + fma(pull * a.count, gap, b.squares)};
  }

  // Welford's update.
  template <class Item>
  static State append(State state, const Item& item) {
    const Real pivot = item.present && state.count == 0 ? item.value : state.pivot;
    const Real gap = item.present ? (item.value - pivot) - state.offset : 0;
    const Real pull = gap * quick_reciprocal(state.count + 1);
    const Real count = item.present ? state.count + 1 : state.count;
    return {pivot, state.offset + pull, count, fma(gap, gap - pull, state.squares)};
  }

  // In two passes. Weights of 0 and 1 stand in for predicates, of which there are too few.
  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    Real pivot = 0, weights[Size], shifted[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      weights[i] = items[i].present;
      shifted[i] = items[i].present ? items[i].value : 0;
      if (items[i].present) pivot = items[i].value;
    }
#pragma unroll
    for (int i = 0; i < Size; ++i) shifted[i] = fma(-pivot, weights[i], shifted[i]);
    const Real count = sum_pairwise<Size>([&](int i) { return weights[i]; });
    const Real total = sum_pairwise<Size>([&](int i) { return shifted[i]; });
    const Real offset = total * quick_reciprocal(fmax(count, Real(1)));
    Real squares = 0;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      const Real deviation = fma(-offset, weights[i], shifted[i]);
      squares = fma(deviation, deviation, squares);
    }
    return combine(state, {pivot, offset, count, squares});
  }

  static Real project(State state, const Constants& constants) {
    const Real freedom = state.count - Real(constants.ddof);
    const bool has_finite_mean = fabs(state.pivot + state.offset) < infinity<Real>();
    const Real squares =
        AsReduction && has_finite_mean ? fmin(state.squares, infinity<Real>()) : state.squares;
    const Real without_freedom = AsReduction ? infinity<Real>() : not_a_number<Real>();
    const Real variance = squares * (freedom > 0 ? quick_reciprocal(freedom) : without_freedom);
    return Root ? quick_sqrt(variance) : variance;
  }
};

}  // namespace accel
