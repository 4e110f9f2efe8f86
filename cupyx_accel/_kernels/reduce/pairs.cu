// A reduction of all pairs of short rows, such as the distances from points to centres.
//
// The outputs form a matrix, and each input moves along its rows or its columns, but not both. The
// inputs stay in the caches, so what counts is instructions. As in a matrix product, a thread takes
// `Rows` by `Columns` outputs, and uses each element that it loads several times.

#include "reduce/tiling.cuh"

namespace accel {

// One side of the matrix. A thread's places are `threads` apart, so that a warp's lie together.
template <int Rank>
struct Side {
  Axes<Rank> axes;
  i64 extent;
  Divisor threads;

  Index place(Index thread, int n) const { return thread + n * Index(threads.value); }
  bool has(Index thread, int n) const { return place(thread, n) < Index(extent); }
  // A place past the end reads the last one again, which spares the loop a test.
  Offsets locate(Index thread, int n) const {
    return axes.locate(lesser(place(thread, n), Index(extent) - 1));
  }
};

// In each of the two `Accesses`, the inputs of the other side count as invariant.
template <class Formula, class RowAccesses, class ColumnAccesses, int RowRank, int ColumnRank,
          int ReducedRank, int Rows, int Columns, int Loads>
class ReducePairs {
 public:
  struct Parameters {
    Strides origin;
    Side<RowRank> rows;
    Side<ColumnRank> columns;
    Axes<ReducedRank> reduced;
    i64 length;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [y, x] = p.columns.threads.divide(Index(blockIdx.x) * kThreads + threadIdx.x);
    if (y >= Index(p.rows.threads.value)) return;

    Thread self{arguments, p};
#pragma unroll
    for (int r = 0; r < Rows; ++r) self.row[r] = p.rows.locate(y, r);
#pragma unroll
    for (int c = 0; c < Columns; ++c) self.column[c] = p.columns.locate(x, c);
#pragma unroll
    for (int n = 0; n < Rows * Columns; ++n) self.state[n] = Op::identity();

    Index first = 0;
#pragma unroll 1
    for (; first + Loads <= Index(p.length); first += Loads) {
      self.template reduce_batch<Loads>(first);
    }
#pragma unroll 1
    for (; first < Index(p.length); ++first) self.template reduce_batch<1>(first);

#pragma unroll
    for (int n = 0; n < Rows * Columns; ++n) {
      const int r = n / Columns, c = n % Columns;
      if (!p.rows.has(y, r) || !p.columns.has(x, c)) continue;
      const Offsets at = p.origin.times(1) + self.row[r] + self.column[c];
      write_results<Formula>(arguments, at, self.state[n], p.length);
    }
  }

 private:
  using Op = typename Formula::Op;
  using Inputs = typename Formula::Inputs;

  struct Thread {
    const Arguments& arguments;
    const Parameters& p;
    Offsets row[Rows];
    Offsets column[Columns];
    typename Op::State state[Rows * Columns];

    template <int Count>
    void reduce_batch(Index first) {
      Offsets step[Count];
      bool present[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        step[i] = p.origin.times(1) + p.reduced.locate(first + i);
        present[i] = true;
      }
      Batch<Inputs, RowAccesses, Rows, Count> of_rows;
      Batch<Inputs, ColumnAccesses, Columns, Count> of_columns;
      of_rows.load(arguments, present, [&](int i, int r) { return step[i] + row[r]; });
      of_columns.load(arguments, present, [&](int i, int c) { return step[i] + column[c]; });

#pragma unroll
      for (int n = 0; n < Rows * Columns; ++n) {
        ItemOf<Formula> items[Count];
#pragma unroll
        for (int i = 0; i < Count; ++i) {
          const Inputs inputs = of_rows.at(i, n / Columns, of_columns.at(i, n % Columns, {}));
          items[i] = Formula::transform(arguments, inputs, step[i][kPosition], true);
        }
        state[n] = Op::reduce(state[n], items);
      }
    }
  };
};

}  // namespace accel
