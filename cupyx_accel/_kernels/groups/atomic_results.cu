// Turns each cell of the table that atomic_bins.cu filled into a result, with a thread for each.

#include "groups/exact_sums.cuh"
#include "groups/winners.cuh"

namespace accel {

template <class Formula, class Bins>
struct ResultsOfCells {
  struct Parameters {
    i64 cells;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using Result = TypeAt<0, typename Formula::Outputs>;
    const Index at = Index(blockIdx.x) * kThreads + threadIdx.x;
    if (at >= Index(p.cells)) return;
    const Cell cell{static_cast<u64*>(arguments.arrays[0]) + at, Index(p.cells)};
    store(output<Result>(arguments) + at, convert<Result>(Bins::result(arguments, cell)));
  }
};

}  // namespace accel
