// The pieces of cut segments, and the tree that keeps a long segment from being one long chain.
//
// The states of the shares' last pieces form a table, with a column for each bin of each line. If a
// segment covers a whole aligned node of `radix` rows, fold.cu merges them into the node's first
// row; then likewise for nodes of such nodes. join.cu merges what is left, always in the same
// order.
#pragma once

#include "groups/shares.cuh"
#include "ops/reducer.cuh"

namespace accel {

// A segment, as seen from a cut within it.
struct CutSegment {
  Index segment;
  // This is the share in which the segment begins or, if the cut divides no segment, the share
  // after the cut.
  Index first_share;
};

template <class Offset>
CutSegment segment_at(const Arguments& arguments, const Segments<Offset>& segments, Index cut) {
  const auto [segment, position] = segments.cut(arguments, cut);
  if (position <= segments.offset(arguments, segment)) return {segment, cut};
  return {segment, Index(segments.steps_before(arguments, segment) / segments.steps)};
}

// Merges every `spacing`-th row of one column of the table, from `begin` up to `end`.
template <class Op, class State>
State merge_rows(const State* column, Index columns, Index begin, Index end, Index spacing) {
  constexpr int kLoads = sizeof(State) <= 16 ? 8 : 4;
  const auto combine = [](State a, State b) { return Op::combine(a, b); };
  State state = Op::identity();
#pragma unroll 1
  for (Index first = begin; first < end; first += kLoads * spacing) {
    State loaded[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const Index row = first + i * spacing;
      loaded[i] = row < end ? column[i64(row) * columns] : Op::identity();
    }
    state = combine(state, fold_pairwise<0, kLoads>([&](int i) { return loaded[i]; }, combine));
  }
  return state;
}

}  // namespace accel
