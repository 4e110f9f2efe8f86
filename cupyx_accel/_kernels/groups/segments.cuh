// Segments, and how their work is dealt out evenly whatever their sizes.
//
// A path leads along the axis. It takes one step for each element, and `weight` steps for the end
// of each segment. Cuts at equal distances along it give the shares.
#pragma once

#include "common/operands.cuh"

namespace accel {

// The inputs of the kernels that reduce segments. Each kernel ignores those that it has no use for.
enum Input { kValues, kOffsets, kCuts, kOrder, kLabels };

// Loads the element at offset `at` of input `K`, which may have gaps.
template <class T, int K>
T load_element(const Arguments& arguments, Index at) {
  return load<T>(static_cast<const T*>(arguments.arrays[K]) + at);
}

template <class T, int K = 0>
T* output(const Arguments& arguments) {
  return static_cast<T*>(arguments.arrays[kInputs + K]);
}

template <class T>
T clamped(T value, T low, T high) {
  return greater(lesser(value, high), low);
}

// Returns the first of `low` to `high - 1` for which `is_past` holds, or else `high`.
template <class Int, class IsPast>
Int first_that(Int low, Int high, IsPast is_past) {
#pragma unroll 1
  while (low < high) {
    const Int middle = low + (high - low) / 2;
    if (is_past(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// A point of the path: the segments before `segment` have ended, as have the elements before
// `position`.
struct Cut {
  Index segment, position;
};

// If `Offset` is void, the whole axis is one segment, and neither offsets nor cuts are in memory.
template <class Offset>
struct Segments {
  i64 count;
  i64 length;  // of the axis
  i64 offset_stride;
  i64 weight;
  i64 steps;  // of a share
  i64 shares;

  // Nobody has checked the offsets, so each is forced into the axis.
  Index offset(const Arguments& arguments, Index i) const {
    if constexpr (kIsSame<Offset, void>) {
      return i * Index(length);
    } else {
      const Offset given = load_element<Offset, kOffsets>(arguments, i * Index(offset_stride));
      return given < 0 ? 0 : u64(given) < u64(length) ? Index(given) : Index(length);
    }
  }

  i64 steps_before(const Arguments& arguments, Index segment) const {
    return offset(arguments, segment) + weight * segment;
  }

  Cut cut(const Arguments& arguments, Index i) const {
    if constexpr (kIsSame<Offset, void>) {
      return i < Index(shares) ? Cut{0, i * Index(steps)} : Cut{1, Index(length)};
    } else {
      return load_element<Cut, kCuts>(arguments, i);
    }
  }
};

}  // namespace accel
