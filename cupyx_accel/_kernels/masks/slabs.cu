// Moves what a mask chooses if the array has more axes than the mask: for each offset that pick.cu
// has listed, a slab of the outer and the inner axes. Only the GPU knows how many there are.

#include "common/operands.cuh"

namespace accel {

// An `OuterRank` of 0 spares a division. The dense array of a gather is in C order.
template <class Formula, int Bytes, bool Scatters, int OuterRank, int InnerRank, int Batch>
class MoveSlabs {
 public:
  struct Parameters {
    Axes<greater(OuterRank, 1)> outer;
    Axes<InnerRank> inner;
    i64 outer_size;
    Divisor inner_size;
    i64 dense_stride;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index count = load<i64>(arguments.arrays[kMarks]);
    const Index size = Index(p.outer_size) * count * Index(p.inner_size.value);
    const Index* offsets = static_cast<const Index*>(arguments.arrays[kOffsets]);
#pragma unroll 1
    for (i64 tile = blockIdx.x * kTile; tile < size; tile += gridDim.x * kTile) {
      Offsets at[Batch];
      Element elements[Batch] = {};
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const Index flat = lesser<Index>(Index(tile) + i * kThreads + threadIdx.x, size - 1);
        const auto [row, within] = p.inner_size.divide(flat);
        const Index outer = OuterRank ? row / count : 0, slot = row - outer * count;
        at[i] = p.outer.locate(outer) + p.inner.locate(within);
        at[i].of[kSparse] += load<Index>(offsets + slot);
        at[i].of[kDense] = Scatters ? at[i][kDense] + slot * Index(p.dense_stride) : flat;
      }
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        elements[i] = load_word<Bytes>(arguments.address<kSource, Element>(at[i]));
      }
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        if (Index(tile) + i * kThreads + Index(threadIdx.x) >= size) break;
        store_word<Bytes>(arguments.address<kTarget, Element>(at[i]), elements[i]);
      }
    }
  }

 private:
  using Element = Word<Bytes>;
  static constexpr int kMarks = 0, kSource = 1, kOffsets = 2, kTarget = 3;
  static constexpr int kSparse = Scatters ? kTarget : kSource, kDense = kSource + kTarget - kSparse;
  static constexpr i64 kTile = Batch * kThreads;
};

}  // namespace accel
