// Keeps the results of a log-sum from falling where one run ends and the next begins.
//
// Neighbouring runs reach their common border by different roundings. So after the walk, each run
// is raised to the highest result before it: a second scan, of maxima, which do not round.
//
// If tiles waited for each other's walks, the GPU would idle. So each publishes, before its walk,
// the result that its total gives, and then holds its own results below that ceiling.
#pragma once

#include "ops/extremes.cuh"
#include "scan/look_back.cuh"

namespace accel {

template <class Formula, bool OneColumn>
class Levels {
 public:
  using Op = typename Formula::Op;
  using Real = typename Op::Term;
  using Outputs = typename Formula::Outputs;

  // The levels take over the block's posted states, each of which has room for two. Their tree
  // follows that of the states, which has `nodes` nodes in all.
  Levels(const Arguments& arguments, const BlockScan<Op, OneColumn>& block, i64 nodes)
      : arguments_(arguments),
        block_{reinterpret_cast<Real*>(block.posted), block.divisor, block.x, block.y, block.depth},
        ceilings_(block_.posted + kThreads),
        zeroed_(static_cast<u64*>(arguments.zeroed) + nodes * kWordsIn<typename Op::State>) {}

  // Publishes the ceiling before the walk. The whole block takes part. One thread of each column
  // has `ends_tile` set, and knows the `state` there, of a scan that began in tile `since`.
  void publish(const TilePlace& place, bool ends_tile, typename Op::State state, int since) const {
    __syncthreads();  // the posted states are about to be overwritten
    if (!place.radix_log2) return;
    if (ends_tile) ceilings_[block_.x] = Op::project(state, {});
    __syncthreads();
    if (place.tile < place.tiles - 1) tree(place).publish(ceilings_[block_.x], since);
    __syncthreads();
  }

  Real ceiling(const TilePlace& place) const {
    return place.radix_log2 ? ceilings_[block_.x] : highest<Real>();
  }

  // Returns the highest level of the tile's earlier runs, after the walk. The whole block takes
  // part. The arguments are those of `BlockScan`.
  Real floor_within_tile(Real last, int reach, int farthest, int earlier_runs) const {
    block_.post(last, reach, farthest);
    return block_.bounds_of_run(earlier_runs).before;
  }

  // Returns the highest level of the earlier tiles, for a scan that began in tile `since`. The
  // whole block takes part.
  Real floor_of_tile(const TilePlace& place, int since) const {
    return place.radix_log2 ? tree(place).prefix(since) : lowest<Real>();
  }

  // Results are casts of levels, which keep their order.
  static auto level_of(Outputs outputs) { return real_part(widen(get<0>(outputs))); }
  Outputs outputs_at(Real level) const { return Formula::results(arguments_, {}, level); }

 private:
  using Highest = Extreme<Real, Real, true>;

  LookBack<Highest, OneColumn> tree(const TilePlace& place) const {
    return {zeroed_, place, block_};
  }

  const Arguments& arguments_;
  BlockScan<Highest, OneColumn> block_;
  Real* ceilings_;
  void* zeroed_;
};

}  // namespace accel
