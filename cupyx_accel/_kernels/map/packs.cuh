// A formula with no reduction, on one thread's packs of places.
#pragma once

#include "common/operands.cuh"

namespace accel {

// `place(i, j)` locates element j of pack i, and `known(i, j)` gives its inputs that are not
// loaded. With `Streams`, results are the first to leave L2.
template <class Formula, class Accesses, int PackSize, bool Streams, int Count, class Place,
          class Known>
void map_packs(const Arguments& arguments, const bool (&present)[Count], Place place, Known known) {
  using Outputs = typename Formula::Outputs;
  Batch<typename Formula::Inputs, Accesses, PackSize, Count> batch;
  batch.load(arguments, present, place);

#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (!present[i]) continue;
    Outputs results[PackSize];
#pragma unroll
    for (int j = 0; j < PackSize; ++j) {
      results[j] = Formula::results(arguments, batch.at(i, j, known(i, j)), 0);
    }
    for_each_index<0, kOutputs>([&](auto index) {
      constexpr int k = decltype(index)::value;
      using Stored = TypeAt<k, Outputs>;
      const auto address = [&](int j) {
        return arguments.address<kInputs + k, Stored>(place(i, j));
      };
      Pack<Stored, PackSize> pack;
#pragma unroll
      for (int j = 0; j < PackSize; ++j) pack.at[j] = get<k>(results[j]);
      if constexpr (Accesses::template of<kInputs + k>() != Access::kPacked) {
#pragma unroll
        for (int j = 0; j < PackSize; ++j) store(address(j), pack.at[j]);
      } else if constexpr (Streams) {
        stream_word<sizeof(pack)>(address(0), reinterpret<Word<sizeof(pack)>>(pack));
      } else {
        store(address(0), pack);
      }
    });
  }
}

}  // namespace accel
