// Stands in for the package's order/platform.cuh.
#pragma once

namespace accel {

// Exact for a scale that is a power of two.
inline float fma_rounded_down(long double x, long double scale, long double offset) {
  const float nearest = x * scale + offset;
  return nearest - offset > x * scale ? __builtin_nextafterf(nearest, -__builtin_inff()) : nearest;
}

inline unsigned choose_bits(unsigned mask, unsigned set, unsigned clear) {
  return (set & mask) | (clear & ~mask);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned chosen = 0;
  for (int i = 0; i < 4; ++i) {
    const unsigned selector = selectors >> 4 * i & 7;
    chosen |= ((selector < 4 ? low : high) >> selector % 4 * 8 & 255) << 8 * i;
  }
  return chosen;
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
