// NumPy's dtypes and casts. CUDA's own headers for them would multiply the compile time.
#pragma once

#include "common/bits.cuh"

namespace accel {

// These three are only ever stored; `widen` gives the type to compute in.
struct Bool {
  u8 byte;
};
struct Half {
  u16 bits;
};
struct BFloat16 {
  u16 bits;
};

template <class Real>
struct Complex {
  Real re, im;

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator*(Complex a, Real b) { return {a.re * b, a.im * b}; }
  friend Complex operator/(Complex a, Real b) { return {a.re / b, a.im / b}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  // NumPy's order: by real part, then by imaginary part.
  friend bool operator<(Complex a, Complex b) {
    return a.re < b.re ? a.im == a.im && b.im == b.im : a.re == b.re && a.im < b.im;
  }
  friend bool operator<=(Complex a, Complex b) { return a < b || a == b; }
};

template <class T>
constexpr bool kIsComplex = false;
template <class Real>
constexpr bool kIsComplex<Complex<Real>> = true;
template <class T>
constexpr bool kIsFloat = kIsSame<T, float> || kIsSame<T, double>;

template <class T>
T widen(T value) {
  return value;
}
inline bool widen(Bool value) { return value.byte != 0; }
inline float widen(Half value) { return half_bits_to_float(value.bits); }
inline float widen(BFloat16 value) { return reinterpret<float>(u32{value.bits} << 16); }

template <class T>
using Widened = decltype(widen(T{}));

template <class T>
T real_part(T value) {
  return value;
}
template <class Real>
Real real_part(Complex<Real> value) {
  return value.re;
}

template <class T>
using RealOf = decltype(real_part(T{}));

template <class T>
bool is_nan(T value) {
  return !(value == value);
}

// Returns the real part of conj(a) * b; so dot(a, a) is the squared magnitude.
template <class Real>
Real dot(Real a, Real b) {
  return a * b;
}
template <class Real>
Real dot(Complex<Real> a, Complex<Real> b) {
  return a.re * b.re + a.im * b.im;
}

// CUDA's `hypot` can round the greatest double up to infinity.
template <class Real>
Real hypotenuse(Real a, Real b) {
  const Real larger = fmax(fabs(a), fabs(b));
  return fabs(a) + fabs(b) == larger ? larger : hypot(a, b);
}

template <class Real>
Real magnitude(Real value) {
  return fabs(value);
}
template <class Real>
Real magnitude(Complex<Real> value) {
  return hypotenuse(value.re, value.im);
}

// Returns a real number as it is, or in both parts of a complex one.
template <class T>
T in_every_part(float value) {
  if constexpr (kIsComplex<T>) {
    return {value, value};
  } else {
    return value;
  }
}

template <class T>
T infinity() {
  return in_every_part<T>(reinterpret<float>(0x7f800000));
}
template <class T>
T not_a_number() {
  return in_every_part<T>(reinterpret<float>(0x7fc00000));
}

template <class T>
T highest() {
  if constexpr (kIsFloat<RealOf<T>>) {
    return infinity<T>();
  } else {
    constexpr bool is_signed = T(-1) < T(0);
    return T(~0ull >> (64 - 8 * sizeof(T) + is_signed));
  }
}

template <class T>
T lowest() {
  if constexpr (kIsFloat<RealOf<T>>) {
    return T{} - infinity<T>();
  } else {
    return T(~highest<T>());
  }
}

// These two functions hold only for normal numbers. They work on the bits, since most GPUs are slow
// with doubles.
inline double power_of_two(int power) { return reinterpret<double>(u64(1023 + power) << 52); }
inline int binary_exponent(double value) {
  return int(reinterpret<u64>(value) >> 52 & 0x7ff) - 1023;
}

// NumPy's unsafe cast.
template <class To, class Stored>
To convert(Stored stored) {
  using From = Widened<Stored>;
  const From value = widen(stored);
  if constexpr (kIsSame<To, Stored> && !kIsSame<To, Bool>) {
    return stored;
  } else if constexpr (kIsSame<To, Bool> || kIsSame<To, bool>) {
    return To{!(value == From{})};
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return {RealOf<To>(value.re), RealOf<To>(value.im)};
  } else if constexpr (kIsComplex<To>) {
    return {RealOf<To>(value), 0};
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.re);
  } else if constexpr (kIsSame<To, Half> && kIsFloat<From>) {
    return {to_half_bits(value)};
  } else if constexpr (kIsSame<To, Half>) {
    return {to_half_bits(float(value))};
  } else if constexpr (kIsSame<To, BFloat16>) {
    return {to_bfloat16_bits(float(value))};
  } else if constexpr (kIsSame<To, float> && sizeof(From) <= 2 && !kIsSame<From, bool>) {
    // The integer is added into the mantissa of 1.5 * 2^23, since the conversion instruction runs
    // at a quarter of the rate.
    return reinterpret<float>(0x4b400000 + i32(value)) - 12582912.f;
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    // The cast goes through 64 bits, so that a value out of range wraps as on a CPU instead of
    // saturating.
    return value < 0 ? To(i64(value)) : To(u64(value));
  } else {
    return To(value);
  }
}

}  // namespace accel
