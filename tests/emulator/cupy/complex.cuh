// Stands in for CuPy's class, as far as sums, products and comparisons need it.
#pragma once

namespace thrust {

template <class Real>
class complex {
 public:
  complex(Real re = 0, Real im = 0) : re_(re), im_(im) {}
  template <class Other>
  complex(complex<Other> z) : re_(z.real()), im_(z.imag()) {}
  Real real() const { return re_; }
  Real imag() const { return im_; }

  friend complex operator+(complex a, complex b) { return {a.re_ + b.re_, a.im_ + b.im_}; }
  friend complex operator-(complex a, complex b) { return {a.re_ - b.re_, a.im_ - b.im_}; }
  friend complex operator*(complex a, complex b) {
    return {a.re_ * b.re_ - a.im_ * b.im_, a.re_ * b.im_ + a.im_ * b.re_};
  }
  friend complex conj(complex a) { return {a.re_, -a.im_}; }
  friend bool operator!=(complex a, complex b) { return a.re_ != b.re_ || a.im_ != b.im_; }

 private:
  Real re_, im_;
};

}  // namespace thrust
