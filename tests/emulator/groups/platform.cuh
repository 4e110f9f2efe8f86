// Stands in for the package's groups/platform.cuh.
#pragma once

#include "common/platform.cuh"

inline unsigned atomicCAS(unsigned* address, unsigned expected, unsigned value) {
  emulator_check_access(address, 4, true);
  return *address == expected ? atomicExch(address, value) : *address;
}

namespace accel {

inline unsigned lanes_that_agree(unsigned vote) { return __match_any_sync(~0u, vote != 0); }

inline int floor_to_int(double value) { return floor(fmin(fmax(value, -0x1p31), 0x1p31 - 1)); }

}  // namespace accel
