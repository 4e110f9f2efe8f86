// Finishes the segments that were cut, by merging the states of their pieces in a fixed order.
//
// A thread has one share and one column, which is a bin of a line. It sees to the segment that ends
// first in that share. A block has a band of `depth` shares, whose threads all help with a long
// segment.

#include "groups/shares.cuh"
#include "ops/reducer.cuh"
#include "reduce/tiling.cuh"

namespace accel {

template <class Formula, class Offset, int Rank>
class JoinPieces {
 public:
  struct Parameters {
    Walk<Offset, Rank> walk;
    SmallDivisor width;   // the columns that a block has at a time
    SmallDivisor blocks;  // of one band, which take its columns in turn
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto& walk = p.walk;
    const int width = p.width.value, depth = p.width.divide(kThreads).whole;
    const auto [y, x] = p.width.divide(threadIdx.x);
    const auto [band, block] = p.blocks.divide(blockIdx.x);
    const Index band_start = Index(band) * depth, share = band_start + y;
    const Span span = find_span(arguments, walk.segments, share);

    // Only the first segment to end in a band can have begun before it.
    const bool is_long = depth > 1 && span.first + kLoads < band_start;
    __shared__ Index long_first;
    if (threadIdx.x == 0) long_first = band_start;
    __syncthreads();
    if (is_long && x == 0) long_first = span.first;
    __syncthreads();
    const bool helps = long_first < band_start;
    if (!helps && span.first >= share) return;

    alignas(16) __shared__ State states[kThreads];
    const Index columns = walk.lines.value * walk.bins.value;
#pragma unroll 1
    for (Index first = Index(block) * width; first < columns; first += p.blocks.value * width) {
      const Index column = lesser(first + x, columns - 1);
      const auto cut_state = [&](Piece piece, Index number) {
        return walk.template cut_states<State>(arguments, piece, number, 0) + column;
      };
      State earlier = Op::identity();
      if (helps) {
        const Index own = long_first + y;
        states[threadIdx.x] = gather(cut_state(kLastPiece, own), band_start - own, depth, columns);
        fold_rows<Op>(states, depth, width);
        if (is_long) earlier = states[x];
        __syncthreads();
      }

      const auto [line, bin] = walk.bins.divide(column);
      const Index place = span.segment * Index(walk.bins.value) + bin;
      if (span.first >= share || first + x >= columns || place >= Index(walk.places)) continue;
      const Index near = is_long ? band_start : span.first;
      const State last = *cut_state(kFirstPiece, share);
      earlier = Op::combine(earlier, gather(cut_state(kLastPiece, near), share - near, 1, columns));
      const State whole[] = {Op::combine(earlier, last)};
      write_results<Formula>(arguments, walk.result_at(walk.across.locate(line), place), whole,
                             span.length);
    }
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;

  static constexpr int kLoads = sizeof(State) <= 16 ? 8 : 4;

  struct Span {
    Index segment, length;
    Index first;  // the share in which it begins
  };

  // The cut segment that ends in a share. If there is none, `first` is that share itself.
  static Span find_span(const Arguments& arguments, const Segments<Offset>& segments, Index share) {
    const Span none{0, 0, share};
    if (share >= Index(segments.shares)) return none;
    const auto [segment, position] = segments.cut(arguments, share);
    if (segment >= segments.cut(arguments, share + 1).segment) return none;
    const Index begin = segments.offset(arguments, segment);
    if (position <= begin) return none;
    const i64 first = segments.steps_before(arguments, segment) / segments.steps;
    return {segment, segments.offset(arguments, segment + 1) - begin, Index(first)};
  }

  // Every `stride`-th of so many rows of states.
  static State gather(const State* first, Index rows, int stride, Index columns) {
    const auto combine = [](State a, State b) { return Op::combine(a, b); };
    State state = Op::identity();
#pragma unroll 1
    for (Index row = 0; row < rows; row += kLoads * stride) {
      State loaded[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        const Index own = row + i * stride;
        loaded[i] = own < rows ? first[i64(own) * columns] : Op::identity();
      }
      state = combine(state, fold_pairwise<0, kLoads>([&](int i) { return loaded[i]; }, combine));
    }
    return state;
  }
};

}  // namespace accel
