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
    Divisor packs;  // in a row
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [number, pack] = p.packs.divide(Index(blockIdx.x) * kThreads + threadIdx.x);
    if (number >= Index(p.walk.segments.shares)) return;
    const Share<Formula, Offset, Rank> share(arguments, p.walk, number, pack * Size);
    const Value* line = arguments.address<kValues, Value>(share.start);

    Index segment = share.from.segment, begin = share.offset(segment);
    Index end = share.end_of_piece(segment), next_end = share.end_of_piece(segment + 1);
    State states[Size];
    clear(states);
#pragma unroll 1
    for (Index first = share.from.position;; first += Loads) {
      Rows rows;
      rows.load(arguments, line, p.walk.along.of[kValues], first, share.to.position - first);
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

  struct Rows {
    Index positions[Loads];
    Word<sizeof(Unit)> words[Loads] = {};

    void load(const Arguments& arguments, const Value* line, Index stride, Index first,
              Index count) {
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        positions[i] = first + i;
        if (Ordered && i < count) positions[i] = load_element<Index, kOrder>(arguments, first + i);
      }
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        if (i < count) words[i] = load_word<sizeof(Unit)>(line + positions[i] * stride);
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
          items[i] = item_of<Formula>(arguments, value, positions[i], chosen >> i & 1);
        }
        states[c] = Op::reduce(states[c], items);
      }
    }
  };
};

}  // namespace accel
