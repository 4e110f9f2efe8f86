// The order of `top_k`: the best value first, NaN last, and among equals the lower position first.
#pragma once

#include "order/keys.cuh"
#include "order/slices.cuh"

namespace accel {

template <class Key>
struct Ranked {
  Index position;
  Key key;

  static Ranked padding() { return {highest<Index>(), ~Key(0)}; }

  friend bool operator<(const Ranked& a, const Ranked& b) {
    if constexpr (sizeof(Ranked) == 8) {
      return reinterpret<u64>(a) < reinterpret<u64>(b);
    } else {
      return a.key < b.key || (a.key == b.key && a.position < b.position);
    }
  }
};

template <class Stored>
struct Ranking {
  using K = Keys<Stored>;
  using Key = typename K::Key;

  i64 inversion;  // all ones if the largest are best

  Key key(Stored stored) const {
    const auto value = K::value(stored);
    // Adding zero makes the two zeros equal.
    return (K::of(value + 0) ^ Key(inversion)) | (is_nan(value) ? K::kLast : 0);
  }

  // A key has lost the sign of a zero and the bits of a NaN, so those are read again.
  template <class Slice>
  Stored value(Ranked<Key> item, const Slice& slice) const {
    const auto value = K::value_of(item.key ^ Key(inversion));
    const bool is_ambiguous = K::kHasNan && (value == 0 || item.key == K::kLast);
    return is_ambiguous ? slice[item.position] : convert<Stored>(value);
  }
};

}  // namespace accel
