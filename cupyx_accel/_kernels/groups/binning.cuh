// These classes find the bin of a value. Anything from `size` up stands for no bin.
#pragma once

#include "groups/platform.cuh"
#include "groups/segments.cuh"

namespace accel {

// For bincount: an unsigned integer is its own bin.
struct OwnBin {
  static constexpr bool kReportsGreatest = true;

  OwnBin(const Arguments&, Index) {}

  template <class Value>
  auto operator()(Value value) const {
    return value + 0u;
  }
};

// For labels that lie far apart: bin i is that of key i, and the keys rise.
template <class Key>
struct BinOfKey {
  const Arguments& arguments;
  int size;

  BinOfKey(const Arguments& arguments, Index size) : arguments(arguments), size(size) {}

  u32 operator()(Key label) const {
    const auto key = [&](int bin) { return load_element<Key, 1>(arguments, bin); };
    const int bin = first_that(0, size - 1, [&](int bin) { return key(bin) >= label; });
    return key(bin) == label ? bin : size;
  }
};

// For histogram: bin i lies between edges i and i + 1, and only the last includes its right edge.
//
// `(value - origin) * scale` never falls as the value rises, and the host has found that it takes
// each edge to within `margin` of its number. That leaves a few bins to search, and for equal bins
// nearly always only one. The answer is exactly what the edges say.
template <class Edge, class Compared, class Real>
class BinBetweenEdges {
 public:
  static constexpr bool kReportsGreatest = false;

  BinBetweenEdges(const Arguments& arguments, Index size)
      : arguments_(arguments),
        size_(size),
        origin_(arguments.scalar<Real>(0)),
        scale_(arguments.scalar<Real>(1)),
        margin_(arguments.scalar<Real>(2)) {}

  template <class Value>
  u32 operator()(Value stored) const {
    const auto value = convert<Compared>(stored);
    const Real estimate = (convert<Real>(value) - origin_) * scale_;
    // An estimate that is NaN leaves every bin to search. Bins -1 and `size_` are the outside.
    const int low = floor_to_int(fmax(estimate - margin_, Real(-1)));
    const int high = floor_to_int(fmin(estimate + margin_, Real(highest<int>() / 2)));
    if (low >= high) return low;
    return first_that(low, lesser<int>(high, size_), [&](int bin) {
      const auto right = convert<Compared>(load_element<Edge, 1>(arguments_, bin + 1));
      return bin + 1 < size_ ? !(right <= value) : !(right < value);
    });
  }

 private:
  const Arguments& arguments_;
  int size_;
  Real origin_, scale_, margin_;
};

// Also leaves out the integers beyond a range whose ends the edges hold only rounded.
template <class Binning>
class BinWithinLimits : public Binning {
 public:
  BinWithinLimits(const Arguments& arguments, Index size)
      : Binning(arguments, size), arguments_(arguments) {}

  template <class Value>
  u32 operator()(Value value) const {
    const Value least = arguments_.scalar<Value>(3), greatest = arguments_.scalar<Value>(4);
    return least <= value && value <= greatest ? Binning::operator()(value) : ~0u;
  }

 private:
  const Arguments& arguments_;
};

}  // namespace accel
