// Finishes the segments that were cut, from the tree of pieces.cuh.
//
// At most one of them ends in each share. So a team of threads takes either one share or one
// segment, whichever are fewer, and its threads take the columns in turn.

#include "groups/pieces.cuh"

namespace accel {

template <class Formula, class Offset, int Rank>
class JoinPieces {
 public:
  struct Parameters {
    Walk<Offset, Rank> walk;
    Divisor team;
    i64 levels;
    i64 radix_log2;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto& walk = p.walk;
    const auto& segments = walk.segments;
    const auto [team, member] = p.team.divide(Index(blockIdx.x) * kThreads + threadIdx.x);
    if (team >= Index(lesser(segments.count, segments.shares))) return;
    const bool by_segment = segments.count < segments.shares;
    const Index share = by_segment ? last_share_of(arguments, segments, team) : team;
    const auto [segment, first_share] = segment_at(arguments, segments, share);
    if (first_share >= share || (by_segment && segment != team)) return;
    if (segment >= segments.cut(arguments, share + 1).segment) return;

    const Index length =
        segments.offset(arguments, segment + 1) - segments.offset(arguments, segment);
    const Index columns = walk.lines.value * walk.bins.value;
    const State* table = walk.template cut_states<State>(arguments, kLastPiece, 0, 0);
    const State* ends = walk.template cut_states<State>(arguments, kFirstPiece, share, 0);
#pragma unroll 1
    for (Index column = member; column < columns; column += Index(p.team.value)) {
      if (!walk.has_place(segment, column)) continue;
      const auto [line, bin] = walk.bins.divide(column);
      const Index place = segment * Index(walk.bins.value) + bin;
      const State end = ends[column];
      const State whole[] = {
          Op::combine(merge_tree(p, table + column, columns, first_share, share), end)};
      const Index at = walk.result_at(walk.across.locate(line), place);
      write_or_accumulate<Formula>(arguments, walk, at, whole, length);
    }
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;

  static Index last_share_of(const Arguments& arguments, const Segments<Offset>& segments,
                             Index segment) {
    return (segments.steps_before(arguments, segment + 1) - 1) / segments.steps;
  }

  // Merges rows `begin` up to `end`. It climbs the tree from both ends, as far as whole nodes lie
  // between them.
  static State merge_tree(const Parameters& p, const State* column, Index columns, Index begin,
                          Index end) {
    State state = Op::identity();
    Index spacing = 1;
#pragma unroll 1
    for (int level = 0; level < int(p.levels); ++level) {
      const Index rows = spacing << int(p.radix_log2);
      const Index low = (begin + rows - 1) & -rows, high = end & -rows;
      if (low >= high) break;
      state = Op::combine(state, merge_rows<Op>(column, columns, begin, low, spacing));
      state = Op::combine(state, merge_rows<Op>(column, columns, high, end, spacing));
      begin = low, end = high, spacing = rows;
    }
    return Op::combine(state, merge_rows<Op>(column, columns, begin, end, spacing));
  }
};

}  // namespace accel
