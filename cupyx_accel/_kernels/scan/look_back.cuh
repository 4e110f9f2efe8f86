// How a tile of a scan learns what the tiles before it add up to, with the same bits on every run.
//
// Tiles form groups, those form larger groups, and so on. Each tile publishes one node in zeroed
// memory: the total of the largest group that it ends, as in a Fenwick tree. A tile's prefix is
// then made of its earlier siblings at each level: always the same nodes in the same order, however
// the blocks were scheduled.
//
// A node's total covers only the last scan that runs through it, and a tile reads only the nodes
// that its own scan ran through. So one tree serves any number of scans laid end to end.
#pragma once

#include "scan/block_scan.cuh"
#include "scan/nodes.cuh"

namespace accel {

// A tile's place among the trees. Each strip of `tiles` has one, with no node for its last tile.
struct TilePlace {
  int strip, tile, tiles;
  int radix_log2;  // or 0 if no scan leaves its tile
};

template <class Op, bool OneColumn>
class LookBack {
 public:
  using State = typename Op::State;

  LookBack(void* zeroed, const TilePlace& place, const BlockScan<Op, OneColumn>& block)
      : nodes_(zeroed, place.strip * (place.tiles - 1), block.width(), block.x),
        radix_log2_(place.radix_log2),
        block_(block),
        tile_(place.tile) {}

  // Gives `bounds` with the earlier tiles taken in, for a scan that began in tile `since`. Before
  // that it publishes the `total` in the top row of threads, which belongs to a scan that began in
  // `total_since`. The whole block takes part.
  Bounds<State> exchange(bool publishes, State total, int total_since, Bounds<State> bounds,
                         int since) const {
    // The total and the prefix both need a fold of nodes. As a loop it is compiled once, which
    // shortens a first call.
#pragma unroll 1
    for (;; publishes = false) {
      const int needed = count_nodes(publishes ? total_since : since);
      const int count = publishes ? lesser(needed, count_nodes_in_group()) : needed;
      if constexpr (Op::kIsMonotone) {
        const auto nested = nest_nearest(count, publishes ? Bounds<State>{total, total} : bounds);
        if (!publishes) return nested;
        if (block_.y == 0) nodes_.store(tile_, nested.before);
      } else {
        const State earlier = fold_nearest(count);
        if (!publishes) return {Op::combine(earlier, bounds.before)};
        if (block_.y == 0) nodes_.store(tile_, count > 0 ? Op::combine(earlier, total) : total);
      }
    }
  }

  // The two halves of `exchange`, for a scan that has other work to do between them.
  void publish(State total, int since) const {
    const State earlier = fold_nearest(lesser(count_nodes(since), count_nodes_in_group()));
    if (block_.y == 0) nodes_.store(tile_, Op::combine(earlier, total));
  }
  State prefix(int since) const { return fold_nearest(count_nodes(since)); }

 private:
  int digit(int index) const { return index & ((1 << radix_log2_) - 1); }

  int count_nodes(int since) const {
    int count = 0;
#pragma unroll 1
    for (int index = tile_; index > since; index >>= radix_log2_, since >>= radix_log2_) {
      count += lesser(digit(index), index - since);
    }
    return count;
  }

  // Counts the nodes that lie in the largest group that this tile ends.
  int count_nodes_in_group() const {
    int count = 0;
#pragma unroll 1
    for (int index = tile_; digit(~index) == 0; index >>= radix_log2_) count += digit(index);
    return count;
  }

  // The nodes of the prefix are numbered from the nearest.
  int find_node(int number) const {
    int shift = 0;
#pragma unroll 1
    for (; number >= digit(tile_ >> shift); shift += radix_log2_) number -= digit(tile_ >> shift);
    return (((tile_ >> shift) - number) << shift) - 1;
  }

  // Adds one node at a time, from the nearest. Each row of threads fetches a few and shares them.
  Bounds<State> nest_nearest(int count, Bounds<State> bounds) const {
    constexpr int kHeld = OneColumn ? 1 : kWordsIn<State> == 1 ? 3 : 2;  // more would spill
    const int depth = block_.depth;
#pragma unroll 1
    for (int first = 0; first < count; first += kHeld * depth) {
      State held[kHeld] = {};
      int nodes[kHeld];
#pragma unroll
      for (int i = 0; i < kHeld; ++i) {
        const int number = first + i * depth + block_.y;
        nodes[i] = block_.y < depth && number < count ? find_node(number) : -1;
      }
      nodes_.await_all(nodes, held);
#pragma unroll
      for (int i = 0; i < kHeld; ++i) {
        const int rows = lesser(count - first - i * depth, depth);
        if (rows <= 0) break;
        __syncthreads();  // the posted states are about to be overwritten
        block_.posted[threadIdx.x] = held[i];
        __syncthreads();
#pragma unroll 4
        for (int row = 0; row < rows; ++row) {
          const State node = block_.posted[row * block_.width() + block_.x];
          bounds = {Op::combine(node, bounds.before), Op::combine(node, bounds.after)};
        }
      }
    }
    return bounds;
  }

  // Each row of threads folds a range of nodes, the top row the oldest, so that the order of the
  // tiles is kept.
  State fold_nearest(int count) const {
    if (count == 0) return Op::identity();
    const int rows = lesser(count, block_.depth);
    const int share = count == rows ? 1 : (count + rows - 1) / rows;
    const int nearest = (rows - 1 - block_.y) * share;
    State state = Op::identity();
#pragma unroll 1
    for (int number = lesser(nearest + share, count) - 1; number >= nearest && nearest >= 0;
         --number) {
      state = Op::combine(state, nodes_.await(find_node(number)));
    }
    __syncthreads();  // the posted states are about to be overwritten
    block_.post_first(state, rows);
    return block_.read(rows - 1, rows);
  }

  Nodes<State> nodes_;
  int radix_log2_;
  const BlockScan<Op, OneColumn>& block_;
  int tile_;
};

}  // namespace accel
