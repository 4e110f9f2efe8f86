// The floors: moving memory, and doing next to nothing with it.

constexpr int kLoads = 4;

extern "C" __global__ void stream_read(const uint4* data, int rounds, unsigned* never) {
  const uint4* own = data + size_t(blockIdx.x) * rounds * kLoads * blockDim.x + threadIdx.x;
  unsigned bits = 0;
  for (int round = 0; round < rounds; ++round, own += kLoads * blockDim.x) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const uint4 word = __ldg(own + i * blockDim.x);
      bits |= word.x ^ word.y ^ word.z ^ word.w;
    }
  }
  // Keeps the loads alive.
  if (bits == 0x12345678) *never = bits;
}

extern "C" __global__ void stream_copy(const uint4* source, uint4* target) {
  const size_t own = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  target[own] = __ldg(source + own);
}
