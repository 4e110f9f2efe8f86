// Stands in for what CUDA and CuPy's headers give a user's source, apart from CuPy's own types.

#include "cuda_builtins.cuh"

#define CUDART_INF_F __builtin_inff()

inline void memcpy(void* to, const void* from, unsigned long bytes) {
  __builtin_memcpy(to, from, bytes);
}

inline bool isnan(double x) { return x != x; }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }
