// All that is written in PTX or depends on the architecture. The CPU emulator in the tests replaces
// this one file, so logic does not belong here.
#pragma once

namespace accel {

// NVRTC has no offsetof.
#define ACCEL_OFFSET_OF(type, member) __INTADDR__(&static_cast<type*>(nullptr)->member)

// Caps the resident blocks for __launch_bounds__. A multiprocessor of Turing holds 1024 threads,
// and of some others 1536.
constexpr int resident(int blocks, int threads) {
  constexpr int capacity = __CUDA_ARCH__ == 750                                ? 1024
                           : __CUDA_ARCH__ % 100 == 0 && __CUDA_ARCH__ <= 1000 ? 2048
                                                                               : 1536;
  return blocks * threads < capacity ? blocks : capacity / threads;
}

// Returns zero, since our grids have one dimension. The compiler cannot know that.
inline unsigned hidden_zero() { return blockIdx.y; }

// Returns the shared memory that the launch asked for. Asynchronous copies are quickest between
// whole cache lines.
inline void* dynamic_shared_memory() {
  extern __shared__ __align__(128) unsigned char bytes[];
  return bytes;
}

// Returns the same pointer, whose arithmetic the optimiser can no longer move or merge.
template <class T>
T* computed_here(T* pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}

// Returns the same value, which the optimiser must have at this point and knows nothing of
// afterwards.
inline unsigned pinned(unsigned word) {
  asm volatile("" : "+r"(word));
  return word;
}
inline float pinned(float value) {
  asm volatile("// pinned %0" : "+f"(value));
  return value;
}
inline double pinned(double value) {
  asm volatile("// pinned %0" : "+d"(value));
  return value;
}

// Pins two values, which then arrive at once, as they would from one load.
inline void pin_together(float& a, float& b) { asm volatile("// pinned %0 %1" : "+f"(a), "+f"(b)); }
inline void pin_together(double& a, double& b) {
  asm volatile("// pinned %0 %1" : "+d"(a), "+d"(b));
}

// The hardware's type for one access of so many bytes.
template <int Bytes>
struct WordOf;
template <>
struct WordOf<1> {
  using Type = unsigned char;
};
template <>
struct WordOf<2> {
  using Type = unsigned short;
};
template <>
struct WordOf<4> {
  using Type = unsigned int;
};
template <>
struct WordOf<8> {
  using Type = uint2;
};
template <>
struct WordOf<16> {
  using Type = uint4;
};

template <int Bytes>
using Word = typename WordOf<Bytes>::Type;

// A pack brings the rest of its cache line into L2. Asking for two lines costs an H200 8%.
template <int Bytes>
Word<Bytes> load_word(const void* address) {
  if constexpr (Bytes == 16 && __CUDA_ARCH__ >= 800) {
    uint4 word;
    asm volatile("ld.global.nc.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                 : "l"(address));
    return word;
  } else {
    return __ldg(static_cast<const Word<Bytes>*>(address));
  }
}

inline void prefetch_into_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

template <int Bytes>
void store_word(void* address, Word<Bytes> word) {
  *static_cast<Word<Bytes>*>(address) = word;
}

// Stores a word that will be the first to leave L2, which then has room for what is still to be
// read.
template <int Bytes>
void stream_word(void* address, Word<Bytes> word) {
  __stcs(static_cast<Word<Bytes>*>(address), word);
}

// Reads what another block wrote, which this multiprocessor's L1 cache may not have seen.
template <int Bytes>
Word<Bytes> load_word_from_l2(const void* address) {
  return __ldcg(static_cast<const Word<Bytes>*>(address));
}

inline unsigned long long load_relaxed(const unsigned long long* address) {
  unsigned long long word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(address));
  return word;
}

inline void store_relaxed(unsigned long long* address, unsigned long long word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(word));
}

// Copies 4, 8 or 16 bytes from global to shared memory without holding a register meanwhile.
template <int Bytes>
void start_copy(void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  const unsigned target = __cvta_generic_to_shared(shared);
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(global));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(target), "l"(global),
                 "n"(Bytes));
  }
#else
  *static_cast<Word<Bytes>*>(shared) = load_word<Bytes>(global);
#endif
}

inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

inline unsigned byte_of(unsigned word, int i) {
  const unsigned byte = __byte_perm(word, 0, 0x4440 + i);
  __builtin_assume(byte < 256);
  return byte;
}

inline float half_bits_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

inline unsigned short to_half_bits(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

inline unsigned short to_half_bits(double value) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}

inline unsigned short to_bfloat16_bits(float value) {
#if __CUDA_ARCH__ >= 800
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const unsigned bits = __float_as_uint(value), to_nearest_even = 0x7fff + (bits >> 16 & 1);
  return value != value ? 0x7fff : (bits + to_nearest_even) >> 16;
#endif
}

// Each of these operations is rounded by itself: the compiler may not fuse it into a multiply-add.
inline float rounded_sum(float a, float b) { return __fadd_rn(a, b); }
inline double rounded_sum(double a, double b) { return __dadd_rn(a, b); }
inline float rounded_product(float a, float b) { return __fmul_rn(a, b); }
inline double rounded_product(double a, double b) { return __dmul_rn(a, b); }

// The quick reciprocals are good to an ulp or two, for normal numbers. CUDA's intrinsics add
// several instructions for subnormals.
inline float quick_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline double quick_reciprocal(double x) {
  double guess;  // good to 20 bits, which the series below triples
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.);
  return fma(guess, fma(error, error, error), guess);
}

inline float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline float quick_log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Returns the greater or the lesser of two floats, or NaN if either is.
template <bool Greatest>
float extreme_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  float result;
  if constexpr (Greatest) {
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  } else {
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  }
  return result;
#else
  return (Greatest ? a > b : a < b) || a != a ? a : b;
#endif
}

}  // namespace accel
