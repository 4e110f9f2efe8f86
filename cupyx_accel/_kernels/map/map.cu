// A formula with no reduction: each place of the outputs comes from that place of the inputs. It
// may work in place.

#include "map/packs.cuh"

namespace accel {

// Threads take packs of `PackSize` places. If packs `Straddle` the ends of the fastest axis, each
// element is located by itself, and only arrays that have no gaps at all can be packed.
template <class Formula, class Accesses, int Rank, int PackSize, int Loads, bool Straddle>
class Map {
 public:
  struct Parameters {
    Strides origin;
    Axes<Rank> axes;
    i64 packs;
    i64 singles;  // after the last pack
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index first = Index(blockIdx.x) * Loads * kThreads + threadIdx.x;
    Offsets start[Loads];
    bool present[Loads];
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      present[i] = first + i * kThreads < Index(p.packs);
      start[i] = locate(p, present[i] ? (first + i * kThreads) * PackSize : 0);
    }
    const auto place = [&](int i, int j) {
      if (Straddle && j > 0) return locate(p, (first + i * kThreads) * PackSize + j);
      return start[i] + p.axes.fastest().times(j);
    };
    map_packs<Formula, Accesses, PackSize, false>(arguments, present, place,
                                                  [](int, int) { return Inputs{}; });

    if (PackSize > 1 && first < Index(p.singles)) {
      const Offsets at = locate(p, Index(p.packs) * PackSize + first);
      store_outputs(arguments, at,
                    Formula::results(arguments, load_inputs<Inputs>(arguments, at), 0));
    }
  }

 private:
  using Inputs = typename Formula::Inputs;

  static Offsets locate(const Parameters& p, Index flat) {
    return p.origin.times(1) + p.axes.locate(flat);
  }
};

}  // namespace accel
