// Moving windows of any length along any axis, in one pass.
//
// A block holds a tile in shared memory, as in scan/tiles.cu: several whole scans, or a part of one
// below a halo of the rows that its windows reach back to. Each thread takes spans of one column,
// and slides along them as slide.cuh describes. For that it needs the middle that a run's windows
// share, which has up to three parts:
//
//   rows    no more than a few spans' worth, which it folds itself
//   spans   whose totals the block shares, in span_table.cuh
//   tiles   for a window too long for any halo. The halo then holds only the rows in which the
//           tile's windows start, and gap.cuh gives the total of the tiles in between.

#include "window/gap.cuh"
#include "window/slide.cuh"
#include "window/span_table.cuh"
#include "window/tiling.cuh"

namespace accel {

enum class Middle { kRows, kSpans, kTiles };  // the largest part that a middle has

// `ColumnRank` is 0 for windows along the fastest axis. A `Span` is odd, so that threads meet in no
// bank; a short window cuts it into runs of `Run`. `Window` is 0 unless it is compiled in. Where a
// warp's results are neighbours in memory, it `StoresDirectly`.
template <class Formula, bool SkipsNan, int SequenceRank, int ColumnRank, int Span, int Run,
          int Window, Middle Parts, Rows InputRows, Rows OutputRows, bool StoresDirectly>
class WindowTiles {
 public:
  using Tiling = WindowTiling<SequenceRank, ColumnRank>;

  struct Parameters {
    Tiling tiling;
    i64 period;          // the lesser of a scan's length and a tile's height
    SmallDivisor spans;  // in a period
    i64 depth;           // rows of threads
    Staging staging[2];
    i64 body_slot;  // of the first row after the halo, before any shift
    i64 table_slot;
    i64 window;
    i64 min_count;
    i64 near_window;  // the window, less the rows of the gap
    i64 middle_spans;
    i64 halo_spans;  // `middle_spans` if tiles have a halo, else 0
    SpanCounts span_counts;
    GapTree tree;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Coord coord = p.tiling.locate_tile(claim_tile(arguments.zeroed, Parts == Middle::kTiles));
    if (coord.body.columns <= 0) return;
    const auto halo = coord.halo(p.window - p.near_window, p.near_window - 1);

    Slot* const body = static_cast<Slot*>(dynamic_shared_memory()) + p.body_slot;
    Slot* const inputs = body + Source::shift(arguments, coord.body);
    const WindowTiles thread(arguments, p, coord, inputs, halo.rows);
    Source::start_loading(arguments, inputs - halo.rows * thread.pitch(), halo, p.staging[0]);
    Source::start_loading(arguments, inputs, coord.body, p.staging[0]);
    finish_copies();
    __syncthreads();

    const State gap = thread.share_totals();

    // A result takes the place of its element, or of a later one. So the last spans go first.
    Slot* const outputs = body + Source::kLine + Target::shift(arguments, coord.body);
#pragma unroll 1
    for (int end = thread.spans_; end > 0; end -= int(p.depth)) {
      const int number = end - int(p.depth) + thread.y_;
      const bool has_span = thread.works_ && number >= 0;
      const Place place = thread.place_of(greater(number, 0));
      Output results[Span];
      if (has_span) thread.slide(place, gap, results);
      if constexpr (!StoresDirectly) __syncthreads();
      if (has_span) thread.write(place, results, outputs);
    }
    if constexpr (!StoresDirectly) {
      __syncthreads();
      if constexpr (kIsClipped) {
        thread.store_whole_windows(outputs);
      } else {
        Target::store(arguments, outputs, coord.body, p.staging[1]);
      }
    }
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Output = TypeAt<0, typename Formula::Outputs>;
  using Slot = Word<sizeof(Output)>;  // no input is wider
  using Source = Mover<0, TypeAt<0, typename Formula::Inputs>, Slot, InputRows>;
  using Target = Mover<1, Output, Slot, OutputRows>;
  using Coord = typename Tiling::Coord;
  using Column = WindowColumn<Formula, Slot, SkipsNan>;

  static constexpr bool kOneColumn = ColumnRank == 0, kIsClipped = OutputRows == Rows::kClipped;

  // Says where a span lies. Rows and spans count from the first after the halo.
  struct Place {
    Column column;  // the part of it in the span's own scan
    int scan;       // in the tile
    int span;       // in the scan
    int row;
  };

  WindowTiles(const Arguments& arguments, const Parameters& p, const Coord& coord,
              const Slot* inputs, int halo_rows)
      : arguments_(arguments), p_(p), coord_(coord), inputs_(inputs), halo_rows_(halo_rows) {
    const int thread = threadIdx.x;
    const auto [y, x] = kOneColumn ? Quotient<int>{thread, 0} : p.tiling.width.divide(thread);
    x_ = x;
    y_ = y;
    works_ = kOneColumn || (y < int(p.depth) && x < coord.body.columns);
    const u32 rows = coord.body.rows, period = p.period;
    spans_ = rows <= period ? (rows + Span - 1) / Span : rows / period * int(p.spans.value);
  }

  int width() const { return kOneColumn ? 1 : int(p_.tiling.width.value); }
  int pitch() const { return InputRows == Rows::kSkewed ? int(p_.tiling.pitch) : width(); }

  Place place_of(int number) const {
    const auto [scan, span] = number < 0 ? Quotient<int>{0, number} : p_.spans.divide(number);
    const int top = scan * int(p_.period), end = lesser(top + int(p_.period), coord_.body.rows);
    const Column column{arguments_, inputs_ + x_, pitch(), top - halo_rows_, end};
    return {column, scan, span, top + span * Span};
  }

  SpanTable<Op> table() const {
    Slot* const start = static_cast<Slot*>(dynamic_shared_memory()) + p_.table_slot;
    return {reinterpret_cast<State*>(start) + x_, width(), p_.span_counts};
  }

  // Fills the table, and gives the total of the gap. The whole block takes part.
  State share_totals() const {
    if constexpr (Parts == Middle::kRows) return Op::identity();
    const int halo_spans = p_.halo_spans;
    State share = Op::identity();  // of the tile's own total
#pragma unroll 1
    for (int number = y_ - halo_spans; works_ && number < spans_; number += int(p_.depth)) {
      const auto [column, scan, span, row] = place_of(number);
      const State total = column.template total<Span>(row);
      table()[halo_spans + number] = total;
      if (number >= 0) share = Op::combine(share, total);
    }

    const auto join = [&] { table().join(works_ ? y_ : -1, halo_spans + spans_); };
    if constexpr (Parts == Middle::kTiles) {
      __shared__ State posted[kThreads];
      const BlockScan<Op, kOneColumn> block{posted, p_.tiling.width, x_, y_, int(p_.depth)};
      const Gap<Op, kOneColumn> gap(arguments_.zeroed, p_.tree, coord_.group, block, coord_.index);
      gap.publish(share);
      join();  // while the tiles before publish theirs
      return gap.total();
    } else {
      join();
      return Op::identity();
    }
  }

  // Returns the total of the middle that a span's windows share, without its loose rows.
  State middle_of(const Place& place, State gap) const {
    if constexpr (Parts == Middle::kRows) return Op::identity();
    const State spans = table().middle_before(place.scan, int(p_.halo_spans) + place.span);
    return Parts == Middle::kTiles ? Op::combine(gap, spans) : spans;
  }

  // Counts the span's windows that reach beyond the start of the scan.
  int count_cut_short(const Place& place, Index window) const {
    const Index behind = coord_.above + place.span * Span;
    return greater<Index>(lesser<Index>(window - 1 - behind, Span), 0);
  }

  void slide(const Place& place, State gap, Output (&results)[Span]) const {
    constexpr bool kIsLong = Parts != Middle::kRows;
    const Index window = Window ? Window : Index(p_.window);
    const int near_window = Window ? Window : int(p_.near_window);
    const int loose = near_window - Run - (kIsLong ? int(p_.middle_spans) * Span : 0);
    const State middle = middle_of(place, gap);
    const int cut_short = count_cut_short(place, window);

    for_each_index<0, (Span + Run - 1) / Run>([&](auto index) {
      constexpr int kSkipped = decltype(index)::value * Run;
      const int first = place.row + kSkipped;
      if (kSkipped > 0 && first >= place.column.end) return;
      const WindowRun<Run> run{first, near_window, loose};
      place.column.template slide<kIsLong>(run, middle, [&](int i, State state) {
        if (kSkipped + i >= Span) return;
        auto answer = Formula::project(arguments_, state, window);
        using Real = decltype(answer);
        bool has_too_few = kSkipped + i < cut_short;
        if constexpr (SkipsNan) has_too_few = state.count < Real(Index(p_.min_count));
        if (has_too_few) answer = not_a_number<Real>();
        results[kSkipped + i] = get<0>(Formula::results(arguments_, {}, answer));
      });
    });
  }

  void write(const Place& place, const Output (&results)[Span], Slot* outputs) const {
    Output* const target = arguments_.address<1, Output>(coord_.body.locate(place.row, x_));
    const Index step = p_.tiling.sequence.fastest().of[1];
#pragma unroll
    for (int i = 0; i < Span; ++i) {
      if (i >= place.column.end - place.row) continue;
      const Slot result = reinterpret<Slot>(results[i]);
      if constexpr (StoresDirectly) {
        if (!kIsClipped || i >= count_cut_short(place, p_.window)) store(target + i * step, result);
      } else {
        outputs[(place.row + i) * width() + x_] = result;
      }
    }
  }

  // A clipped output has no room between its scans, so the fastest axis of the sequence is one
  // scan.
  void store_whole_windows(const Slot* outputs) const {
    const Divisor& length = p_.tiling.sequence.axis[SequenceRank - 1].extent;
#pragma unroll 4
    for (int row = y_; works_ && row < coord_.body.rows; row += int(p_.depth)) {
      const Index place = SequenceRank == 1 ? coord_.body.top + row
                                            : length.divide(coord_.body.top + row).remainder;
      if (place < Index(p_.window) - 1) continue;
      store(arguments_.address<1, Output>(coord_.body.locate(row, x_)),
            outputs[row * width() + x_]);
    }
  }

  const Arguments& arguments_;
  const Parameters& p_;
  const Coord& coord_;
  const Slot* inputs_;
  int halo_rows_;
  int x_, y_;
  int spans_;  // in a column of the tile
  bool works_;
};

}  // namespace accel
