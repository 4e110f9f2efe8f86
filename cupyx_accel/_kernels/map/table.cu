// A costly map of one narrow input. It is worked out once for each value that the input can have,
// and then looked up in shared memory. Input and output have no gaps, and start at whole packs.

#include "common/operands.cuh"

namespace accel {

template <class Formula>
class Tabulate {
 public:
  struct Parameters {
    i64 entries;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using Inputs = typename Formula::Inputs;
    const int entry = blockIdx.x * kThreads + threadIdx.x;
    if (entry >= int(p.entries)) return;
    const Inputs inputs{reinterpret<TypeAt<0, Inputs>>(entry)};
    const auto result = get<0>(Formula::results(arguments, inputs, 0));
    store(static_cast<TypeAt<0, typename Formula::Outputs>*>(arguments.arrays[kInputs]) + entry,
          result);
  }
};

// The arrays are the input, whose bits are a `Key`, the table and the output. A block stays
// resident, so that its copy of the table serves many packs.
template <class Formula, class Key, int EntryBytes, int Loads>
class LookUp {
 public:
  struct Parameters {
    i64 packs;
    i64 singles;  // after the last pack
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    auto* words = static_cast<Word<16>*>(dynamic_shared_memory());
    for (int i = threadIdx.x; i < kTableWords; i += kThreads) {
      words[i] = load_word<16>(static_cast<const Word<16>*>(arguments.arrays[1]) + i);
    }
    __syncthreads();

    const auto* table = static_cast<const Entry*>(dynamic_shared_memory());
    const auto* keys = static_cast<const Keys*>(arguments.arrays[0]);
    auto* entries = static_cast<Entries*>(arguments.arrays[2]);
    const Index packs = p.packs, stride = Index(gridDim.x) * Loads * kThreads;
#pragma unroll 1
    for (Index first = blockIdx.x * Loads * kThreads + threadIdx.x; first < packs;
         first += stride) {
      Keys loaded[Loads];
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        loaded[i] = load<Keys>(keys + lesser<Index>(first + i * kThreads, packs - 1));
      }
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        Entries found;
#pragma unroll
        for (int j = 0; j < kPackSize; ++j) found.at[j] = table[element_of(loaded[i], j)];
        if (first + i * kThreads < packs) store(entries + first + i * kThreads, found);
      }
    }
    if (blockIdx.x == 0 && threadIdx.x < u32(p.singles)) {
      store(entries[packs].at + threadIdx.x, table[load<Key>(keys[packs].at + threadIdx.x)]);
    }
  }

 private:
  static constexpr int kPackSize = 16 / greater<int>(sizeof(Key), EntryBytes);
  static constexpr int kTableWords = (EntryBytes << 8 * sizeof(Key)) / 16;
  using Entry = Word<EntryBytes>;
  using Keys = Pack<Key, kPackSize>;
  using Entries = Pack<Entry, kPackSize>;
};

}  // namespace accel
