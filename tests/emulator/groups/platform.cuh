// Stands in for the package's groups/platform.cuh.
#pragma once

#include "common/platform.cuh"

template <class T>
T atomicCAS(T* address, T expected, T value) {
  emulator_check_access(address, sizeof(T), true);
  return *address == expected ? atomicExch(address, value) : *address;
}

namespace accel {

inline unsigned lanes_that_agree(unsigned vote) { return __match_any_sync(~0u, vote != 0); }

inline int floor_to_int(double value) { return floor(fmin(fmax(value, -0x1p31), 0x1p31 - 1)); }

}  // namespace accel
