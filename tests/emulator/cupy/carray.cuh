// Stands in for what CUDA and CuPy's headers give the loops of its plainer ufuncs.
#pragma once

#include "cuda_builtins.cuh"

#define M_PI 3.14159265358979323846

#define PREDICATE(name) \
  inline bool name(double x) { return __builtin_##name(x); }
PREDICATE(isnan)
PREDICATE(isinf)
PREDICATE(isfinite)
PREDICATE(signbit)
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline float fabsf(float x) { return fabs(x); }
inline float powf(float x, float y) { return pow(x, y); }
inline float frexp(float x, int* power) { return __builtin_frexpf(x, power); }
inline double frexp(double x, int* power) { return __builtin_frexp(x, power); }
