// A reduction in which cub::BlockReduce joins the threads of a block: one block for each output, or
// for each split of one.

#include <cub/block/block_reduce.cuh>

#include "reduce/tiling.cuh"

namespace accel {

template <class Formula, int KeptRank, int ReducedRank, int Loads>
struct ReduceCubBlock {
  using Op = typename Formula::Op;
  using State = typename Op::State;

  struct Parameters {
    Tiling<KeptRank> tiling;
    Axes<ReducedRank> reduced;
    Work elements;
  };

  struct Combine {
    State operator()(State a, State b) const { return Op::combine(a, b); }
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using BlockReduce = cub::BlockReduce<State, kThreads>;
    __shared__ typename BlockReduce::TempStorage storage;
    __shared__ State states[kThreads];

    const auto [split, output] = p.tiling.grid.split_and_tile();
    const Offsets start = p.tiling.locate(output);
    const Index end = p.elements.end(split);

    State state = Op::identity();
    for (Index first = p.elements.begin(split) + threadIdx.x; first < end;
         first += Loads * kThreads) {
      ItemOf<Formula> items[Loads];
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const bool present = first + i * kThreads < end;
        const Offsets at = start + p.reduced.locate(present ? first + i * kThreads : first);
        const auto inputs = load_inputs<typename Formula::Inputs>(arguments, at);
        items[i] = Formula::transform(arguments, inputs, at[kPosition], present);
      }
      state = Op::reduce(state, items);
    }

    state = BlockReduce(storage).Reduce(state, Combine{});
    if (threadIdx.x == 0) states[0] = state;
    finish_tile<Formula>(arguments, p.tiling, states, 1);
  }
};

}  // namespace accel
