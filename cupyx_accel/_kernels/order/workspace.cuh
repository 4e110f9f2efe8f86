// The global memory through which the blocks of a split tile work together.
#pragma once

#include "order/quantiles.cuh"
#include "order/tile.cuh"

namespace accel {

constexpr int kWorkspace = kResult + 1;

struct Progress {
  u32 arrivals;     // of blocks, in this pass
  u32 is_finished;  // no target needs another pass
};

// The workspace has a record for each tile, which is its `Progress` and its `Tile`. Then come the
// candidates that each target has collected.
template <class Stored>
struct Workspace {
  Tiling tiling;
  i64 tiles;
  i64 record_bytes;

  Progress* progress(const Arguments& arguments, i64 tile) const {
    return reinterpret_cast<Progress*>(static_cast<u8*>(arguments.arrays[kWorkspace]) +
                                       tile * record_bytes);
  }

  Tile<Stored> state(const Arguments& arguments, i64 tile) const {
    return {progress(arguments, tile) + 1, tiling};
  }

  Stored* candidates(const Arguments& arguments, i64 tile, int target) const {
    const i64 earlier = tile * tiling.width.value * tiling.targets.value + target;
    return reinterpret_cast<Stored*>(progress(arguments, tiles)) + earlier * tiling.capacity;
  }
};

}  // namespace accel
