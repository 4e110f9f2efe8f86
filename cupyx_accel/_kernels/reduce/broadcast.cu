// Reductions that are broadcast back over their slices, as in a softmax or a layer norm.
//
// A block takes a tile of whole slices. It reduces them once for each phase, with the code of the
// ordinary kernels, and then maps them. Only the first of these reads goes to DRAM: the planner
// keeps the tiles small enough for the others to find the data in L1 or L2. The map runs backwards,
// since what was read last is the likeliest to be there still.

#include "map/packs.cuh"
#include "reduce/columns.cu"
#include "reduce/rows.cu"

namespace accel {

// Says which way the elements of a pack lie in the last step.
enum class Packs {
  kAlongSlice,
  kStraddlingSlices,  // of a length that is no whole number of packs
  kAcrossSlices,
};

// `Phases` is a Tuple of ReduceRows or of ReduceColumns. What they find is carried in shared
// memory, and every formula sees it as further inputs after those that are arrays.
template <class Formula, class Phases, class Accesses, int ReducedRank, int PackSize, int Loads,
          Packs Direction, int PhaseCount, int CarriedCount>
class BroadcastBack {
 public:
  struct Parameters {
    typename TypeAt<0, Phases>::Parameters tile;
    Axes<ReducedRank> reduced;
    Divisor length;
    i64 states_offset;  // in shared memory, in bytes
    // In a map across slices, the threads lie in `depth` rows of `lanes`.
    SmallDivisor lanes;
    i64 depth;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    Carried* const carried = static_cast<Carried*>(dynamic_shared_memory());
    const int width = p.tile.tiling.grid.width.value;
    const Index first = Index(blockIdx.x) * width;
    const Tile tile{arguments, p, carried, first,
                    int(lesser<Index>(width, Index(p.tile.tiling.outputs) - first))};
    for_each_index<0, PhaseCount>([&](auto index) {
      constexpr int k = decltype(index)::value;
      tile.template reduce<TypeAt<k, Phases>, k == 0>();
    });
    if constexpr (Direction == Packs::kAcrossSlices) {
      tile.map_across();
    } else {
      tile.map_along();
    }
  }

 private:
  using Inputs = typename Formula::Inputs;
  using Carried = typename TypeAt<0, Phases>::Phase::Outputs;

  struct Element {
    int slice;  // within the tile
    Offsets at;
  };

  struct Tile {
    const Arguments& arguments;
    const Parameters& p;
    Carried* carried;
    Index first;
    int slices;

    Inputs with_carried(Inputs inputs, int slice) const {
      const Carried values = carried[slice];
      for_each_index<0, CarriedCount>([&](auto index) {
        constexpr int k = decltype(index)::value;
        set<kInputs + k>(inputs, get<k>(values));
      });
      return inputs;
    }

    template <class Kernel, bool IsFirst>
    void reduce() const {
      using Phase = typename Kernel::Phase;
      using State = typename Phase::Op::State;
      State* const states =
          reinterpret_cast<State*>(reinterpret_cast<char*>(carried) + int(p.states_offset));
      const auto known = [&](Inputs inputs, int slice) {
        return IsFirst ? inputs : with_carried(inputs, lesser(slice, slices - 1));
      };
      const int depth = Kernel::reduce_tile(arguments, p.tile, states, known);
      fold_rows<typename Phase::Op>(states, depth, p.tile.tiling.grid.width.value);
#pragma unroll 1
      for (int slice = threadIdx.x; slice < slices; slice += kThreads) {
        const auto answers = Phase::project(arguments, states[slice], p.length.value);
        carried[slice] = Phase::results(arguments, known(Inputs{}, slice), answers);
      }
      __syncthreads();
    }

    // A thread keeps to its slices, and so keeps what they carry in registers.
    void map_across() const {
      const auto [y, x] = p.lanes.divide(threadIdx.x);
      const int depth = p.depth, stride = int(p.lanes.value) * PackSize;
#pragma unroll 1
      for (int slice = x * PackSize; y < depth && slice < slices; slice += stride) {
        const Offsets top = p.tile.tiling.locate(first + slice);
        Inputs known[PackSize];
#pragma unroll
        for (int j = 0; j < PackSize; ++j) known[j] = with_carried(Inputs{}, slice + j);
#pragma unroll 1
        for (Index last = Index(p.length.value) - 1 - y; last >= 0; last -= Loads * depth) {
          bool present[Loads];
#pragma unroll
          for (int i = 0; i < Loads; ++i) present[i] = last >= i * depth;
          const auto place = [&](int i, int j) {
            return top + p.reduced.locate(last - i * depth) + p.tile.tiling.kept.fastest().times(j);
          };
          map_packs<Formula, Accesses, PackSize, true>(arguments, present, place,
                                                       [&](int, int j) { return known[j]; });
        }
      }
    }

    // Elements count through the array.
    Element locate(Index number) const {
      const auto [slice, element] = p.length.divide(number);
      return {int(slice - first), p.tile.tiling.locate(slice) + p.reduced.locate(element)};
    }

    void map_along() const {
      const Index length = p.length.value, begin = first * length, end = begin + length * slices;
      const Index first_pack = (begin + PackSize - 1) / PackSize, end_pack = end / PackSize;
#pragma unroll 1
      for (Index top = end_pack; top > first_pack; top -= Loads * kThreads) {
        map_batch(top - Loads * kThreads + threadIdx.x, first_pack);
      }
      if constexpr (Direction == Packs::kStraddlingSlices) {
        const Index head = lesser(first_pack * PackSize, end) - begin, thread = threadIdx.x;
        const Index number = thread < head
                                 ? begin + thread
                                 : greater(first_pack, end_pack) * PackSize + thread - head;
        if (number < end) {
          const auto [slice, at] = locate(number);
          const Inputs inputs = with_carried(load_inputs<Inputs>(arguments, at), slice);
          store_outputs(arguments, at, Formula::results(arguments, inputs, 0));
        }
      }
    }

    void map_batch(Index pack, Index first_pack) const {
      Index number[Loads];
      Element start[Loads];
      bool present[Loads];
#pragma unroll
      for (int i = 0; i < Loads; ++i, pack += kThreads) {
        number[i] = greater(pack, first_pack) * PackSize;
        start[i] = locate(number[i]);
        present[i] = pack >= first_pack && start[i].slice < slices;
      }
      const auto element = [&](int i, int j) -> Element {
        if (j == 0) return start[i];
        if constexpr (Direction == Packs::kStraddlingSlices) {
          return locate(number[i] + j);
        } else {
          return {start[i].slice, start[i].at + p.reduced.fastest().times(j)};
        }
      };
      map_packs<Formula, Accesses, PackSize, true>(
          arguments, present, [&](int i, int j) { return element(i, j).at; },
          [&](int i, int j) { return with_carried(Inputs{}, element(i, j).slice); });
    }
  };
};

}  // namespace accel
