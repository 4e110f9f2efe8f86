// What the reduction kernels share. A block works on one tile of `width` outputs, and on one split
// of their elements. It leaves rows of states in shared memory, and `finish_tile` does the rest.
#pragma once

#include "common/arrival.cuh"
#include "ops/reducer.cuh"

namespace accel {

// Units of work, dealt out to the splits in contiguous shares.
struct Work {
  i64 total;
  i64 per_split;

  Index begin(Index split) const { return lesser<i64>(split * per_split, total); }
  Index end(Index split) const { return begin(split + 1); }
};

// The splits of a tile merge in groups of `radix`, then the groups likewise, until one is left.
struct MergeTree {
  i64 splits;
  Divisor radix;
  i64 members;  // of all levels, for one tile
  i64 groups;   // likewise
};

// How blocks share out the work.
struct Grid {
  Divisor width;
  Divisor tiles;
  MergeTree tree;

  // Returns the split as the quotient and the tile as the remainder, so that blocks that run
  // together read nearby memory.
  Quotient<Index> split_and_tile() const { return tiles.divide(blockIdx.x); }
};

template <int KeptRank>
struct Tiling {
  Grid grid;
  i64 length;   // of the reduced axes, without those that are broadcast
  i64 repeats;  // the length of the broadcast axes
  Strides origin;
  Axes<KeptRank> kept;
  i64 outputs;

  Offsets locate(Index output) const { return origin.times(1) + kept.locate(output); }
};

template <class Formula>
auto results_of(const Arguments& arguments, const Offsets& at, typename Formula::Op::State state,
                i64 length, i64 repeats) {
  if constexpr (Formula::kRepeats) {
    state = repeated<typename Formula::Op>(state, repeats);
    length *= repeats;
  }
  const auto inputs =
      load_inputs<typename Formula::Inputs, Formula::kInputsOfResults>(arguments, at);
  return Formula::results(arguments, inputs, Formula::project(arguments, state, length));
}

template <class Formula>
void write_results(const Arguments& arguments, const Offsets& at, typename Formula::Op::State state,
                   i64 length, i64 repeats = 1) {
  store_outputs(arguments, at, results_of<Formula>(arguments, at, state, length, repeats));
}

// Folds `depth` rows of states into the first.
template <class Op>
void fold_rows(typename Op::State* states, int depth, int width) {
  __syncthreads();
  while (depth > 1) {
    const int folded = depth / 2;
    depth -= folded;
#pragma unroll 1
    for (int i = threadIdx.x; i < folded * width; i += kThreads) {
      states[i] = Op::combine(states[i], states[i + depth * width]);
    }
    __syncthreads();
  }
}

template <class T>
constexpr int kWidestWord = sizeof(T) % 16 == 0  ? 16
                            : sizeof(T) % 8 == 0 ? 8
                                                 : 4;

// A state in scratch memory, where it moves as whole words, padding included.
template <class State>
using Spilled = Pack<Word<kWidestWord<State>>, sizeof(State) / kWidestWord<State>>;

// Brings `size` rows of states from scratch into fewer rows of shared memory, and says how many.
template <class Op, class State>
int gather_rows(State* states, const Spilled<State>* rows, int size, const Divisor& width) {
  constexpr int kInFlight = sizeof(State) <= 16 ? 4 : 2;
  const int depth = lesser<int>(size, greater<int>(width.divide(kThreads).whole, 1));
  const int stride = depth * int(width.value), count = size * int(width.value);
#pragma unroll 1
  for (int slot = threadIdx.x; slot < stride; slot += kThreads) {
    State state = Op::identity();
#pragma unroll 1
    for (int first = slot; first < count; first += kInFlight * stride) {
      Spilled<State> loaded[kInFlight] = {};
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i * stride < count) loaded[i] = load_from_l2(rows + first + i * stride);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i * stride < count) state = Op::combine(state, reinterpret<State>(loaded[i]));
      }
    }
    states[slot] = state;
  }
  return depth;
}

// Whichever block of a group arrives last merges the group, always in the same order. So no block
// waits, and the answer does not depend on the order of arrival.
template <class Formula, class AnyTiling>
void finish_tile(const Arguments& arguments, const AnyTiling& tiling,
                 typename Formula::Op::State* states, int depth) {
  using Op = typename Formula::Op;
  using State = typename Op::State;
  const int width = tiling.grid.width.value;
  const MergeTree& tree = tiling.grid.tree;
  const auto [split, tile] = tiling.grid.split_and_tile();

  Index members = tree.splits, member = split;
  Index first_row = tile * Index(tree.members), first_counter = tile * Index(tree.groups);
  while (true) {
    fold_rows<Op>(states, depth, width);
    if (members == 1) break;

    auto* rows = static_cast<Spilled<State>*>(arguments.scratch) + i64(first_row) * width;
#pragma unroll 1
    for (int i = threadIdx.x; i < width; i += kThreads) {
      rows[i64(member) * width + i] = reinterpret<Spilled<State>>(states[i]);
    }
    const auto [group, rank] = tree.radix.divide(member);
    const int size = lesser<Index>(tree.radix.value, members - (member - rank));
    if (!arrives_last(static_cast<u32*>(arguments.zeroed) + first_counter + group, size)) return;
    depth = gather_rows<Op>(states, rows + i64(member - rank) * width, size, tiling.grid.width);

    first_row += members;
    members = tree.radix.divide(members - 1).whole + 1;
    first_counter += members;
    member = group;
  }

  const Index first = tile * width;
  const int count = lesser<Index>(width, Index(tiling.outputs) - first);
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += kThreads) {
    write_results<Formula>(arguments, tiling.locate(first + i), states[i], tiling.length,
                           tiling.repeats);
  }
}

}  // namespace accel
