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

// `Deviations` without a branch, so that a thread's windows overlap in the pipeline.
template <class Real, bool Root>
struct MovingVariance : Reducer<MovingVariance<Real, Root>, typename Deviations<Real>::State> {
  using State = typename Deviations<Real>::State;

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
    const Real count = state.count + Real(item.present);
    const Real gap = item.present ? (item.value - pivot) - state.offset : 0;
    const Real pull = gap * quick_reciprocal(fmax(count, Real(1)));
    return {pivot, state.offset + pull, count, fma(gap, gap - pull, state.squares)};
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    return Deviations<Real>::reduce(state, items);
  }

  static Real project(State state, const Constants& constants) {
    const Real freedom = state.count - Real(constants.ddof);
    const Real variance =
        state.squares * quick_reciprocal(freedom > 0 ? freedom : not_a_number<Real>());
    return Root ? quick_sqrt(variance) : variance;
  }
};

}  // namespace accel
