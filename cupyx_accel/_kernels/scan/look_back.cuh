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

namespace accel {

template <class Op, bool OneColumn>
class LookBack {
 public:
  using State = typename Op::State;

  // Every word of a node carries its own mark, so no value can be mistaken for "not ready", and no
  // fence is needed between the words of a wide state.
  static constexpr int kWords = kWordsIn<State>;

  LookBack(u64* nodes, int radix_log2, const BlockScan<Op, OneColumn>& block, int tile)
      : words_(nodes + block.x), radix_log2_(radix_log2), block_(block), tile_(tile) {}

  // Gives the state, up to this tile, of a scan that began in tile `since`. Before that it
  // publishes the `total` in the top row of threads, which belongs to a scan that began in
  // `total_since`.
  State exchange(bool publishes, State total, int total_since, int since) const {
    // Both need a fold of nodes. As a loop it is compiled once, which shortens a first call.
#pragma unroll 1
    for (;; publishes = false) {
      const int needed = count_nodes(publishes ? total_since : since);
      const int count = publishes ? lesser(needed, count_nodes_in_group()) : needed;
      const State earlier = fold_nearest(count);
      if (!publishes) return earlier;
      if (block_.y == 0) store_node(count > 0 ? Op::combine(earlier, total) : total);
    }
  }

 private:
  static constexpr u64 kReady = 1ull << 32;

  int digit(int index) const { return index & ((1 << radix_log2_) - 1); }
  u64* word(int node, int i) const { return words_ + (i64(node) * kWords + i) * block_.width(); }

  void store_node(State state) const {
    const auto words = reinterpret<Words<State>>(state);
#pragma unroll
    for (int i = 0; i < kWords; ++i) store_relaxed(word(tile_, i), kReady | words.at[i]);
  }

  State await_node(int node) const {
    Words<State> words;
    u64 marks;
    do {
      marks = kReady;
#pragma unroll
      for (int i = 0; i < kWords; ++i) {
        const u64 marked = load_relaxed(word(node, i));
        words.at[i] = u32(marked);
        marks &= marked;
      }
    } while (!marks);
    return reinterpret<State>(words);
  }

  int count_nodes(int since) const {
    int count = 0;
#pragma unroll 1
    for (int index = tile_; index > since; index >>= radix_log2_, since >>= radix_log2_) {
      count += lesser(digit(index), index - since);
    }
    return count;
  }

  // Those that lie in the largest group that this tile ends.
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

  // The whole block takes part. Each row of threads folds a range of nodes, the top row the oldest,
  // so that the order of the tiles is kept.
  State fold_nearest(int count) const {
    if (count == 0) return Op::identity();
    const int rows = lesser(count, block_.depth);
    const int share = count == rows ? 1 : (count + rows - 1) / rows;
    const int nearest = (rows - 1 - block_.y) * share;
    State state = Op::identity();
#pragma unroll 1
    for (int number = lesser(nearest + share, count) - 1; number >= nearest && nearest >= 0;
         --number) {
      state = Op::combine(state, await_node(find_node(number)));
    }
    __syncthreads();  // the posted states are about to be overwritten
    const bool warp_has_nodes = int(threadIdx.x) / kWarpSize * kWarpSize < rows * block_.width();
    block_.post(state, block_.y, warp_has_nodes ? rows - 1 : 0);
    return block_.read(rows - 1, rows);
  }

  u64* words_;
  int radix_log2_;
  const BlockScan<Op, OneColumn>& block_;
  int tile_;
};

}  // namespace accel
