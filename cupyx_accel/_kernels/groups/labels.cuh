// Labels, and finding the lanes whose labels are alike.
#pragma once

#include "groups/platform.cuh"
#include "groups/segments.cuh"

namespace accel {

// In this form a negative label is beyond any group.
template <class Label>
auto as_unsigned(Label label) {
  if constexpr (sizeof(Label) <= 4 && sizeof(Index) == 4) {
    return u32(label);
  } else {
    return u64(label);
  }
}

// Returns the group that a label stands for. A label of no group becomes the greatest `Index`, and
// sorts last.
template <class Label>
Index group_of(Label label, Index groups) {
  return as_unsigned(label) < groups ? Index(label) : highest<Index>();
}

// Returns the lanes whose key differs from that of the lane before.
template <class Key>
u32 starts_of_runs(Key key) {
  return __ballot_sync(kWholeWarp, from_lane_below(key, 1) != key) | 1;
}

// Returns whether `__match_any_sync`, which takes a turn for each different key, beats
// `lanes_alike`.
inline bool has_few_runs(u32 key) { return __popc(starts_of_runs(key)) <= 8; }

// Returns the lanes whose key has the same lowest `Bits` bits as this lane's, by a vote on each
// bit.
template <int Bits>
u32 lanes_alike(u32 key) {
  u32 lanes = kWholeWarp;
#pragma unroll
  for (int bit = 0; bit < Bits; ++bit) {
    // ptxas would move seven bits to predicates at once, and then fail for want of an eighth.
    if (bit == 5 || bit == 10) key = opaque(key >> 5);
    lanes &= lanes_that_agree(key & 1u << bit % 5);
  }
  return lanes;
}

inline u32 lanes_below() { return (1u << threadIdx.x % kWarpSize) - 1; }
inline u32 lanes_above() { return ~1u << threadIdx.x % kWarpSize; }

// Fills `found` with what `read` makes of every `Spacing`-th element of input `K`, from `first` on.
// Places past the end get `beyond`.
template <class T, int K, int Spacing, class Found, int Size, class Read>
void load_spaced(const Arguments& arguments, Index first, Index length, Index stride,
                 Found (&found)[Size], Found beyond, Read read) {
  if (stride == 1 && first + (Size - 1) * Spacing < length) {
    const T* start = static_cast<const T*>(arguments.arrays[K]) + first;
#pragma unroll
    for (int i = 0; i < Size; ++i) found[i] = read(load<T>(start + i * Spacing));
    return;
  }
#pragma unroll
  for (int i = 0; i < Size; ++i) {
    const Index at = first + i * Spacing;
    const Found last = read(load_element<T, K>(arguments, lesser(at, length - 1) * stride));
    found[i] = at < length ? last : beyond;
  }
}

// The labels that one pass of the sort reads, and the digit of them that it sorts by.
template <class Label, int Bits>
struct Digits {
  static constexpr int kCount = 1 << Bits;

  i64 length;
  i64 stride;
  i64 groups;
  i64 shift;

  int of(Index group) const { return group >> int(shift) & (kCount - 1); }

  // Places past the end count as labels of no group.
  template <int Spacing, int Size>
  void load_groups(const Arguments& arguments, Index first, Index (&found)[Size]) const {
    load_spaced<Label, 0, Spacing>(arguments, first, length, stride, found, highest<Index>(),
                                   [&](Label label) { return group_of(label, groups); });
  }
};

}  // namespace accel
