// The PTX that only moving windows need. The CPU emulator in the tests replaces this file.
#pragma once

#include "common/platform.cuh"

namespace accel {

// For normal numbers. The hardware gives 20 bits, and each step of Newton's method doubles them.
inline double quick_reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  guess = fma(guess, fma(-x, guess, 1.0), guess);
  return fma(guess, fma(-x, guess, 1.0), guess);
}

// Good to 1 ulp, without the branch that a correctly rounded root takes for zero and NaN.
inline float quick_sqrt(float x) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

inline double quick_sqrt(double x) { return sqrt(x); }

}  // namespace accel
