// The composition of maps x -> scale * x + shift on u32, which is exact and does not commute.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

struct AffineMap {
  u32 scale, shift;
};

struct Compose : Reducer<Compose, AffineMap> {
  static State identity() { return {1, 0}; }

  static State combine(State earlier, State later) {
    return {later.scale * earlier.scale, later.scale * earlier.shift + later.shift};
  }

  template <class Item>
  static State transform(const Item& item) {
    return {u32(get<0>(item.value)), u32(get<1>(item.value))};
  }

  static auto project(State state, const Constants&) { return tuple(state.scale, state.shift); }
};

}  // namespace accel
