// Writes the bin of each value as a label, for a histogram with weights.

#include "groups/binning.cuh"

namespace accel {

template <class Formula, class Value, class Binning, int Rank, int Loads>
struct Digitize {
  struct Parameters {
    Strides origin;
    Axes<Rank> axes;
    i64 length;
    i64 size;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index first = Index(blockIdx.x) * Loads * kThreads + threadIdx.x;
    Offsets at[Loads];
    Value values[Loads];
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      at[i] = p.origin.times(1) + p.axes.locate(lesser(first + i * kThreads, Index(p.length) - 1));
      values[i] = load_element<Value, 0>(arguments, at[i][0]);
    }
    const Binning bin_of(arguments, p.size);
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      if (first + i * kThreads >= Index(p.length)) return;
      store(output<u32>(arguments) + at[i][kInputs], bin_of(values[i]));
    }
  }
};

}  // namespace accel
