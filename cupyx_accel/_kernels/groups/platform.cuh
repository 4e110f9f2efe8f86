// The PTX of this family. The CPU emulator in the tests replaces this file.
#pragma once

namespace accel {

// Returns the lanes that agree with this one on whether `vote` is zero. From C++, the compiler
// would test the vote twice.
inline unsigned lanes_that_agree(unsigned vote) {
  unsigned lanes;
  asm volatile(
      "{ .reg .pred p;"
      "  setp.ne.u32 p, %1, 0;"
      "  vote.sync.ballot.b32 %0, p, 0xffffffff;"
      "  @!p not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(vote));
  return lanes;
}

// Each of these is one instruction. A value out of range gives the nearest int.
inline int floor_to_int(float value) { return __float2int_rd(value); }
inline int floor_to_int(double value) { return __double2int_rd(value); }

}  // namespace accel
