// An operator is a struct of static members:
//
//   State                       what is known about some of the elements
//   identity()                  the state of none
//   absorb(state, items)        the state after a batch of items, some of them perhaps absent
//   combine(a, b)               the state of both; associative and commutative
//   finish(state, constants)    the answer, or a Pair of them
//
// Deriving from `Operator` supplies `absorb`, given `take(item)`: the state of a single item.
// Scans need `take` too.
#pragma once

#include "operands.cuh"

namespace accel {

// Combines term(Begin) to term(End - 1) as a tree: less rounding than a chain, and less waiting.
template <int Begin, int End, class Term, class Combine>
auto fold_pairwise(Term term, Combine combine) {
  if constexpr (End - Begin == 1) {
    return term(Begin);
  } else {
    constexpr int middle = (Begin + End) / 2;
    return combine(fold_pairwise<Begin, middle>(term, combine),
                   fold_pairwise<middle, End>(term, combine));
  }
}

template <int Size, class Term>
auto sum_pairwise(Term term) {
  return fold_pairwise<0, Size>(term, [](auto a, auto b) { return a + b; });
}

template <class Item, int Size>
int count_present(const Item (&items)[Size]) {
  return sum_pairwise<Size>([&](int i) { return int(items[i].present); });
}

template <class Op, class StateType>
struct Operator {
  using State = StateType;

  // Whether a scan can afford a second `combine` for each element.
  static constexpr bool kCombinesCheaply = true;
  // Whether it has the members that `SteadyWalk` needs.
  static constexpr bool kHasSteadyForm = false;

  template <class Item>
  static State take(const Item& item) {
    return convert<State>(item.value);
  }

  template <class Item>
  static State take_if_present(const Item& item) {
    return item.present ? Op::take(item) : Op::identity();
  }

  template <class Item, int Size>
  static State absorb(State state, const Item (&items)[Size]) {
    const auto term = [&](int i) { return take_if_present(items[i]); };
    const auto combine = [](State a, State b) { return Op::combine(a, b); };
    return combine(state, fold_pairwise<0, Size>(term, combine));
  }

  static State finish(State state, const Constants&) { return state; }
};

// `initial=`, for an operator whose state is a plain number.
template <class Op, class Element>
struct WithInitial : Op {
  static auto finish(typename Op::State state, const Constants& constants) {
    const auto initial = convert<typename Op::State>(reinterpret<Element>(constants.initial));
    return Op::finish(Op::combine(initial, state), constants);
  }
};

// Two operators on one read of the data.
template <class A, class B>
struct Both {
  using State = Pair<typename A::State, typename B::State>;

  static State identity() { return {A::identity(), B::identity()}; }

  template <class Item, int Size>
  static State absorb(State state, const Item (&items)[Size]) {
    return {A::absorb(state.first, items), B::absorb(state.second, items)};
  }

  static State combine(State a, State b) {
    return {A::combine(a.first, b.first), B::combine(a.second, b.second)};
  }

  static auto finish(State state, const Constants& constants) {
    const auto first = A::finish(state.first, constants);
    const auto second = B::finish(state.second, constants);
    return Pair<decltype(widen(first)), decltype(widen(second))>{first, second};
  }
};

}  // namespace accel
