// The PTX that only moving windows need. The CPU emulator in the tests replaces this file.
#pragma once

#include "common/platform.cuh"

namespace accel {

// This root is good to 1 ulp, and avoids the branch that a correctly rounded root takes for zero
// and NaN.
inline float quick_sqrt(float x) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

inline double quick_sqrt(double x) { return sqrt(x); }

}  // namespace accel
