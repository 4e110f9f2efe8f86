// How a tile learns the total of the tiles that lie wholly within all its windows.
//
// As in scan/look_back.cuh, tiles form groups, those form larger groups, and so on. But here a
// range may start anywhere, so the last tile of each group publishes a node at every level that it
// ends. A range is always made of the same nodes, folded in the same order.
#pragma once

#include "scan/block_scan.cuh"
#include "scan/nodes.cuh"

namespace accel {

struct GapTree {
  i64 tiles;  // of one scan, each of which is a node of the lowest level
  i64 nodes;  // of one scan, at all levels
  i64 radix_log2;
  i64 gap;  // in tiles
};

template <class Op, bool OneColumn>
class Gap {
 public:
  using State = typename Op::State;

  // Each scan of each strip has a tree of its own, and `number` picks it.
  Gap(void* zeroed, const GapTree& tree, int number, const BlockScan<Op, OneColumn>& block,
      int tile)
      : nodes_(zeroed, number * tree.nodes, block.width(), block.x),
        tree_(tree),
        block_(block),
        tile_(tile) {}

  // Publishes the tile's nodes, given each thread's `share` of the tile's total. The whole block
  // takes part.
  void publish(State share) const {
    const int radix_log2 = tree_.radix_log2;
    int level = 0, shift = 0;  // the first node of the level, and the size of its groups
#pragma unroll 1
    for (int rows = block_.depth;; rows = fetching_rows()) {
      const State total = total_in_top_row(share, rows);
      if (block_.y == 0) nodes_.store(level + (tile_ >> shift), total);
      const int own = 1 << shift, group = own << radix_log2;
      if (group > tree_.gap || ((tile_ + 1) & (group - 1)) != 0) return;
      share = Op::combine(share_of(tile_ + 1 - group, tile_ + 1 - own), total);
      level += int(tree_.tiles) >> shift;
      shift += radix_log2;
    }
  }

  // Returns the total of the gap. The whole block takes part.
  State total() const {
    const State share = share_of(greater(tile_ - int(tree_.gap), 0), tile_);
    const State total = total_in_top_row(share, fetching_rows());
    if (block_.y == 0) block_.posted[block_.x] = total;  // which only this thread has read
    __syncthreads();
    return block_.posted[block_.x];
  }

 private:
  static constexpr int kInFlight = kWordsIn<State> <= 4 ? 4 : 2;

  // A range has a few dozen nodes at most.
  int fetching_rows() const { return lesser(block_.depth, kWarpSize); }

  // Gives the top row the total of the shares in the first `rows` rows. The other rows get the
  // identity.
  State total_in_top_row(State share, int rows) const {
    __syncthreads();  // the posted states are about to be overwritten
    block_.post_first(share, rows);
    return block_.read(rows - 1, block_.y == 0 ? rows : 0);
  }

  // The rows of threads take the nodes of a range of tiles in turn.
  State share_of(int begin, int end) const {
    const int rows = fetching_rows();
    State share = Op::identity();
    if (block_.y >= rows) return share;
#pragma unroll 1
    for (int first = block_.y;; first += kInFlight * rows) {
      int nodes[kInFlight];
      State states[kInFlight] = {};
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        nodes[i] = i > 0 && nodes[i - 1] < 0 ? -1 : find_node(begin, end, first + i * rows);
      }
      nodes_.await_all(nodes, states);
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (nodes[i] < 0) return share;
        share = Op::combine(share, states[i]);
      }
    }
  }

  // At each level, a range has the nodes at its two ends that fill no group. Gives -1 past the
  // last.
  int find_node(int begin, int end, int number) const {
    const int radix_log2 = tree_.radix_log2, mask = (1 << radix_log2) - 1;
#pragma unroll 1
    for (int level = 0, size = tree_.tiles; begin < end; level += size, size >>= radix_log2) {
      const int head = lesser(-begin & mask, end - begin);
      const int tail = lesser(end & mask, end - begin - head);
      if (number < head) return level + begin + number;
      if (number < head + tail) return level + end - 1 - (number - head);
      number -= head + tail;
      begin = (begin + head) >> radix_log2;
      end = (end - tail) >> radix_log2;
    }
    return -1;
  }

  Nodes<State> nodes_;
  const GapTree& tree_;
  const BlockScan<Op, OneColumn>& block_;
  int tile_;
};

}  // namespace accel
