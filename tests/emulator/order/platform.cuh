// Stands in for the package's order/platform.cuh.
#pragma once

namespace accel {

// Exact for a scale that is a power of two.
inline float fma_rounded_down(long double x, long double scale, long double offset) {
  const float nearest = x * scale + offset;
  return nearest - offset > x * scale ? __builtin_nextafterf(nearest, -__builtin_inff()) : nearest;
}

inline bool any_in_block(bool vote) {
  __shared__ bool any;
  any = false;
  __syncthreads();
  any |= vote;
  __syncthreads();
  const bool result = any;
  __syncthreads();
  return result;
}

}  // namespace accel
