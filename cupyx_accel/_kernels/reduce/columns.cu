// A reduction whose lanes run along the outputs: for a fastest axis that is kept, or very short.
//
// A block is `depth` rows of `lanes` threads, and each thread owns `Columns` columns. Where few
// outputs lie side by side, as with three colour channels, the planner folds several rows of the
// array into one, so that the columns still cover a stretch of memory. An output then has several
// columns, which meet in shared memory.

#include "reduce/tiling.cuh"

namespace accel {

template <int KeptRank, int ReducedRank>
struct ColumnsParameters {
  Tiling<KeptRank> tiling;
  Axes<ReducedRank> reduced;  // of the folded rows
  Work rows;
  Divisor lanes;
  i64 depth;
  Divisor side_by_side;  // outputs; columns run over these, then over a fold, then over the others
  Divisor fold;
  Strides within_fold;
  i64 leftover;  // the rows of a last fold that is not whole
  i64 direct;    // whether each thread finishes and writes its own outputs
};

// With `Packed`, a thread's columns are one aligned pack of the leading input.
template <class Formula, class Accesses, int KeptRank, int ReducedRank, int Columns, int Loads,
          bool Packed>
class ReduceColumns {
 public:
  using Phase = Formula;
  using Parameters = ColumnsParameters<KeptRank, ReducedRank>;

  static void run(const Arguments& arguments, const Parameters& p) {
    alignas(16) __shared__ State states[kThreads * Columns];
    const int depth =
        reduce_tile<true>(arguments, p, states, [](Inputs inputs, int) { return inputs; });
    if (!p.direct) finish_tile<Formula>(arguments, p.tiling, states, depth);
  }

  // Leaves rows of states in shared memory, and says how many. `known(inputs, output)` adds any
  // inputs that are not arrays, by the place of the output in the tile. `MayWrite` is set only
  // where this is the whole kernel, since a phase of another kernel has other outputs than the
  // launch.
  template <bool MayWrite = false, class Known>
  static int reduce_tile(const Arguments& arguments, const Parameters& p,
                         typename Formula::Op::State* states, Known known) {
    const auto [split, tile] = p.tiling.grid.split_and_tile();
    const auto [y, x] = p.lanes.divide(threadIdx.x);
    const int lanes = p.lanes.value;

    if (y < int(p.depth)) {
      // Without packs, neighbouring lanes take neighbouring columns, so that loads still coalesce.
      Thread self{arguments, p, tile, Packed ? x * Columns : x, Packed ? 1 : lanes};
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        const Column column = self.identify(c);
        self.column[c] = self.locate(column);
        const auto loaded = load_inputs<Inputs, Accesses::invariants()>(arguments, self.column[c]);
        self.invariants[c] = known(loaded, column.output);
        self.state[c] = Op::identity();
      }
      if (self.exists(self.identify(0))) self.reduce_share(split, y);

      if constexpr (MayWrite) {
        if (p.direct) {
          self.write();
          return 0;
        }
      }
      self.post(states + y * int(p.fold.value) * self.width(), split == 0 && y == 0);
    }
    return int(p.depth) * int(p.fold.value);
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;

  // Absent rows cost as much as present ones, which a very short column cannot afford.
  static constexpr int kTailLoads = greater(Loads / 2, lesser(Loads, 3));

  struct Column {
    int output;  // within the tile
    int row;     // within the fold
  };

  struct Thread {
    const Arguments& arguments;
    const Parameters& p;
    Index tile;
    int first_column, spacing;
    Offsets column[Columns];
    Inputs invariants[Columns];
    State state[Columns];

    int width() const { return p.tiling.grid.width.value; }

    Column identify(int c) const {
      const int number = first_column + c * spacing;
      if (p.fold.value == 1) return {number, 0};
      const auto [slower, beside] = p.side_by_side.divide(number);
      const auto [outer, row] = p.fold.divide(slower);
      return {int(outer * Index(p.side_by_side.value) + beside), int(row)};
    }

    bool exists(Column own) const {
      return own.output < width() && tile * width() + own.output < Index(p.tiling.outputs);
    }

    // A column past the last output reads that one again, which spares the loop a test.
    Offsets locate(Column own) const {
      const Index output = lesser(tile * width() + own.output, Index(p.tiling.outputs) - 1);
      return p.tiling.locate(output) + p.within_fold.times(own.row);
    }

    void reduce_share(Index split, int y) {
      const Index end = p.rows.end(split), stride = Loads * int(p.depth);
      Index first = p.rows.begin(split);
#pragma unroll 1
      for (; first + stride <= end; first += stride) reduce_batch<Loads, true>(first + y, end);
#pragma unroll 1
      for (; first + y < end; first += kTailLoads * int(p.depth)) {
        reduce_batch<kTailLoads, false>(first + y, end);
      }
    }

    template <int Count, bool Full>
    void reduce_batch(Index first, Index end) {
      Offsets row[Count];
      bool present[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        present[i] = Full || first + i * int(p.depth) < end;
        row[i] = p.reduced.locate(present[i] ? first + i * int(p.depth) : first);
      }

      const auto place = [&](int i, int c) { return row[i] + column[c]; };
      Batch<Inputs, Accesses, Columns, Count> batch;
      batch.load(arguments, present, place);

#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        ItemOf<Formula> items[Count];
#pragma unroll
        for (int i = 0; i < Count; ++i) {
          items[i] = Formula::transform(arguments, batch.at(i, c, invariants[c]),
                                        place(i, c)[kPosition], present[i]);
        }
        state[c] = Op::reduce(state[c], items);
      }
    }

    // Columns are located afresh: keeping their places through the loop would spill registers.
    void write() const {
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        const Column own{first_column + c * spacing, 0};
        if (!exists(own)) return;
        write_results<Formula>(arguments, locate(own), state[c], p.tiling.length, p.tiling.repeats);
      }
    }

    void post(State* rows, bool takes_leftover) const {
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        const Column own = identify(c);
        if (own.output < width()) rows[own.row * width() + own.output] = state[c];
      }
      if (!takes_leftover || !p.leftover) return;
#pragma unroll 1
      for (int c = 0; c < Columns; ++c) {
        const Column own = identify(c);
        if (own.row >= int(p.leftover) || !exists(own)) continue;
        const Offsets at = p.reduced.locate(p.rows.total) + locate(own);
        const ItemOf<Formula> items[] = {
            Formula::transform(arguments, load_inputs<Inputs>(arguments, at), at[kPosition], true)};
        State& posted = rows[own.row * width() + own.output];
        posted = Op::reduce(posted, items);
      }
    }
  };
};

}  // namespace accel
