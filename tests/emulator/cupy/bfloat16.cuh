// Stands in for CuPy's class, which also computes in float.
#pragma once

class bfloat16 {
 public:
  bfloat16() = default;
  bfloat16(float value) : bits_(accel::to_bfloat16_bits(value)) {}
  operator float() const { return __builtin_bit_cast(float, unsigned(bits_) << 16); }

 private:
  unsigned short bits_;
};
