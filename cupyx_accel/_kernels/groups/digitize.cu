// Writes the bin of each value as a label, for a sort.

#include "groups/binning.cuh"
#include "groups/labels.cuh"

namespace accel {

template <class Formula, class Value, class Binning, int Loads>
struct Digitize {
  struct Parameters {
    i64 length;
    i64 stride;
    i64 size;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index first = Index(blockIdx.x) * Loads * kThreads + threadIdx.x;
    Value values[Loads];
    load_spaced<Value, 0, kThreads>(arguments, first, p.length, p.stride, values, Value{},
                                    [](Value value) { return value; });
    const Binning bin_of(arguments, p.size);
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      const Index at = first + i * kThreads;
      if (at < Index(p.length)) store(output<u32>(arguments) + at, bin_of(values[i]));
    }
  }
};

}  // namespace accel
