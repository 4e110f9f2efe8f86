// Lets the last of several blocks finish their work, so that none has to wait.
#pragma once

#include "common/bits.cuh"

namespace accel {

// Returns whether this block is the last of `size` to arrive. If so, it sees all that the others
// wrote, and the counter returns to zero.
inline bool arrives_last(u32* counter, int size) {
  __shared__ bool is_last;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(counter, size - 1) == u32(size - 1);
    __threadfence();
  }
  __syncthreads();
  return is_last;
}

}  // namespace accel
