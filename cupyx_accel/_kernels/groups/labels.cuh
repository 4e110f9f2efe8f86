// Labels, and finding the lanes whose labels are alike.
#pragma once

#include "groups/platform.cuh"
#include "groups/segments.cuh"

namespace accel {

// The group that a label stands for. One of no group becomes the greatest `Index`, and sorts last.
template <class Label>
Index group_of(Label label, Index groups) {
  constexpr bool kIsNarrow = sizeof(Label) <= 4 && sizeof(Index) == 4;
  const bool is_known = kIsNarrow ? u32(label) < u32(groups) : u64(label) < u64(groups);
  return is_known ? Index(label) : highest<Index>();
}

// Those of `lanes` whose key has the same lowest `Bits` bits as this lane's. With many different
// keys, a vote on each bit is quicker than the instruction for it.
template <int Bits>
u32 lanes_alike(u32 key, u32 lanes = kWholeWarp) {
#pragma unroll
  for (int bit = 0; bit < Bits; ++bit) lanes &= lanes_that_agree(key & 1u << bit);
  return lanes;
}

inline u32 lanes_below() { return (1u << threadIdx.x % kWarpSize) - 1; }
inline u32 lanes_above() { return ~1u << threadIdx.x % kWarpSize; }

// The labels that one pass of the sort reads, and the digit of them that it sorts by.
template <class Label, int Bits>
struct Digits {
  static constexpr int kCount = 1 << Bits;

  i64 length;
  i64 stride;
  i64 groups;
  i64 shift;

  int of(Index group) const { return group >> int(shift) & (kCount - 1); }

  // Of every `spacing`-th label from `first`. Past the end lie labels of no group.
  template <int Size>
  void load_groups(const Arguments& arguments, Index first, int spacing,
                   Index (&found)[Size]) const {
    Label labels[Size] = {};
    const Index count = Index(length) - first;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      const Index at = (first + i * spacing) * Index(stride);
      if (i * spacing < count) labels[i] = load_element<Label, 0>(arguments, at);
    }
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      found[i] = i * spacing < count ? group_of(labels[i], groups) : highest<Index>();
    }
  }
};

}  // namespace accel
