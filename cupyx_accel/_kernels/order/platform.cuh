// The intrinsics that only order statistics need. The emulator replaces this file too.
#pragma once

namespace accel {

// Returns the greatest float that is no more than x * scale + offset.
inline float fma_rounded_down(float x, float scale, float offset) {
  return __fmaf_rd(x, scale, offset);
}
inline float fma_rounded_down(double x, double scale, double offset) {
  return __double2float_rd(__fma_rd(x, scale, offset));
}

// Returns the bits of `set` where the mask is set, and of `clear` elsewhere. The compiler would
// take two instructions for a constant mask.
inline unsigned choose_bits(unsigned mask, unsigned set, unsigned clear) {
  asm("lop3.b32 %0, %0, %1, %2, 0xca;" : "+r"(mask) : "r"(set), "r"(clear));
  return mask;
}

// This vote is a barrier too.
inline bool any_in_block(bool vote) { return __syncthreads_or(vote); }

}  // namespace accel
