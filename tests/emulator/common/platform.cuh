// Stands in for CUDA and for the package's platform.cuh, so that g++ can compile the real kernels.
#pragma once

#define __global__
#define __constant__ const
#define __shared__ static  // the scheduler swaps it between blocks
#define __launch_bounds__(...)
#define ACCEL_OFFSET_OF __builtin_offsetof

extern "C" {
struct Coordinate {
  unsigned x;
};
extern Coordinate threadIdx, blockIdx, gridDim;
// The linker puts these around the static shared memory.
__attribute__((visibility("hidden"))) extern char __bss_start[], _end[];
void* emulator_shared_memory();
void emulator_barrier();
void emulator_check_access(const void* address, int bytes, bool writes);
void emulator_wait();
}

// Unoptimised, each function costs more to compile and to call than the work that it does.
#define memcpy __builtin_memcpy
#define __syncthreads emulator_barrier
#define __threadfence() void()

// Every lane of the warp must take part, whatever the mask.
extern "C" {
unsigned __shfl_sync(unsigned mask, unsigned word, int lane);
unsigned __shfl_xor_sync(unsigned mask, unsigned word, int flipped);
unsigned __shfl_down_sync(unsigned mask, unsigned word, int distance);
unsigned __shfl_up_sync(unsigned mask, unsigned word, int distance);
unsigned __match_any_sync(unsigned mask, unsigned word);
}
inline void __syncwarp() { __shfl_sync(0, 0, 0); }
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const unsigned alike = __match_any_sync(mask, vote);
  return vote ? alike : ~alike;
}
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline bool __all_sync(unsigned mask, bool vote) { return !__any_sync(mask, !vote); }

inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __ffs(unsigned word) { return __builtin_ffs(word); }
inline int __clz(unsigned word) { return word ? __builtin_clz(word) : 32; }
inline int __clzll(unsigned long long word) { return word ? __builtin_clzll(word) : 64; }

// On global or dynamic shared memory, whose bounds are known.
#define ATOMIC(name, update)                         \
  template <class T, class Value>                    \
  T name(T* address, Value given) {                  \
    emulator_check_access(address, sizeof(T), true); \
    const T old = *address, value = given;           \
    *address = update;                               \
    return old;                                      \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)

inline unsigned atomicInc(unsigned* counter, unsigned limit) {
  emulator_check_access(counter, 4, true);
  const unsigned old = *counter;
  *counter = old >= limit ? 0 : old + 1;
  return old;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> shift % 32;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

// The standard headers would triple the time that a kernel takes to compile.
#define MATH(name, parameters, arguments)                                       \
  inline float name parameters(float) { return __builtin_##name##f arguments; } \
  inline double name parameters(double) { return __builtin_##name arguments; }
#define ONE(T) (T a)
#define TWO(T) (T a, T b)
#define THREE(T) (T a, T b, T c)
MATH(exp, ONE, (a))
MATH(log, ONE, (a))
MATH(log1p, ONE, (a))
MATH(sqrt, ONE, (a))
MATH(fabs, ONE, (a))
MATH(rint, ONE, (a))
MATH(erf, ONE, (a))
MATH(erfc, ONE, (a))
MATH(tanh, ONE, (a))
MATH(cbrt, ONE, (a))
MATH(ceil, ONE, (a))
MATH(floor, ONE, (a))
MATH(trunc, ONE, (a))
MATH(exp2, ONE, (a))
MATH(expm1, ONE, (a))
MATH(log2, ONE, (a))
MATH(log10, ONE, (a))
MATH(sin, ONE, (a))
MATH(cos, ONE, (a))
MATH(tan, ONE, (a))
MATH(sinh, ONE, (a))
MATH(cosh, ONE, (a))
MATH(asin, ONE, (a))
MATH(acos, ONE, (a))
MATH(atan, ONE, (a))
MATH(asinh, ONE, (a))
MATH(acosh, ONE, (a))
MATH(atanh, ONE, (a))
MATH(pow, TWO, (a, b))
MATH(fmod, TWO, (a, b))
MATH(copysign, TWO, (a, b))
MATH(hypot, TWO, (a, b))
MATH(atan2, TWO, (a, b))
MATH(fma, THREE, (a, b, c))
// As on a GPU, and unlike in glibc, a signalling NaN loses too.
#define EXTREME(name, T) \
  inline T name(T a, T b) { return a != a ? b : b != b ? a : __builtin_##name(a, b); }
EXTREME(fmax, float)
EXTREME(fmax, double)
EXTREME(fmin, float)
EXTREME(fmin, double)
inline float ldexp(float x, int power) { return __builtin_ldexpf(x, power); }
inline double ldexp(double x, int power) { return __builtin_ldexp(x, power); }
inline void sincos(float x, float* sine, float* cosine) { __builtin_sincosf(x, sine, cosine); }
inline void sincos(double x, double* sine, double* cosine) { __builtin_sincos(x, sine, cosine); }

namespace accel {

inline unsigned hidden_zero() { return 0; }
inline unsigned pinned(unsigned word) { return word; }
inline float pinned(float value) { return value; }
inline double pinned(double value) { return value; }
template <class Real>
void pin_together(Real&, Real&) {}
inline void* dynamic_shared_memory() { return emulator_shared_memory(); }

template <class T>
T* computed_here(T* pointer) {
  return pointer;
}

template <int Bytes>
struct alignas(Bytes) Word {
  unsigned char bytes[Bytes];
};

template <int Bytes>
Word<Bytes> load_word(const void* address) {
  emulator_check_access(address, Bytes, false);
  return *static_cast<const Word<Bytes>*>(address);
}

template <int Bytes>
void store_word(void* address, Word<Bytes> word) {
  emulator_check_access(address, Bytes, true);
  *static_cast<Word<Bytes>*>(address) = word;
}

template <int Bytes>
void stream_word(void* address, Word<Bytes> word) {
  store_word<Bytes>(address, word);
}

template <int Bytes>
Word<Bytes> load_word_from_l2(const void* address) {
  return load_word<Bytes>(address);
}

inline unsigned long long load_relaxed(const unsigned long long* address) {
  emulator_check_access(address, 8, false);
  const unsigned long long word = *address;
  if (word == 0) emulator_wait();
  return word;
}

inline void store_relaxed(unsigned long long* address, unsigned long long word) {
  emulator_check_access(address, 8, true);
  *address = word;
}

template <int Bytes>
void start_copy(void* shared, const void* global) {
  *static_cast<Word<Bytes>*>(shared) = load_word<Bytes>(global);
}

inline void finish_copies() {}
inline void prefetch_into_l2(const void* address) { emulator_check_access(address, 1, false); }

template <class Real>
Real rounded_sum(Real a, Real b) {
  return a + b;
}
template <class Real>
Real rounded_product(Real a, Real b) {
  return a * b;
}

inline float quick_reciprocal(float x) { return 1 / x; }
inline double quick_reciprocal(double x) { return 1 / x; }
inline float quick_exp2(float x) { return __builtin_exp2f(x); }
inline float quick_log2(float x) { return __builtin_log2f(x); }

inline unsigned byte_of(unsigned word, int i) { return word >> 8 * i & 255; }
inline float half_bits_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

template <class Real>
unsigned short to_half_bits(Real value) {
  return __builtin_bit_cast(unsigned short, _Float16(value));
}

inline unsigned short to_bfloat16_bits(float value) {
  const auto bits = __builtin_bit_cast(unsigned, value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <bool Greatest>
float extreme_or_nan(float a, float b) {
  return (Greatest ? a > b : a < b) || a != a ? a : b;
}

}  // namespace accel
