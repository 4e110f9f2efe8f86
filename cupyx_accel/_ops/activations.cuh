// The activations of a matrix product.
#pragma once

#include "ops/elementwise.cuh"

namespace accel::ufunc {

// Not max(x, 0), which would turn NaN into 0.
template <class Number>
Number relu(Number x) {
  return x < Number(0) ? Number(0) : x;
}

// Through erfc, since 1 + erf cancels for negative x.
template <class Real>
Real gelu(Real x) {
  return x / 2 * ::erfc(x * Real(-0.70710678118654752440));
}

// (1 + tanh(u)) / 2 is the logistic function of 2u, which does not cancel either.
template <class Real>
Real gelu_tanh(Real x) {
  return x / (1 + ::exp(Real(-1.5957691216057307118) * x * (1 + Real(0.044715) * x * x)));
}

template <class Real>
Real silu(Real x) {
  return x / (1 + ::exp(-x));
}

}  // namespace accel::ufunc
