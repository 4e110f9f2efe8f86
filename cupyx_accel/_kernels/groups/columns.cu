// A reduction of segments that lie across the axis that is fastest in memory. A thread walks its
// share of `Size` lines.
//
// It loads `Loads` rows at a time, wherever the segments end, so short ones do not starve it. If
// `Ordered`, the rows come in the order of their sorted labels.

#include "groups/shares.cuh"

namespace accel {

template <class Formula, class Offset, int Rank, bool Ordered, int Size, int Loads>
class SegmentColumns {
 public:
  struct Parameters {
    Walk<Offset, Rank> walk;
    Divisor threads;  // for a row
    i64 packs;        // in a row
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [number, pack] = p.threads.divide(Index(blockIdx.x) * kThreads + threadIdx.x);
    if (number >= Index(p.walk.segments.shares) || pack >= Index(p.packs)) return;
    const Share<Formula, Offset, Rank> share(arguments, p.walk, number, pack * Size);
    const Value* line = arguments.address<kValues, Value>(share.start);

    Index segment = share.from.segment, begin = share.offset(segment);
    Index end = share.end_of_piece(segment), next_end = share.end_of_piece(segment + 1);
    State states[Size];
    clear(states);
    Positions next = positions_from(arguments, share.from.position, share.to.position);
#pragma unroll 1
    for (Index first = share.from.position;; first += Loads) {
      Rows rows{next};
      rows.load(line, p.walk.along.of[kValues], share.to.position - first);
      // The next rows can then be loaded without a wait for their order.
      next = positions_from(arguments, first + Loads, share.to.position);
#pragma unroll 1
      while (true) {
        const int low = clamped<Index>(begin - first, 0, Loads);
        const int high = clamped<Index>(end - first, 0, Loads);
        if (low < high) rows.reduce(arguments, states, (1u << high) - (1u << low));
        if (end > first + Loads) break;

        share.finish(segment, begin, end, states, segment);
        if (++segment > share.to.segment) return;
        begin = end, end = next_end, next_end = share.end_of_piece(segment + 1);
        clear(states);
      }
    }
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Value = ValueOf<Formula>;
  using Unit = Pack<Value, Size>;

  static void clear(State (&states)[Size]) {
#pragma unroll
    for (int c = 0; c < Size; ++c) states[c] = Op::identity();
  }

  using Positions = Pack<Index, Loads>;

  static Positions positions_from(const Arguments& arguments, Index first, Index end) {
    Positions positions;
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      const Index at = first + i;
      positions.at[i] = Ordered && at < end ? load_element<Index, kOrder>(arguments, at) : at;
    }
    return positions;
  }

  struct Rows {
    Positions positions;
    Word<sizeof(Unit)> words[Loads] = {};

    void load(const Value* line, Index stride, Index count) {
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        if (i < count) words[i] = load_word<sizeof(Unit)>(line + positions.at[i] * stride);
      }
    }

    // `chosen` has a bit for each row.
    void reduce(const Arguments& arguments, State (&states)[Size], u32 chosen) const {
#pragma unroll
      for (int c = 0; c < Size; ++c) {
        ItemOf<Formula> items[Loads];
#pragma unroll
        for (int i = 0; i < Loads; ++i) {
          const Value value = reinterpret<Unit>(words[i]).at[c];
          items[i] = item_of<Formula>(arguments, value, positions.at[i], chosen >> i & 1);
        }
        states[c] = Op::reduce(states[c], items);
      }
    }
  };
};

}  // namespace accel
