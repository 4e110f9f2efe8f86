// A reduction of a small array of any layout. Its grid is planned for all shapes of about its size.

#include "common/geometry.cuh"
#include "reduce/tiling.cuh"

namespace accel {

template <class Formula, int Loads>
class ReduceSmall {
 public:
  struct Parameters {
    Grid grid;
    i64 kept;  // a set of axes
    i64 reduced;
    Geometry geometry;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    alignas(16) __shared__ State states[kThreads];
    const Geometry& geometry = p.geometry;
    const SmallTiling tiling{p.grid, geometry.count(p.reduced), geometry.count(p.kept), geometry,
                             int(p.kept)};
    const auto [split, tile] = p.grid.split_and_tile();
    const int width = p.grid.width.value, depth = kThreads / width, thread = threadIdx.x;
    if (tile * width >= tiling.outputs) return;

    // Neighbouring threads go along whichever axis is fastest in memory.
    const bool along_outputs = geometry.spacing(p.kept) < geometry.spacing(p.reduced);
    const int x = along_outputs ? thread % width : thread / depth;
    const int y = along_outputs ? thread / width : thread % depth;

    State state = Op::identity();
    if (const int output = tile * width + x; output < tiling.outputs) {
      const Offsets start = tiling.locate(output);
      const int stride = int(p.grid.tree.splits) * Loads * depth;
#pragma unroll 1
      for (int first = split * Loads * depth + y; first < tiling.length; first += stride) {
        state = reduce_batch(arguments, p, state, start, first, depth, tiling.length);
      }
    }
    states[y * width + x] = state;
    finish_tile<Formula>(arguments, tiling, states, depth);
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;

  // What `finish_tile` needs of a `Tiling`.
  struct SmallTiling {
    const Grid& grid;
    int length, outputs;
    const Geometry& geometry;
    int kept;
    static constexpr int repeats = 1;

    Offsets locate(Index output) const { return geometry.template locate<Formula>(kept, output); }
  };

  static State reduce_batch(const Arguments& arguments, const Parameters& p, State state,
                            Offsets start, int first, int spacing, int length) {
    Inputs inputs[Loads] = {};
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      const int element = lesser(first + i * spacing, length - 1);
      const Offsets at = start + p.geometry.template locate<Formula>(p.reduced, element);
      inputs[i] = load_inputs<Inputs>(arguments, at);
    }
    ItemOf<Formula> items[Loads];
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      const int element = first + i * spacing;
      items[i] = Formula::transform(arguments, inputs[i], element, element < length);
    }
    return Op::reduce(state, items);
  }
};

}  // namespace accel
