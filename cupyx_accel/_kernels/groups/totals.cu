// The table of states into which the pieces of a long array are reduced, with a thread for each.

#include "groups/shares.cuh"

namespace accel {

// This kernel clears the table before the first piece, and writes the results after the last.
template <class Formula>
struct Totals {
  struct Parameters {
    i64 count;
    i64 length;  // of the whole axis
    i64 are_complete;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using State = typename Formula::Op::State;
    const Index at = Index(blockIdx.x) * kThreads + threadIdx.x;
    if (at >= Index(p.count)) return;
    State& total = output<State, kStates>(arguments)[at];
    if (p.are_complete) {
      const State whole[] = {total};
      write_results<Formula>(arguments, at, whole, p.length);
    } else {
      total = Formula::Op::identity();
    }
  }
};

}  // namespace accel
