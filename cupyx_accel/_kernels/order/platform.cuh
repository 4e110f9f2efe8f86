// The intrinsics that only order statistics need. The emulator replaces this file too.
#pragma once

namespace accel {

// The greatest float that is no more than x * scale + offset.
inline float fma_rounded_down(float x, float scale, float offset) {
  return __fmaf_rd(x, scale, offset);
}
inline float fma_rounded_down(double x, double scale, double offset) {
  return __double2float_rd(__fma_rd(x, scale, offset));
}

// A barrier too.
inline bool any_in_block(bool vote) { return __syncthreads_or(vote); }

}  // namespace accel
