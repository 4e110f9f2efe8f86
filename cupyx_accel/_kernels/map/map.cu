// A formula with no reduction: each place of the outputs comes from that place of the inputs. It
// may work in place.

#include "common/operands.cuh"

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
      return start[i] + p.axes.axis[Rank - 1].strides.times(j);
    };
    Batch<Inputs, Accesses, PackSize, Loads> batch;
    batch.load(arguments, present, place);

#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      if (!present[i]) continue;
      Outputs results[PackSize];
#pragma unroll
      for (int j = 0; j < PackSize; ++j) results[j] = apply(arguments, batch.at(i, j, Inputs{}));
      store_pack(arguments, results, [&](int j) { return place(i, j); });
    }

    if (PackSize > 1 && first < Index(p.singles)) {
      const Offsets at = locate(p, Index(p.packs) * PackSize + first);
      store_outputs(arguments, at, apply(arguments, load_inputs<Inputs>(arguments, at)));
    }
  }

 private:
  using Inputs = typename Formula::Inputs;
  using Outputs = typename Formula::Outputs;

  static Offsets locate(const Parameters& p, Index flat) {
    return p.origin.times(1) + p.axes.locate(flat);
  }

  static Outputs apply(const Arguments& arguments, Inputs inputs) {
    return Formula::results(arguments, inputs, 0);
  }

  template <class Place>
  static void store_pack(const Arguments& arguments, const Outputs (&results)[PackSize],
                         Place place) {
    for_each_index<0, kOutputs>([&](auto index) {
      constexpr int k = decltype(index)::value;
      using Stored = TypeAt<k, Outputs>;
      const auto address = [&](int j) { return arguments.address<kInputs + k, Stored>(place(j)); };
      Pack<Stored, PackSize> pack;
#pragma unroll
      for (int j = 0; j < PackSize; ++j) pack.at[j] = get<k>(results[j]);
      if constexpr (Accesses::template of<kInputs + k>() == Access::kPacked) {
        store(address(0), pack);
      } else {
#pragma unroll
        for (int j = 0; j < PackSize; ++j) store(address(j), pack.at[j]);
      }
    });
  }
};

}  // namespace accel
