// Stands in for what CUDA gives both CuPy's loops and a user's source.
#pragma once

#define __device__
#define __forceinline__ inline

// As in CUDA, these prefer a number to NaN.
template <class T>
T max(T a, T b) {
  return a > b || b != b ? a : b;
}
template <class T>
T min(T a, T b) {
  return a < b || b != b ? a : b;
}
