// Passing states down the columns of a block, whose thread `y * width + x` is in column x, row y.
#pragma once

#include "common/layout.cuh"

namespace accel {

template <class Op, bool OneColumn>
struct BlockScan {
  using State = typename Op::State;

  State* posted;  // in shared memory, one for each thread
  const SmallDivisor& divisor;
  int x, y, depth;

  int width() const { return OneColumn ? 1 : int(divisor.value); }

  // Each thread posts its state, combined with those of up to `reach` rows above it in its warp.
  // `farthest` is the greatest reach in the warp, or more, and the same in all its lanes.
  void post(State state, int reach, int farthest) const {
    const int lane = threadIdx.x % kWarpSize;
#pragma unroll 1
    for (int rows = 1; rows <= farthest && rows * width() < kWarpSize; rows *= 2) {
      const State above = from_lane_below(state, rows * width());
      if (rows <= reach && rows * width() <= lane) state = Op::combine(above, state);
    }
    posted[threadIdx.x] = state;
    __syncthreads();
  }

  // The states of this thread's column in the `count` rows that end at `row`, which must be all
  // the rows that `row` could reach. One posted state covers a warp's worth of them.
  State read(int row, int count) const {
    if (count <= 0) return Op::identity();
    State state = posted[row * width() + x];
#pragma unroll 1
    while (true) {
      const int lane = (row * width() + x) % kWarpSize;
      const int covered = (OneColumn ? lane : divisor.divide(lane).whole) + 1;
      row -= covered;
      count -= covered;
      if (count <= 0) return state;
      state = Op::combine(posted[row * width() + x], state);
    }
  }
};

}  // namespace accel
