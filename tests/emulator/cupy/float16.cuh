// Stands in for CuPy's class, which also computes in float.
#pragma once

class float16 {
 public:
  float16() = default;
  template <class T>
  float16(T value) : value_(value) {}
  operator float() const { return value_; }

 private:
  _Float16 value_;
};
