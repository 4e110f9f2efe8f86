// Unsigned integers that sort as the values do, with a NaN of either sign last.
#pragma once

#include "common/numbers.cuh"

namespace accel {

inline int bit_length(u32 n) { return 32 - __clz(n); }
inline int bit_length(u64 n) { return 64 - __clzll(n); }

template <class Stored>
struct Keys {
  using Key = typename Choose<sizeof(Stored) == 8, u64, u32>::Type;
  using Value = typename Choose<kIsSame<Stored, Bool>, u8, Widened<Stored>>::Type;

  static constexpr bool kHasNan = kIsFloat<Value>;
  static constexpr int kBits = 8 * sizeof(Key);
  static constexpr Key kLast = ~Key(0);  // of a NaN, and of padding

  static Value value(Stored stored) { return Value(widen(stored)); }

  static Key of(Value value) {
    if constexpr (kHasNan) {
      const Key bits = reinterpret<Key>(value);
      return (bits ^ (spread_sign(bits) | kSign)) | (is_nan(value) ? kLast : 0);
    } else {
      return Key(value) - Key(lowest<Value>());
    }
  }

  static Value value_of(Key key) {
    if constexpr (kHasNan) {
      return reinterpret<Value>(key ^ (spread_sign(~key) | kSign));
    } else {
      return Value(key + Key(lowest<Value>()));
    }
  }

  static bool is_nan_key(Key key) { return kHasNan && key == kLast; }

  // These two bound every key but NaN's.
  static Key least() { return of(lowest<Value>()); }
  static Key greatest() { return of(highest<Value>()); }

 private:
  static constexpr Key kSign = Key(1) << (kBits - 1);

  static Key spread_sign(Key bits) { return Key(0) - (bits >> (kBits - 1)); }
};

// A range includes both its ends.
template <class Key>
struct Range {
  Key low, high;

  bool holds(Key key) const { return Key(key - low) <= Key(high - low); }
  bool is_one_key() const { return low == high; }
  Range within(Range other) const { return {greater(low, other.low), lesser(high, other.high)}; }
};

}  // namespace accel
