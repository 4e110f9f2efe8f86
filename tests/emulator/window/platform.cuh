// Stands in for the PTX of moving windows.
#pragma once

#include "common/platform.cuh"

namespace accel {

inline double quick_reciprocal(double x) { return 1 / x; }

template <class Real>
Real quick_sqrt(Real x) {
  return sqrt(x);
}

}  // namespace accel
