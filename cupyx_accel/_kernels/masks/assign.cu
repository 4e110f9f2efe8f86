// Stores the formula's second result wherever its first holds. No other element is written, or
// even read. It may work in place.

#include "masks/mask.cuh"

namespace accel {

template <class Formula, class Accesses, int Rank, int PackSize, int Loads>
class Assign {
 public:
  struct Parameters {
    Mask<Formula, Accesses, Rank, PackSize, Loads> mask;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index first = Index(Shares::warp()) * kChunk;
    if (first >= Index(p.mask.size)) return;
    const u32 word = p.mask.word(arguments, first);
    if (!__any_sync(kWholeWarp, word)) return;

    const int lane = threadIdx.x % kWarpSize;
#pragma unroll 1
    for (int done = 0; done < kWarpSize; done += kBatch) {
      bool holds[kBatch];
      Offsets at[kBatch];
      Inputs inputs[kBatch] = {};
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        holds[i] = from_lane(word, done + i) >> lane & 1;
        at[i] = p.mask.locate(first + (done + i) * kWarpSize + lane);
        // The compiler drops the loads that only the mask needs.
        if (holds[i]) inputs[i] = load_inputs<Inputs>(arguments, at[i]);
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (!holds[i]) continue;
        const Stored value = get<1>(Formula::results(arguments, inputs[i], 0));
        store(arguments.address<kInputs, Stored>(at[i]), value);
      }
    }
  }

 private:
  using Inputs = typename Formula::Inputs;
  using Stored = TypeAt<1, typename Formula::Outputs>;
  static constexpr int kBatch = 8;
};

}  // namespace accel
