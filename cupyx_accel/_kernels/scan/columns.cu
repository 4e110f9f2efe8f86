// Scans along a slow axis that are short, or very many. Each thread walks whole columns, so no two
// ever meet.

#include "scan/thread_scan.cuh"

namespace accel {

template <class Formula, bool Exclusive, int ColumnRank, int Columns, int Loads>
struct ScanColumns {
  using Inputs = typename Formula::Inputs;

  struct Parameters {
    Strides origin;
    Axes<ColumnRank> columns;
    i64 column_count;
    Strides along;
    i64 length;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    ThreadScan<Formula, Exclusive> scans[Columns];
    Offsets top[Columns];
    int length[Columns];
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
      const Index column = (Index(blockIdx.x) * Columns + c) * kThreads + threadIdx.x;
      length[c] = column < Index(p.column_count) ? int(p.length) : 0;
      top[c] = p.origin.times(1) + p.columns.locate(lesser(column, Index(p.column_count) - 1));
      scans[c].start_from(Formula::Op::identity());
    }

#pragma unroll 1
    for (int first = 0; first < length[0]; first += Loads) {
      const auto locate = [&](int i, int c) { return top[c] + p.along.times(first + i); };
      Inputs loaded[Loads][Columns] = {};
#pragma unroll
      for (int n = 0; n < Loads * Columns; ++n) {
        const int i = n / Columns, c = n % Columns;
        if (first + i < length[c]) loaded[i][c] = load_coherently(arguments, locate(i, c));
      }
#pragma unroll
      for (int n = 0; n < Loads * Columns; ++n) {
        const int i = n / Columns, c = n % Columns;
        if (first + i < length[c]) {
          store_outputs(arguments, locate(i, c),
                        scans[c].step(arguments, loaded[i][c], Loads - 1 - i));
        }
      }
#pragma unroll
      for (int c = 0; c < Columns; ++c) scans[c].settle();
    }
  }

  // This avoids read-only loads, which a compiler may move past the stores of a scan in place.
  static Inputs load_coherently(const Arguments& arguments, const Offsets& at) {
    Inputs inputs;
    for_each_index<0, kInputs>([&](auto index) {
      constexpr int k = decltype(index)::value;
      using Stored = TypeAt<k, Inputs>;
      const auto word = load_word_from_l2<sizeof(Stored)>(arguments.address<k, Stored>(at));
      set<k>(inputs, reinterpret<Stored>(word));
    });
    return inputs;
  }
};

}  // namespace accel
