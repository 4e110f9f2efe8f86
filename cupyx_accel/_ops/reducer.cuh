// A reducer is a struct of static members:
//
//   State                        what is known about some of the elements
//   identity()                   the state of none
//   reduce(state, items)         the state after a batch of items, some of them perhaps absent
//   combine(earlier, later)      the state of both; associative, and for reductions commutative
//   project(state, constants)    the answer, or a Tuple of them
//   partial(state, constants)    the fields of the state that its record in Python merges
//
// Deriving from `Reducer` supplies `reduce`, given `transform(item)`: the state of a single item.
// Scans and `initial` need `transform` too. `repeat(state, times)` is optional: see `repeated`.
#pragma once

#include "common/operands.cuh"

namespace accel {

// One element as a reducer sees it. Masks, skipped NaNs and ragged ends all clear `present`.
template <class Value>
struct Item {
  Value value;  // a Tuple, if the reducer takes several operands
  Index position;
  bool present;
};

template <class Value>
Item<Value> item(Value value, Index position, bool present) {
  return {value, position, present};
}

struct Constants {
  double length;  // of the reduced axes
  double ddof;
};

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
struct Reducer {
  using State = StateType;

  // Whether a scan can afford a second `combine` for each element, and rounds less with it.
  static constexpr bool kCombinesCheaply = true;
  // Whether it has the members that `SteadyThreadScan` needs.
  static constexpr bool kHasSteadyForm = false;
  // Whether a scan must round so that it never falls: see scan/thread_scan.cuh.
  static constexpr bool kIsMonotone = false;
  // Whether a scan must correct its results, to the same end: see scan/levels.cuh.
  static constexpr bool kIsLevelled = false;

  template <class Item>
  static State transform(const Item& item) {
    return convert<State>(item.value);
  }

  template <class Item>
  static State transform_if_present(const Item& item) {
    return item.present ? Op::transform(item) : Op::identity();
  }

  // One step of a scan's walk. The last argument counts the steps that are known to follow.
  template <class Item>
  static State append(State state, const Item& item, int = 0) {
    return Op::combine(state, Op::transform_if_present(item));
  }

  template <class Item, int Size>
  static State reduce(State state, const Item (&items)[Size]) {
    const auto term = [&](int i) { return transform_if_present(items[i]); };
    const auto combine = [](State a, State b) { return Op::combine(a, b); };
    return combine(state, fold_pairwise<0, Size>(term, combine));
  }

  static State project(State state, const Constants&) { return state; }
  static State partial(State state, const Constants&) { return state; }
};

template <class Op, class Value>
typename Op::State with_initial(Value initial, typename Op::State state) {
  return Op::combine(Op::transform(item(initial, 0, true)), state);
}

template <class Op, class = void>
constexpr bool kHasRepeat = false;
template <class Op>
constexpr bool kHasRepeat<Op, decltype(void(&Op::repeat))> = true;

// The state of the same elements taken so many `times`, as along a broadcast axis.
template <class Op>
typename Op::State repeated(typename Op::State state, i64 times) {
  if constexpr (kHasRepeat<Op>) {
    return Op::repeat(state, times);
  } else {
    auto result = state;
#pragma unroll 1
    for (int bit = 62 - __clzll(times); bit >= 0; --bit) {
      result = Op::combine(result, result);
      if (times >> bit & 1) result = Op::combine(result, state);
    }
    return result;
  }
}

// Several reducers on one read of the data. Its item is a Tuple with one for each.
template <class... Ops>
struct Reducers : Reducer<Reducers<Ops...>, Tuple<typename Ops::State...>> {
  using State = Tuple<typename Ops::State...>;

  static constexpr bool kCombinesCheaply = false;

  static State identity() { return tuple(Ops::identity()...); }

  template <class Items, int Size>
  static State reduce(State state, const Items (&items)[Size]) {
    for_each_index<0, sizeof...(Ops)>([&](auto index) {
      constexpr int k = decltype(index)::value;
      TypeAt<k, Items> own[Size];
#pragma unroll
      for (int i = 0; i < Size; ++i) own[i] = get<k>(items[i]);
      set<k>(state, TypeAt<k, Tuple<Ops...>>::reduce(get<k>(state), own));
    });
    return state;
  }

  template <class Items>
  static State append(State state, const Items& items, int = 0) {
    const Items one[] = {items};
    return reduce(state, one);
  }

  static State combine(State a, State b) {
    for_each_index<0, sizeof...(Ops)>([&](auto index) {
      constexpr int k = decltype(index)::value;
      set<k>(a, TypeAt<k, Tuple<Ops...>>::combine(get<k>(a), get<k>(b)));
    });
    return a;
  }
};

}  // namespace accel
