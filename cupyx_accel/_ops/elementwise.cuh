// NumPy's ufuncs, under their own names. Arguments are widened, and the caller casts the result.
// Those of complex numbers that need more than their operators are in complex.cuh.
#pragma once

#include "common/numbers.cuh"

// Most ufuncs are one expression of one or two arguments of any type.
#define UNARY(name, expression) \
  template <class T>            \
  auto name(T a) {              \
    return expression;          \
  }
#define BINARY(name, expression) \
  template <class T>             \
  auto name(T a, T b) {          \
    return expression;           \
  }

namespace accel::ufunc {

template <class T>
constexpr bool kIsSigned = T(-1) < T(0);

// The type in which arithmetic on T is done: for integers, one whose overflow wraps.
template <class T>
auto wrapping(T value) {
  if constexpr (kIsFloat<RealOf<T>>) {
    return value;
  } else if constexpr (sizeof(T) <= 4) {
    return u32(value);
  } else {
    return u64(value);
  }
}

// Never fused with an addition, so that a product has the same bits wherever it is used.
template <class T>
auto multiply(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return rounded_product(a, b);
  } else {
    return wrapping(a) * wrapping(b);
  }
}

// Never fused with a product either, such as the one that `exp` ends in.
template <class T>
auto add(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return T{rounded_sum(a.re, b.re), rounded_sum(a.im, b.im)};
  } else if constexpr (kIsFloat<T>) {
    return rounded_sum(a, b);
  } else {
    return wrapping(a) + wrapping(b);
  }
}

BINARY(subtract, add(wrapping(a), -wrapping(b)))
BINARY(divide, a / b)
UNARY(negative, -wrapping(a))
UNARY(positive, a)
UNARY(conjugate, a)
UNARY(square, multiply(a, a))
UNARY(sign, a > T(0) ? T(1) : a < T(0) ? T(-1) : a == a ? T(0) : a)

// By a real number, part by part.
template <class T>
T divided(T a, RealOf<T> b) {
  return a / b;
}

template <class T>
T where(bool condition, T a, T b) {
  return condition ? a : b;
}

template <class T>
RealOf<T> imag(T a) {
  if constexpr (kIsComplex<T>) return a.im;
  return 0;
}

template <class T>
auto absolute(T a) {
  if constexpr (kIsFloat<T>) {
    return ::fabs(a);
  } else {
    return a < T(0) ? -wrapping(a) : wrapping(a);
  }
}

template <class T>
T reciprocal(T a) {
  return kIsFloat<T> || a != 0 ? T(1) / a : T(0);
}

// An integer's division by 0 gives 0. That by -1 is spelled out, since it can overflow.
template <class T>
T fmod(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return ::fmod(a, b);
  } else {
    return b == 0 || (kIsSigned<T> && b == T(-1)) ? 0 : a % b;
  }
}

// It has the divisor's sign.
template <class T>
T remainder(T a, T b) {
  const T rest = fmod(a, b);
  if constexpr (kIsFloat<T>) {
    if (rest == 0) return ::copysign(T(0), b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
T floor_divide(T a, T b) {
  const T rest = fmod(a, b);
  const bool overshoots = rest != 0 && (rest < 0) != (b < 0);
  if constexpr (kIsFloat<T>) {
    const T whole = (a - rest) / b - overshoots;
    if (b == 0) return a / b;
    if (whole == 0) return ::copysign(T(0), a / b);
    return ::floor(whole) + (whole - ::floor(whole) > T(0.5));
  } else {
    return b == 0 ? 0 : kIsSigned<T> && b == T(-1) ? T(negative(a)) : T(a / b - overshoots);
  }
}

// Where NumPy would raise for an integer's negative power, this truncates it, as CuPy does.
template <class T>
auto power(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return ::pow(a, b);
  } else {
    decltype(wrapping(a)) product = b >= 0 || a == 1 || a == T(-1), factor = a;
    for (; b != 0; b /= 2, factor *= factor) product *= b % 2 ? factor : 1;
    return product;
  }
}

BINARY(float_power, power(a, b))

// Of the magnitudes, which only an unsigned type can hold.
template <class T>
auto gcd(T a, T b) {
  auto x = absolute(a), y = absolute(b);
  while (y != 0) {
    const auto rest = x % y;
    x = y, y = rest;
  }
  return x;
}

BINARY(lcm, a == 0 ? 0 : absolute(a) / gcd(a, b) * absolute(b))

template <class T>
int bitwise_count(T a) {
  int count = 0;
  for (auto bits = absolute(a); bits != 0; bits &= bits - 1) ++count;
  return count;
}

// Beyond these powers, every number overflows or underflows.
template <class T, class Power>
T ldexp(T a, Power power) {
  return ::ldexp(a, int(power < -4096 ? -4096 : power > 4096 ? 4096 : power));
}

BINARY(equal, a == b)
BINARY(not_equal, !(a == b))
BINARY(less, a < b)
BINARY(greater, b < a)
BINARY(less_equal, a <= b)
BINARY(greater_equal, b <= a)

BINARY(minimum, a <= b || is_nan(a) ? a : b)
BINARY(maximum, b <= a || is_nan(a) ? a : b)
BINARY(fmin, a <= b || is_nan(b) ? a : b)
BINARY(fmax, b <= a || is_nan(b) ? a : b)

UNARY(logical_not, a == T{})
BINARY(logical_and, !logical_not(a) & !logical_not(b))
BINARY(logical_or, !logical_not(a) | !logical_not(b))
BINARY(logical_xor, logical_not(a) != logical_not(b))

UNARY(invert, (kIsSame<T, bool> ? T(!a) : T(~wrapping(a))))
BINARY(bitwise_and, a& b)
BINARY(bitwise_or, a | b)
BINARY(bitwise_xor, a ^ b)
// A shift by the width or more, or by a negative count, moves every bit out.
BINARY(left_shift, wrapping(b) < 8 * sizeof(T) ? wrapping(a) << b : 0)
BINARY(right_shift, wrapping(b) < 8 * sizeof(T) ? T(a >> b) : T(-(a < 0)))

UNARY(isnan, is_nan(a))
UNARY(isfinite, !is_nan(wrapping(a) - wrapping(a)))
UNARY(isinf, !isfinite(a) && !is_nan(a))
UNARY(signbit, ::copysign(T(1), a) < 0)
BINARY(heaviside, a == 0 ? b : is_nan(a) ? a : T(a > 0))

using ::cbrt, ::ceil, ::copysign, ::erf, ::erfc, ::exp2, ::expm1, ::fabs, ::floor;
using ::cos, ::cosh, ::exp, ::log, ::log10, ::log1p, ::log2, ::rint, ::sin, ::sinh, ::sqrt;
using ::tan, ::tanh, ::trunc;

BINARY(hypot, hypotenuse(a, b))
UNARY(expit, 1 / (1 + ::exp(-a)))
UNARY(arcsin, ::asin(a))
UNARY(arccos, ::acos(a))
UNARY(arctan, ::atan(a))
BINARY(arctan2, ::atan2(a, b))
UNARY(arcsinh, ::asinh(a))
UNARY(arccosh, ::acosh(a))
UNARY(arctanh, ::atanh(a))
UNARY(deg2rad, multiply(a, T(0.017453292519943295769)))
UNARY(rad2deg, multiply(a, T(57.295779513082320877)))
UNARY(radians, deg2rad(a))
UNARY(degrees, rad2deg(a))

// Equal infinities would differ by NaN.
BINARY(logaddexp, maximum(a, b) + ::log1p(a == b ? T(1) : ::exp(-::fabs(a - b))))
BINARY(logaddexp2,
       maximum(a, b) + (a == b ? T(1) : T(1.4426950408889634074) * ::log1p(::exp2(-::fabs(a - b)))))

}  // namespace accel::ufunc

#undef UNARY
#undef BINARY
