// An elementwise cast from one layout to another, or a fill with a constant.

#include "operators/arithmetic.cuh"

namespace accel {

// With `Input` as void, every element becomes `value`. With `Divides`, each is divided by it.
template <class Input, class Output, int Rank, bool Divides>
struct Copy {
  static constexpr int kPerThread = 4;

  struct Parameters {
    Axes<Rank> axes;
    i64 size;
    double value;
  };

  static void run(const Memory& memory, const Parameters& p) {
#pragma unroll
    for (int i = 0; i < kPerThread; ++i) {
      const Index flat = (Index(blockIdx.x) * kPerThread + i) * kThreads + threadIdx.x;
      if (flat >= Index(p.size)) continue;
      const Offsets at = p.axes.locate(flat);
      if constexpr (kIsSame<Input, void>) {
        Writer<Output, Output>::write(memory, at, p.value);
      } else {
        const Input element = load<Input>(static_cast<const Input*>(memory.input) + at.input);
        if constexpr (Divides) {
          Writer<Input, Output>::write(memory, at, average<Input>(element, p.value));
        } else {
          Writer<Output, Output>::write(memory, at, element);
        }
      }
    }
  }
};

}  // namespace accel
