// One level of the tree of pieces.cuh, with a thread for each column of each node.

#include "groups/pieces.cuh"

namespace accel {

template <class Formula, class Offset, int Rank>
struct FoldNodes {
  struct Parameters {
    Walk<Offset, Rank> walk;
    Divisor columns;
    i64 spacing;  // the rows that each of a node's children stands for
    i64 rows;     // the rows that the node stands for
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using Op = typename Formula::Op;
    const auto [node, column] = p.columns.divide(Index(blockIdx.x) * kThreads + threadIdx.x);
    const i64 begin = node * p.rows, end = begin + p.rows;
    if (end >= p.walk.segments.shares) return;
    const auto [segment, first_share] = segment_at(arguments, p.walk.segments, end);
    if (first_share > begin || !p.walk.has_place(segment, column)) return;

    auto* states =
        p.walk.template cut_states<typename Op::State>(arguments, kLastPiece, 0, 0) + column;
    states[begin * p.columns.value] =
        merge_rows<Op>(states, p.columns.value, begin, end, p.spacing);
  }
};

}  // namespace accel
