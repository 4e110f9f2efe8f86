// A reduction whose lanes run along the outputs: for a fastest axis that is kept, or very short.
//
// A block is `depth` rows of `lanes` threads, and each thread owns `Columns` columns. Where the
// outputs are too few to fill whole packs, as with three colour channels, the planner folds several
// rows of the array into one. An output then has several columns, which meet in shared memory.

#include "reduce/tiling.cuh"

namespace accel {

template <int KeptRank, int ReducedRank>
struct ColumnsParameters {
  Tiling<KeptRank> tiling;
  Axes<ReducedRank> reduced;  // of the folded rows
  Work rows;
  Divisor lanes;
  i64 depth;
  i64 fold;  // lanes * Columns == fold * width
  Strides within_fold;
  i64 leftover;  // the columns of a last folded row that is not whole
  i64 packed;    // whether a thread's columns are one aligned pack, in the packed inputs
  i64 direct;    // whether each thread finishes and writes its own outputs
};

template <class Formula, class Accesses, int KeptRank, int ReducedRank, int Columns, int Loads>
class ReduceColumns {
 public:
  using Phase = Formula;
  using Parameters = ColumnsParameters<KeptRank, ReducedRank>;

  static void run(const Arguments& arguments, const Parameters& p) {
    alignas(16) __shared__ State states[kThreads * Columns];
    const int depth = reduce_tile(arguments, p, states, [](Inputs inputs, int) { return inputs; });
    if (!p.direct) finish_tile<Formula>(arguments, p.tiling, states, depth);
  }

  // Leaves rows of states in shared memory, and says how many. `known(inputs, output)` adds any
  // inputs that are no arrays, by the place of the output in the tile.
  template <class Known>
  static int reduce_tile(const Arguments& arguments, const Parameters& p,
                         typename Formula::Op::State* states, Known known) {
    const auto [split, tile] = p.tiling.grid.split_and_tile();
    const auto [y, x] = p.lanes.divide(threadIdx.x);
    const int lanes = p.lanes.value;

    if (y < int(p.depth)) {
      // Without packs, neighbouring lanes take neighbouring columns, so that loads still coalesce.
      const int first = p.packed ? x * Columns : x, spacing = p.packed ? 1 : lanes;
      Thread self{arguments, p, tile};
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        self.column[c] = self.locate_column(first + c * spacing);
        const auto loaded = load_inputs<Inputs, Accesses::invariants()>(arguments, self.column[c]);
        self.invariants[c] = known(loaded, first + c * spacing);
        self.state[c] = Op::identity();
      }
      if (self.output_of(first) < Index(p.tiling.outputs)) self.reduce_share(split, y);

      if (p.direct) {
        self.write(first, spacing);
        return 0;
      }

      State* own = states + y * lanes * Columns;
#pragma unroll
      for (int c = 0; c < Columns; ++c) own[first + c * spacing] = self.state[c];
      if (p.leftover && split == 0 && y == 0) self.reduce_leftover(own, first, spacing);
    }
    return int(p.depth) * int(p.fold);
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;

  // Absent rows cost as much as present ones, which a very short column cannot afford.
  static constexpr int kTailLoads = greater(Loads / 2, lesser(Loads, 3));

  struct Thread {
    const Arguments& arguments;
    const Parameters& p;
    Index tile;
    Offsets column[Columns];
    Inputs invariants[Columns];
    State state[Columns];

    Index output_of(int column) const {
      return tile * Index(p.tiling.grid.width.value) + p.tiling.grid.width.divide(column).remainder;
    }

    // A column past the last output reads that one again, which spares the loop a test.
    Offsets locate_column(int column) const {
      return p.tiling.locate(lesser(output_of(column), Index(p.tiling.outputs) - 1)) +
             p.within_fold.times(p.tiling.grid.width.divide(column).whole);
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
      batch.template load<true>(arguments, present, place, p.packed);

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

    void write(int first, int spacing) const {
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        // Located afresh: keeping the place through the loop would spill registers.
        const Index output = tile * Index(p.tiling.grid.width.value) + first + c * spacing;
        if (output >= Index(p.tiling.outputs)) return;
        write_results<Formula>(arguments, p.tiling.locate(output), state[c], p.tiling.length);
      }
    }

    void reduce_leftover(State* own, int first, int spacing) const {
      const Offsets row = p.reduced.locate(p.rows.total);
      const int end = lesser<int>(p.leftover, first + Columns * spacing);
#pragma unroll 1
      for (int c = first; c < end; c += spacing) {
        const Offsets at = row + locate_column(c);
        const ItemOf<Formula> items[] = {
            Formula::transform(arguments, load_inputs<Inputs>(arguments, at), at[kPosition], true)};
        own[c] = Op::reduce(own[c], items);
      }
    }
  };
};

}  // namespace accel
