// Moving windows of any length along any axis, in one pass.
//
// A block holds a tile in shared memory, as in scan/tiles.cu: several whole scans, or a part of one
// below a halo of the rows that its windows reach back to. Each thread takes spans of one column,
// and slides along them as slide.cuh describes. For that it needs the middle that a run's windows
// share, which has up to three parts:
//
//   rows    folded one by one, fewer than a few spans
//   spans   whose totals the block joins by doubling
//   tiles   for a window too long for any halo. The halo then holds only the rows in which the
//           tile's windows start, and gap.cuh gives the total of the tiles in between.

#include "window/gap.cuh"
#include "window/slide.cuh"
#include "window/stretch.cuh"

namespace accel {

// `ColumnRank` is 0 for windows along the fastest axis. A `Span` is odd, so that threads meet in no
// bank, and is cut into runs of `Run`. `Window` is 0 unless it is short enough to compile in.
// `Totals` is the most spans that a thread folds. A `Dense` operand's rows are a `Stretch`.
template <class Formula, bool SkipsNan, int SequenceRank, int ColumnRank, int SlotBytes, int Span,
          int Run, int Window, int Totals, bool HasGap, bool DenseInput, bool DenseOutput,
          bool Direct>
class WindowTiles {
 public:
  struct Parameters {
    Strides origin;
    Axes<SequenceRank> sequence;
    Axes<greater(ColumnRank, 1)> columns;
    i64 row_count;
    i64 column_count;
    i64 group_rows;      // of the scans that share a tile, or of the one that tiles share
    i64 height;          // of a tile, without its halo
    i64 period;          // the lesser of that and a scan's length
    SmallDivisor panel;  // strips whose tiles take turns, while the halos stay in L2
    SmallDivisor stack;  // tiles in a strip
    SmallDivisor tiles;  // in a group
    SmallDivisor width;  // of a tile
    SmallDivisor spans;  // in a period
    i64 depth;           // rows of threads
    Staging staging[2];
    i64 body_slot;  // where the first row after the halo lies, before any shift for alignment
    i64 table_slot;
    i64 window;
    i64 min_count;
    i64 near_window;  // without the gap
    i64 middle_spans;
    GapTree tree;
    i64 lookahead;  // in tiles
    i64 prefetch_spacing;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    Slot* const slots = static_cast<Slot*>(dynamic_shared_memory());
    if constexpr (HasGap) {
      // As in a scan, this keeps DRAM busy while blocks wait for each other.
      if (const TileCoord later(p, blockIdx.x + int(p.lookahead)); p.lookahead && later.exists()) {
        Plane{slots, p.width, later.body}.template prefetch<0, Input>(arguments,
                                                                      p.prefetch_spacing);
      }
    }
    const TileCoord coord(p, claim_tile(arguments.zeroed, HasGap));
    if (!coord.exists()) return;

    const Offsets first = coord.body.locate(0, 0);
    Slot* const inputs = slots + p.body_slot + (DenseInput ? Source::phase(arguments, first) : 0);
    const Rectangle halo = coord.halo();
    start_loading(arguments, p, inputs - halo.rows * int(p.width.value), halo);
    start_loading(arguments, p, inputs, coord.body);
    finish_copies();
    __syncthreads();

    const Thread thread(arguments, p, coord, inputs, halo.rows);
    State* const table = reinterpret_cast<State*>(slots + p.table_slot);
    State gap = Op::identity();
    if constexpr (Totals > 0) {
      State totals[Totals];
      const State share = thread.fold_spans(totals);
      if constexpr (HasGap) {
        __shared__ State posted[kThreads];
        const BlockScan<Op, kOneColumn> block{posted, p.width, thread.x, thread.y, int(p.depth)};
        const Gap<Op, kOneColumn> tree(arguments.zeroed, p.tree, coord.tree, block, coord.index);
        tree.publish(share);
        thread.join_spans(totals, table);
        gap = tree.total();
      } else {
        thread.join_spans(totals, table);
      }
    }

    // Results take the place of elements, or a later one. So the last spans go first.
    Slot* const outputs =
        slots + p.body_slot + Source::kLine + (DenseOutput ? Target::phase(arguments, first) : 0);
    const int depth = p.depth;
#pragma unroll 1
    for (int top = thread.spans - depth; top > -depth; top -= depth) {
      const int number = top + thread.y;
      const bool has_span = thread.works && number >= 0;
      const Place place = thread.place_of(greater(number, 0));
      Output results[Span];
      if (has_span) thread.slide(place, table, gap, results);
      const int size = has_span ? place.column.end - place.first : 0;
      if constexpr (Direct) {
        Output* target = arguments.address<1, Output>(coord.body.locate(place.first, thread.x));
        const Index step = p.sequence.fastest().of[1];
#pragma unroll
        for (int i = 0; i < Span; ++i) {
          if (i < size)
            stream_word<sizeof(Output)>(target + i * step,
                                        reinterpret<Word<sizeof(Output)>>(results[i]));
        }
        continue;
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < Span; ++i) {
        if (i < size)
          outputs[(place.first + i) * thread.width() + thread.x] = reinterpret<Slot>(results[i]);
      }
    }
    if constexpr (Direct) return;
    __syncthreads();
    stage<Target, DenseOutput>(arguments, p, outputs, coord.body, p.staging[1],
                               [&](const auto& tile, const Staging& staging) {
                                 tile.template store_to<1, Output>(arguments, staging);
                               });
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Input = TypeAt<0, typename Formula::Inputs>;
  using Output = TypeAt<0, typename Formula::Outputs>;
  using Slot = Word<SlotBytes>;
  using Column = WindowColumn<Formula, Slot, SkipsNan>;
  using Source = Stretch<0, Input, Slot>;
  using Target = Stretch<1, Output, Slot>;

  static constexpr bool kOneColumn = ColumnRank == 0;
  // Rows that a thread folds at once, where their number is not a span's.
  static constexpr int kBatch = Window ? greater(Window - Run, 1) : 8;

  struct Rectangle {
    const Parameters& p;
    Index top, left;
    int rows, columns;

    Offsets locate(int row, int column) const {
      const Offsets at = p.origin.times(1) + p.sequence.locate(top + row);
      return kOneColumn ? at : at + p.columns.locate(left + column);
    }
  };

  using Plane = Tile<Slot, Rectangle>;

  // Where a tile lies.
  struct TileCoord {
    Rectangle body;
    int index;    // in its group
    int tree;     // the number of its group and strip
    Index above;  // the rows of its scan before it

    TileCoord(const Parameters& p, int number) : body{p} {
      const auto [turn, within_panel] = p.panel.divide(number);
      const auto [panel, down] = p.stack.divide(turn);
      const Quotient<int> group = p.tiles.divide(down);
      const int strip = panel * int(p.panel.value) + within_panel;
      index = group.remainder;
      tree = p.tiles.divide(strip * int(p.stack.value) + down).whole;
      above = index * Index(p.height);
      body.top = group.whole * Index(p.group_rows) + above;
      body.left = strip * Index(p.width.value);
      const Index left_over = lesser(Index(p.group_rows) - above, Index(p.row_count) - body.top);
      body.rows = lesser<Index>(p.height, left_over);
      body.columns = lesser<Index>(p.width.value, Index(p.column_count) - body.left);
    }

    bool exists() const { return body.columns > 0; }

    // As much of it as the scan has.
    Rectangle halo() const {
      const Parameters& p = body.p;
      const Index gap = HasGap ? p.window - p.near_window : 0;
      const int rows = greater<Index>(lesser<Index>(above - gap, p.near_window - 1), 0);
      return {p, rows > 0 ? body.top - gap - rows : body.top, body.left, rows, body.columns};
    }
  };

  template <class Operand, bool Dense, class Move>
  static void stage(const Arguments& arguments, const Parameters& p, Slot* slots,
                    const Rectangle& rectangle, const Staging& staging, Move move) {
    if constexpr (Dense) {
      const int size = rectangle.rows * int(p.width.value);
      Operand::split(arguments, slots, rectangle.locate(0, 0), size, move);
    } else {
      move(Plane{slots, p.width, rectangle}, staging);
    }
  }

  static void start_loading(const Arguments& arguments, const Parameters& p, Slot* slots,
                            const Rectangle& rectangle) {
    stage<Source, DenseInput>(arguments, p, slots, rectangle, p.staging[0],
                              [&](const auto& tile, const Staging& staging) {
                                tile.template start_loading<0, Input>(arguments, staging);
                              });
  }

  // Of a span. Rows count from the first after the halo.
  struct Place {
    Column column;  // the part in the span's own scan
    int first;      // row
    int number;     // among the tile's spans; those of the halo are negative
    int earlier;    // spans of its scan that the table holds before it
  };

  class Thread {
   public:
    int x, y, spans;
    bool works;

    Thread(const Arguments& arguments, const Parameters& p, const TileCoord& coord,
           const Slot* inputs, int halo_rows)
        : arguments_(arguments), p_(p), coord_(coord), inputs_(inputs), halo_rows_(halo_rows) {
      const int thread = threadIdx.x;
      const auto position = kOneColumn ? Quotient<int>{thread, 0} : p.width.divide(thread);
      x = position.remainder;
      y = position.whole;
      works = kOneColumn || (y < p.depth && x < coord.body.columns);
      const u32 rows = coord.body.rows, period = p.period;
      spans = rows < period ? (rows + Span - 1) / Span : rows / period * int(p.spans.value);
    }

    int width() const { return kOneColumn ? 1 : int(p_.width.value); }

    Place place_of(int number) const {
      const auto [scan, span] = number < 0 ? Quotient<int>{0, number} : p_.spans.divide(number);
      const int top = scan * int(p_.period), end = lesser(top + int(p_.period), coord_.body.rows);
      const Column column{arguments_, inputs_ + x, width(), top - halo_rows_, end};
      return {column, top + span * Span, number, span + halo_spans()};
    }

    // Gives this thread's share of the total of the tile, without the halo.
    State fold_spans(State (&totals)[greater(Totals, 1)]) const {
      State share = Op::identity();
#pragma unroll
      for (int i = 0; i < Totals; ++i) {
        totals[i] = Op::identity();
        if (!has_total(i)) continue;
        const auto [column, first, number, earlier] = place_of(number_of_total(i));
        totals[i] = column.begin <= first && first + Span <= column.end
                        ? column.template fold_all<Span>(first)
                        : column.template fold<kBatch>(first, first + Span);
        if (number >= 0) share = Op::combine(share, totals[i]);
      }
      return share;
    }

    // Leaves in the table, for each span, the total of the `middle_spans` that end with it. Their
    // number is built up from its highest bit: each step doubles it, and may add one.
    void join_spans(const State (&totals)[greater(Totals, 1)], State* table) const {
      const int wanted = p_.middle_spans;
      State joined[Totals];
      int earlier[Totals];
#pragma unroll
      for (int i = 0; i < Totals; ++i) {
        joined[i] = totals[i];
        earlier[i] = place_of(number_of_total(i)).earlier;
      }
#pragma unroll 1
      for (int bit = 30 - __clz(wanted);; --bit) {
#pragma unroll
        for (int i = 0; i < Totals; ++i) {
          if (has_total(i)) table[entry_of(number_of_total(i))] = joined[i];
        }
        __syncthreads();
        if (bit < 0) return;
        const int held = wanted >> (bit + 1), extra = wanted >> bit & 1;
#pragma unroll
        for (int i = 0; i < Totals; ++i) {
          if (!has_total(i)) continue;
          const auto back = [&](int distance) {
            return look_back(table, number_of_total(i), earlier[i], distance);
          };
          if (extra) joined[i] = Op::combine(back(1), totals[i]);
          joined[i] = Op::combine(back(held + extra), joined[i]);
        }
        __syncthreads();
      }
    }

    void slide(const Place& place, const State* table, State gap, Output (&results)[Span]) const {
      const Column& column = place.column;
      const int near_window = Window ? Window : int(p_.near_window);
      const Index window = Window ? Window : Index(p_.window), min_count = p_.min_count;
      // The first row whose window lies within the scan.
      const int first_whole =
          column.begin + halo_rows_ +
          int(greater<Index>(lesser<Index>(window - 1 - coord_.above, p_.height), 0));

      for_each_index<0, (Span + Run - 1) / Run>([&](auto index) {
        constexpr int kSkipped = decltype(index)::value * Run;
        const int first = place.first + kSkipped;
        if (kSkipped > 0 && first >= column.end) return;
        const int last = first - (Totals > 0 ? int(p_.middle_spans) * Span : 0);
        State middle = Window == Run
                           ? Op::identity()
                           : column.template fold<kBatch>(first - near_window + Run, last);
        if constexpr (Totals > 0)
          middle = Op::combine(middle, look_back(table, place.number, place.earlier, 1));
        if constexpr (HasGap) middle = Op::combine(gap, middle);

        column.template slide<Run>(first, near_window, middle, min_count, [&](int i, State state) {
          if (kSkipped + i >= Span) return;
          bool has_enough = i >= first_whole - first;
          if constexpr (SkipsNan) has_enough = state.count >= decltype(state.count)(min_count);
          const auto answer = Formula::project(arguments_, state, window);
          const auto checked = has_enough ? answer : not_a_number<Widened<decltype(answer)>>();
          results[kSkipped + i] = get<0>(Formula::results(arguments_, {}, checked));
        });
      });
    }

   private:
    int halo_spans() const { return p_.tiles.value > 1 ? int(p_.middle_spans) : 0; }
    int number_of_total(int i) const { return i * int(p_.depth) + y - halo_spans(); }
    bool has_total(int i) const { return works && number_of_total(i) < spans; }
    int entry_of(int number) const { return (number + halo_spans()) * width() + x; }

    State look_back(const State* table, int number, int earlier, int distance) const {
      return distance <= earlier ? table[entry_of(number - distance)] : Op::identity();
    }

    const Arguments& arguments_;
    const Parameters& p_;
    const TileCoord& coord_;
    const Slot* inputs_;
    int halo_rows_;
  };
};

}  // namespace accel
