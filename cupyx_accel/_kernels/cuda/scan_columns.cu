// Many short scans along a slow axis. Each thread walks whole columns, so no two ever meet.

#include "scan_walk.cuh"

namespace accel {

template <class Task, bool Exclusive, int ColumnRank, int Columns, int Loads>
struct ScanColumns {
  using Input = typename Task::Reader::Stored;
  using Output = typename Task::Writer::Stored;

  struct Parameters {
    Step origin;
    Axes<ColumnRank> columns;
    i64 column_count;
    Step along;
    i64 length;
  };

  static void run(const Memory& memory, const Parameters& p) {
    const auto* input = static_cast<const Input*>(memory.input);
    auto* output = static_cast<Output*>(memory.output);
    Walk<Task, Exclusive> walks[Columns];
    Offsets top[Columns];
    int length[Columns];
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
      const Index column = (Index(blockIdx.x) * Columns + c) * kThreads + threadIdx.x;
      length[c] = column < Index(p.column_count) ? int(p.length) : 0;
      top[c] = p.origin.times(1) + p.columns.locate(lesser(column, Index(p.column_count) - 1));
      walks[c].start_from(Task::Op::identity());
    }

#pragma unroll 1
    for (int first = 0; first < length[0]; first += Loads) {
      const auto locate = [&](int i, int c) { return top[c] + p.along.times(first + i); };
      // Not read-only loads, which a compiler may move past the stores of a scan in place.
      Word<sizeof(Input)> loaded[Loads][Columns] = {};
#pragma unroll
      for (int k = 0; k < Loads * Columns; ++k) {
        const int i = k / Columns, c = k % Columns;
        if (first + i < length[c])
          loaded[i][c] = load_word_from_l2<sizeof(Input)>(input + locate(i, c).input);
      }
#pragma unroll
      for (int k = 0; k < Loads * Columns; ++k) {
        const int i = k / Columns, c = k % Columns;
        if (first + i < length[c])
          store(output + locate(i, c).output, walks[c].step(reinterpret<Input>(loaded[i][c])));
      }
#pragma unroll
      for (int c = 0; c < Columns; ++c) walks[c].settle();
    }
  }
};

}  // namespace accel
