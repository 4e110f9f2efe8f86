// Passing states down the columns of a block, whose thread `y * width + x` is in column x, row y.
#pragma once

#include "common/layout.cuh"

namespace accel {

// The state of a scan at the two ends of a thread's run. Only a monotone one keeps `after`.
template <class State>
struct Bounds {
  State before, after;
};

template <class Op, bool OneColumn>
struct BlockScan {
  using State = typename Op::State;

  State* posted;  // in shared memory, one for each thread
  const SmallDivisor& divisor;
  int x, y, depth;

  int width() const { return OneColumn ? 1 : int(divisor.value); }
  int rows_above(int lane) const { return OneColumn ? lane : divisor.divide(lane).whole; }

  // Each thread posts its state, combined with those of up to `reach` rows above it in its warp.
  // `farthest` is the greatest reach in the warp, or more, and the same in all its lanes.
  void post(State state, int reach, int farthest) const {
    const int lane = threadIdx.x % kWarpSize;
    if constexpr (Op::kIsMonotone) {
      // Sklansky's network nests its sums: each half takes in the last result of the half before.
      const int row = rows_above(lane);
#pragma unroll
      for (int half = 1; half < kWarpSize; half *= 2) {
        if (half * width() >= kWarpSize) break;
        const int rows = (row & (half - 1)) + 1;
        const State above = from_lane_below(state, rows * width());
        if (rows <= reach && (row & half)) state = Op::combine(above, state);
      }
    } else {
      // Kogge and Stone's network can stop early.
#pragma unroll 1
      for (int rows = 1; rows <= farthest && rows * width() < kWarpSize; rows *= 2) {
        const State above = from_lane_below(state, rows * width());
        if (rows <= reach && rows * width() <= lane) state = Op::combine(above, state);
      }
    }
    posted[threadIdx.x] = state;
    __syncthreads();
  }

  // Posts only what the total of the first `rows` rows needs, which spares the other warps their
  // shuffles.
  void post_first(State state, int rows) const {
    const bool warp_has_rows = int(threadIdx.x) / kWarpSize * kWarpSize < rows * width();
    post(state, y, warp_has_rows ? rows - 1 : 0);
  }

  // Combines the states of this thread's column in the `count` rows that end at `row`, which must
  // be all the rows that `row` could reach. One posted state covers a warp's worth of them.
  State read(int row, int count) const {
    if (count <= 0) return Op::identity();
    State state = posted[row * width() + x];
#pragma unroll 1
    while (true) {
      const int covered = rows_above(u32(row * width() + x) % kWarpSize) + 1;
      row -= covered;
      count -= covered;
      if (count <= 0) return state;
      state = Op::combine(posted[row * width() + x], state);
    }
  }

  // Returns the bounds within the block, for a scan that has gone through `earlier` runs before
  // this thread's. `after` means nothing if another scan starts in the run.
  Bounds<State> bounds_of_run(int earlier) const {
    Bounds<State> bounds{read(y - 1, earlier)};
    if constexpr (Op::kIsMonotone) bounds.after = read(y, earlier + 1);
    return bounds;
  }
};

}  // namespace accel
