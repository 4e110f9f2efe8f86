// The reducer and the outputs of a user's `ReductionKernel`, by way of user_bridge.cuh.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

template <int I, class Values>
auto* place_of(Values& values) {
  if constexpr (I == 0) {
    return &values.head;
  } else {
    return place_of<I - 1>(values.tail);
  }
}

// Values as they are stored, which is how CuPy's types hold them too, and the address of each.
template <class Stored>
struct Places;
template <class... Stored>
struct Places<Tuple<Stored...>> {
  Tuple<Stored...> values{};
  void* at[sizeof...(Stored)];

  Places() {
    for_each_index<0, sizeof...(Stored)>([&](auto index) {
      constexpr int k = decltype(index)::value;
      at[k] = place_of<k>(values);
    });
  }

  template <class Wide>
  explicit Places(const Wide& wide) : Places() {
    for_each_index<0, sizeof...(Stored)>([&](auto index) {
      constexpr int k = decltype(index)::value;
      set<k>(values, convert<TypeAt<k, Tuple<Stored...>>>(get<k>(wide)));
    });
  }
};

// `State` is a tuple of words that holds the user's reduce type. `Compares` says that the
// operator is a maximum or a minimum.
template <class State, class Operands, bool Compares>
struct UserReducer : Reducer<UserReducer<State, Operands, Compares>, State> {
  static State identity() {
    State state{};
    ::_accel_identity(&state);
    return state;
  }

  template <class Item>
  static State transform(const Item& item) {
    const Places<Operands> operands(item.value);
    State state{};
    ::_accel_map(&state, operands.at);
    if constexpr (Compares) state.head = opaque(state.head);
    return state;
  }

  static State combine(State a, State b) {
    ::_accel_reduce(&a, &b);
    return a;
  }
};

namespace ufunc {

// Output `K` of the post-map, from the `Words` of the state and then the scalars.
template <int K, int Words, class Outputs, class Operands, class... Wide>
auto user_output(Wide... wide) {
  const Places<Operands> operands(tuple(wide...));
  u32 state[Words];
#pragma unroll
  for (int i = 0; i < Words; ++i) state[i] = *static_cast<const u32*>(operands.at[i]);
  Places<Outputs> outputs;
  ::_accel_post_map(state, operands.at + Words, outputs.at);
  return get<K>(outputs.values);
}

}  // namespace ufunc
}  // namespace accel
