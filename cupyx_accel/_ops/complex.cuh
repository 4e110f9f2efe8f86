// NumPy's ufuncs of complex numbers.
#pragma once

#include "ops/elementwise.cuh"

#define OF_COMPLEX(name) \
  template <class Real>  \
  Complex<Real> name(Complex<Real> z)

namespace accel::ufunc {

template <class Real>
Real absolute(Complex<Real> z) {
  return magnitude(z);
}

template <class Real>
bool isinf(Complex<Real> z) {
  return isinf(z.re) || isinf(z.im);
}

// By Smith's method, in which no square overflows.
template <class Real>
Complex<Real> divide(Complex<Real> a, Complex<Real> b) {
  if (b == Complex<Real>{}) return a / Real(0);
  if (::fabs(b.re) < ::fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
  const Real ratio = b.im / b.re;
  return Complex<Real>{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
}

OF_COMPLEX(reciprocal) { return divide({1, 0}, z); }
OF_COMPLEX(conjugate) { return {z.re, -z.im}; }
OF_COMPLEX(rint) { return {::rint(z.re), ::rint(z.im)}; }
OF_COMPLEX(sign) { return z == Complex<Real>{} ? Complex<Real>{} : z / magnitude(z); }

OF_COMPLEX(sqrt) {
  if (z == Complex<Real>{}) return {0, z.im};
  if (isinf(z.im)) return {infinity<Real>(), z.im};
  // Halved apart unless they are tiny, so that neither end of the range is lost.
  const Real length = magnitude(z), side = ::fabs(z.re);
  const Real larger = ::sqrt(length > 1 ? length / 2 + side / 2 : (length + side) / 2);
  const Real smaller = ::fabs(z.im) / (2 * larger);
  return z.re >= 0 ? Complex<Real>{larger, ::copysign(smaller, z.im)}
                   : Complex<Real>{smaller, ::copysign(larger, z.im)};
}

// As C99 asks of these functions, a zero factor wins over an infinity or a NaN.
template <class Real>
Real times_or_zero(Real a, Real b) {
  const Real product = a * b;
  return is_nan(product) && (a == 0 || b == 0) ? (a == 0 ? a : b) : product;
}

// The parts `a * cos(angle)` and `b * sin(angle)`. An infinite length needs no angle.
template <class Real>
Complex<Real> turned(Real a, Real b, Real angle) {
  const Real cosine = ::cos(angle);
  return {isinf(a) && is_nan(cosine) ? a : times_or_zero(a, cosine),
          times_or_zero(b, ::sin(angle))};
}

OF_COMPLEX(exp) {
  const Real length = ::exp(z.re);
  return turned(length, length, z.im);
}

OF_COMPLEX(log) { return {::log(magnitude(z)), ::atan2(z.im, z.re)}; }
OF_COMPLEX(log2) { return log(z) * Real(1.4426950408889634074); }
OF_COMPLEX(log10) { return log(z) * Real(0.43429448190325182765); }

// Gives a factor's direction if it is infinite. Otherwise, only a NaN part changes, to 0.
OF_COMPLEX(direction) {
  const auto part = [&](Real x) {
    return isinf(z) || is_nan(x) ? ::copysign(Real(isinf(x)), x) : x;
  };
  return {part(z.re), part(z.im)};
}

// As in C99, the product of an infinity and anything but 0 is an infinity.
template <class Real>
Complex<Real> times_keeping_infinity(Complex<Real> a, Complex<Real> b) {
  const Complex<Real> product = a * b;
  const bool is_lost = is_nan(product.re) && is_nan(product.im) && (isinf(a) || isinf(b));
  return is_lost ? direction(a) * direction(b) * infinity<Real>() : product;
}

// The steps are NumPy's, since their order decides which parts of an infinity become NaN.
template <class Real>
Complex<Real> whole_power(Complex<Real> a, int n) {
  if (1 <= n && n <= 3) return n == 1 ? a : n == 2 ? a * a : a * (a * a);
  Complex<Real> product = {1, 0};
#pragma unroll 1
  for (int bits = n < 0 ? -n : n; bits; bits /= 2, a = a * a) {
    if (bits % 2) product = product * a;
  }
  return n < 0 ? reciprocal(product) : product;
}

template <class Real>
Complex<Real> power(Complex<Real> a, Complex<Real> b) {
  if (b == Complex<Real>{}) return {1, 0};
  if (a == Complex<Real>{}) return b.re > 0 ? a : not_a_number<Complex<Real>>();
  if (b.im == 0 && ::fabs(b.re) < 100 && b.re == ::rint(b.re)) return whole_power(a, int(b.re));
  return exp(times_keeping_infinity(b, log(a)));
}

OF_COMPLEX(sinh) { return turned(::sinh(z.re), ::cosh(z.re), z.im); }
OF_COMPLEX(cosh) { return turned(::cosh(z.re), ::sinh(z.re), z.im); }

// From the tangents of the parts, which stay finite where sinh and cosh do not.
OF_COMPLEX(tanh) {
  const Real re = ::tanh(z.re), im = ::tan(z.im);
  if (isinf(z.re)) return {re, ::copysign(Real(0), im)};
  if (z.re == 0 || z.im == 0) return {re, im};
  return divide(Complex<Real>{re, im}, Complex<Real>{1, re * im});
}

// The circular functions are the hyperbolic ones, a quarter turn round.
OF_COMPLEX(times_i) { return {-z.im, z.re}; }
OF_COMPLEX(sin) { return -times_i(sinh(times_i(z))); }
OF_COMPLEX(cos) { return cosh(times_i(z)); }
OF_COMPLEX(tan) { return -times_i(tanh(times_i(z))); }

}  // namespace accel::ufunc

#undef OF_COMPLEX
