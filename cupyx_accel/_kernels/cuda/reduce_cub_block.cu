// A reduction in which cub::BlockReduce joins the threads of a block: one block for each output, or
// for each split of one.

#include <cub/block/block_reduce.cuh>

#include "reduce_tile.cuh"

namespace accel {

template <class Task, int KeptRank, int ReducedRank, int Loads>
struct ReduceCubBlock {
  using Op = typename Task::Op;
  using State = typename Task::State;
  using Reader = typename Task::Reader;

  struct Parameters {
    Tiling<KeptRank> tiling;
    Axes<ReducedRank> reduced;
    Work elements;
  };

  struct Combine {
    State operator()(State a, State b) const { return Op::combine(a, b); }
  };

  static void run(const Memory& memory, const Parameters& p) {
    using BlockReduce = cub::BlockReduce<State, kThreads>;
    __shared__ typename BlockReduce::TempStorage storage;
    __shared__ State states[kThreads];

    const auto [split, output] = p.tiling.split_and_tile();
    const Reader reader{memory, p.tiling.constants};
    const Offsets start = p.tiling.locate(output);
    const Index end = p.elements.end(split);

    State state = Op::identity();
    for (Index first = p.elements.begin(split) + threadIdx.x; first < end;
         first += Loads * kThreads) {
      Item<typename Reader::Value> items[Loads];
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const bool present = first + i * kThreads < end;
        const Offsets at = start + p.reduced.locate(present ? first + i * kThreads : first);
        items[i] = reader.item(load<typename Reader::Stored>(reader.address(at)), at, present);
      }
      state = Op::absorb(state, items);
    }

    state = BlockReduce(storage).Reduce(state, Combine{});
    if (threadIdx.x == 0) states[0] = state;
    finish_tile<Task>(memory, p.tiling, states, 1);
  }
};

}  // namespace accel
