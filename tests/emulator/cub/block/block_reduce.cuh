// Enough of cub::BlockReduce to run our side of reduce_cub_block.cu on the CPU.
#pragma once

#include "common/platform.cuh"

namespace cub {

template <class T, int Threads>
struct BlockReduce {
  struct TempStorage {
    T values[Threads];
  };

  explicit BlockReduce(TempStorage& storage) : values(storage.values) {}

  template <class Combine>
  T Reduce(T value, Combine combine) {
    values[threadIdx.x] = value;
    __syncthreads();
    for (int i = 1; i < Threads && threadIdx.x == 0; ++i) value = combine(value, values[i]);
    return value;
  }

  T* values;
};

}  // namespace cub
