// NumPy's ufuncs, under their own names. Arguments are widened, and the caller casts the result.
#pragma once

#include "common/numbers.cuh"

namespace accel::ufunc {

// The type in which arithmetic on T is done: for integers, one whose overflow wraps.
template <class T>
auto wrapping(T value) {
  if constexpr (kIsFloat<RealOf<T>>) {
    return value;
  } else if constexpr (sizeof(T) <= 4) {
    return u32(value);
  } else {
    return u64(value);
  }
}

template <class T>
auto add(T a, T b) {
  return wrapping(a) + wrapping(b);
}

template <class T>
auto subtract(T a, T b) {
  return wrapping(a) - wrapping(b);
}

// Never fused with an addition, so that a product has the same bits wherever it is used.
template <class T>
auto multiply(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return rounded_product(a, b);
  } else {
    return wrapping(a) * wrapping(b);
  }
}

// By a real number, part by part.
template <class T>
T divided(T a, RealOf<T> b) {
  return a / b;
}

template <class T>
bool equal(T a, T b) {
  return a == b;
}

inline bool logical_and(bool a, bool b) { return a & b; }

}  // namespace accel::ufunc
