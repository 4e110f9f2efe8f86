// Between our types and CuPy's, for the loops of its ufuncs.
//
// Which product joins a sum in one FMA depends on what else is near them, and on the order in which
// their operands arrive. So a compound loop has its operands and results pinned: it then shares
// nothing with its other copies, and its operands arrive as CuPy's loads bring them.
#pragma once

#include "common/numbers.cuh"

namespace accel {

template <class T>
T pinned(const T& value) {
  return map_words(value, [](u32 word) { return pinned(word); });
}

template <class Real>
Complex<Real> pinned(Complex<Real> value) {
  pin_together(value.re, value.im);
  return value;
}

template <class Theirs, class Ours>
Theirs to_cupy(Ours value) {
  if constexpr (kIsComplex<Ours>) {
    return Theirs(value.re, value.im);
  } else if constexpr (kIsSame<Theirs, Ours>) {
    return value;
  } else {
    return reinterpret<Theirs>(value);
  }
}

template <class Ours, class Theirs>
Ours from_cupy(Theirs value) {
  if constexpr (kIsComplex<Ours>) {
    return {value.real(), value.imag()};
  } else {
    return reinterpret<Ours>(value);
  }
}

}  // namespace accel
