// Bins whose edges are known exactly, so that a bin is a range of keys.
#pragma once

#include "order/keys.cuh"
#include "order/platform.cuh"

namespace accel {

constexpr double kMargin = 0.125;  // around an interval, as a share of it

// Bins of 2^shift keys from `origin` on.
template <class Key>
struct KeyBins {
  Key origin;
  int shift;

  // Returns the finest 2^bits bins that cover the range. Their edges are multiples of their size,
  // which parts the two zeros of floats at once.
  static KeyBins covering(Range<Key> range, int bits) {
    int shift = greater(bit_length(Key(range.high - range.low)) - bits, 0);
    if (((range.high >> shift) - (range.low >> shift)) >> bits) ++shift;
    return {Key(range.low >> shift << shift), shift};
  }

  Key bin(Key key) const { return Key(key - origin) >> shift; }

  Range<Key> range(int bin) const {
    const Key low = origin + (Key(bin) << shift);
    return {low, low + lesser<Key>((Key(1) << shift) - 1, ~low)};
  }
};

// Where a sample expects a slice's quantiles, in the coordinates of a `Binning`.
struct Interval {
  double low, high;
  double middle;  // with as many elements of the interval below it as above

  Interval widened(double share) const {
    return {low - (high - low) * share, high + (high - low) * share, middle};
  }
};

// A slice's first histogram. Its `count` bins span an interval, and the outer ones take all that
// lies beyond. This form is for integers, and the one for floats has the same functions.
template <class Stored, bool IsFloat = Keys<Stored>::kHasNan>
struct Binning {
  using K = Keys<Stored>;
  using Key = typename K::Key;

  KeyBins<Key> bins;

  static double coordinate(Key key) { return double(key); }

  static Binning spanning(Interval interval, int count) {
    const auto [low, high, _] = interval.widened(kMargin);
    const double top = double(K::greatest()) * (1 - 0x1p-53);  // rounding may have raised it
    const Key first = Key(greater(low, 0.)), last = Key(lesser(high, top));
    const int shift = bit_length(Key(Key(last - lesser(first, last)) / u32(count - 2)));
    // The origin is a whole number of bins from key 0, so that no bin reaches past the keys of a
    // narrow type.
    const Key centre = (first / 2 + last / 2) >> shift;
    return {{Key(centre - lesser<Key>(centre, count / 2)) << shift, shift}};
  }

  int bin(typename K::Value value, int count) const {
    return lesser<Key>(bins.bin(greater(K::of(value), bins.origin)), count - 1);
  }

  Range<Key> range(int bin, int count) const {
    const auto [low, high] = bins.range(bin);
    return {bin == 0 ? K::least() : low, bin == count - 1 ? K::greatest() : high};
  }
};

// Floats are scaled, offset and rounded down, and the bits of that pick the bin. With an offset of
// 2^23 the bins have equal widths; with none, equal ratios. The last bin counts NaN.
template <class Stored>
struct Binning<Stored, true> {
  using K = Keys<Stored>;
  using Key = typename K::Key;
  using Real = typename K::Value;

  Real scale, unit;  // a power of two, and its inverse
  Real offset;
  u32 first;  // the bits of the first bin
  int shift;

  // The coordinate is bounded, so that no edge overflows.
  static double coordinate(Key key) {
    constexpr double bound = kIsSingle ? 0x1p116 : 0x1p1012;
    return fmin(fmax(double(K::value_of(key)), -bound), bound);
  }

  static Binning spanning(Interval interval, int count) {
    // Skewed data, such as rainfall and incomes, would crowd into the first few bins of equal
    // widths.
    const bool is_skewed = interval.middle >= 0 && interval.middle * 16 < interval.high &&
                           -interval.low <= interval.middle && interval.high > kLeast * 0x1p40;
    return is_skewed ? of_equal_ratios(interval, count) : of_equal_widths(interval, count);
  }

  int bin(Real value, int count) const {
    const float lowest = reinterpret<float>(first), highest = start(count - 2);
    const float scaled = fma_rounded_down(value, scale, offset);
    const float clamped = extreme_or_nan<true>(extreme_or_nan<false>(scaled, highest), lowest);
    return lesser<u32>((reinterpret<u32>(clamped) - first) >> shift, count - 1);
  }

  Range<Key> range(int bin, int count) const {
    return {bin == 0 ? K::least() : edge(bin),
            bin == count - 2 ? K::greatest() : edge(bin + 1) - 1};
  }

 private:
  static constexpr bool kIsSingle = sizeof(Real) == 4;
  static constexpr double kLeast = kIsSingle ? 0x1p-126 : 0x1p-1022;

  // Returns a binning whose unit is the least power of two above `size`.
  static Binning in_units_above(double size) {
    constexpr int mantissa_bits = 52, bias = 1023;
    const u64 exponent = (reinterpret<u64>(size) >> mantissa_bits) + 1;
    return {Real(reinterpret<double>((2 * bias - exponent) << mantissa_bits)),
            Real(reinterpret<double>(exponent << mantissa_bits))};
  }

  static Binning of_equal_widths(Interval interval, int count) {
    constexpr float whole = 0x1p23f;  // from here to twice as much, a mantissa counts in ones
    const auto [low, high, _] = interval.widened(kMargin);
    // If bins were any narrower, the offset or the scale could not be represented.
    const double narrowest = fmax(fmax(-low, high) * (kIsSingle ? 0x1p-22 : 0x1p-51), kLeast);
    Binning bins = in_units_above(fmax((high - low) * quick_reciprocal(count - 4.f), narrowest));
    bins.offset = whole + count / 2 - floor((low + high) / 2 * bins.scale);
    bins.first = reinterpret<u32>(+whole);
    return bins;
  }

  // These bins span the 32 octaves below 8 times the interval's end.
  static Binning of_equal_ratios(Interval interval, int count) {
    constexpr int octave_bits = 5, mantissa_bits = 23;
    Binning bins = in_units_above(interval.high * 8);
    bins.first = reinterpret<u32>(0x1p-32f);
    bins.shift = mantissa_bits + octave_bits - bit_length(u32(count - 1));
    return bins;
  }

  float start(int bin) const { return reinterpret<float>(first + (u32(bin) << shift)); }

  Key edge(int bin) const {
    const Real value = (start(bin) - offset) * unit;
    return K::of(value == 0 ? Real(-0.) : value);
  }
};

}  // namespace accel
