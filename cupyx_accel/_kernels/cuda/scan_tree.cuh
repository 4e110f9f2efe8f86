// How a tile of a scan learns what the tiles before it add up to, with the same bits on every run.
//
// Tile totals are the leaves of a tree in zeroed memory. The last tile of a group of siblings also
// publishes the group's total, one level up. A tile's prefix is then made of its earlier siblings
// at each level: always the same nodes in the same order, however the blocks were scheduled.
//
// A node's total covers only the last scan that runs through it, and a tile reads only the nodes
// that its own scan ran through. So one tree serves any number of scans laid end to end.
#pragma once

#include "scan_board.cuh"

namespace accel {

struct TreeShape {
  i64 tiles;
  i64 radix_log2;
  i64 levels;
  i64 nodes;  // of all levels
};

template <class Op, bool OneColumn>
class TileTree {
 public:
  using State = typename Op::State;

  // Each strip of columns has a tree of its own.
  TileTree(u64* trees, const TreeShape& shape, const Board<Op, OneColumn>& board, Index strip,
           Index tile)
      : words_(trees + strip * shape.nodes * kWords * board.width() + board.x),
        shape_(shape),
        board_(board),
        tile_(tile) {}

  // The top row of threads holds `total`. It belongs to a scan that began in tile `since`.
  void publish(State total, Index since) const {
    Index level_start = 0;
#pragma unroll 1
    for (int level = 0;; ++level) {
      const Index index = above(tile_, level);
      if (board_.y == 0) store_node(level_start + index, total);
      const bool closes_group = (~index & digit_mask()) == 0;
      if (!closes_group) return;
      total = Op::combine(fold_siblings(level, level + 1, since), total);
      level_start += nodes_in(level);
    }
  }

  // The state, up to this tile, of a scan that began in tile `since`.
  State prefix(Index since) const { return fold_siblings(0, shape_.levels, since); }

 private:
  static constexpr int kWords = kWordsIn<State>;
  // Every word carries its own mark, so no value can be mistaken for "not ready", and no fence is
  // needed between the words of a wide state.
  static constexpr u64 kReady = 1ull << 32;

  Index digit_mask() const { return (1 << int(shape_.radix_log2)) - 1; }
  Index above(Index tile, int level) const { return tile >> (level * int(shape_.radix_log2)); }
  Index nodes_in(int level) const {
    return above(shape_.tiles - 1, level);
  }  // none for the last tile
  u64* word(Index node, int i) const { return words_ + (i64(node) * kWords + i) * board_.width(); }

  void store_node(Index node, State state) const {
    const auto words = reinterpret<Words<State>>(state);
#pragma unroll
    for (int i = 0; i < kWords; ++i) store_relaxed(word(node, i), kReady | words.at[i]);
  }

  State await_node(Index node) const {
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

  int count_siblings(int level, Index since) const {
    const Index index = above(tile_, level);
    return lesser(index & digit_mask(), index - above(since, level));
  }

  // Siblings are numbered from the nearest, through the levels from `lowest` up.
  Index find_sibling(int number, int lowest, Index since) const {
    Index level_start = 0;
#pragma unroll 1
    for (int level = 0;; ++level) {
      const int count = level < lowest ? 0 : count_siblings(level, since);
      if (number < count) return level_start + above(tile_, level) - 1 - number;
      number -= count;
      level_start += nodes_in(level);
    }
  }

  // The whole block takes part: the rows of threads share out the nodes.
  State fold_siblings(int lowest, int end, Index since) const {
    int count = 0;
#pragma unroll 1
    for (int level = lowest; level < end; ++level) count += count_siblings(level, since);
    if (count == 0) return Op::identity();

    // Oldest first, which leaves the newest more time to arrive.
    const int rows = lesser(count, board_.depth);
    State state = Op::identity();
#pragma unroll 1
    for (int number = board_.y < rows ? count - 1 - board_.y : -1; number >= 0; number -= rows) {
      state = Op::combine(state, await_node(find_sibling(number, lowest, since)));
    }
    __syncthreads();  // the board is about to be overwritten
    const bool warp_has_nodes = int(threadIdx.x) / kWarpSize * kWarpSize < rows * board_.width();
    board_.post(state, board_.y, warp_has_nodes ? rows - 1 : 0);
    return board_.read(rows - 1, rows);
  }

  u64* words_;
  const TreeShape& shape_;
  const Board<Op, OneColumn>& board_;
  Index tile_;
};

}  // namespace accel
