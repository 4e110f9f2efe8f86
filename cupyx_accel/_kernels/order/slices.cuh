// Where the slices of an array lie. The array is the first operand.
#pragma once

#include "common/operands.cuh"

namespace accel {

template <class Stored, int Rank>
struct Slice {
  const Stored* first;
  const Axes<Rank>& along;

  Stored operator[](Index element) const { return load<Stored>(first + along.locate(element)[0]); }

  // Loads `count` elements that lie `spacing` apart. The other places keep their values.
  template <int Size>
  void load_every(Index spacing, Index start, int count, Stored (&values)[Size]) const {
    if constexpr (Rank == 1) {
      const Stored* address = computed_here(first + along.locate(start)[0]);
      const Index step = along.locate(spacing)[0];
#pragma unroll
      for (int i = 0; i < Size; ++i) {
        if (i < count) values[i] = load<Stored>(address + i64(step) * i);
      }
    } else {
#pragma unroll
      for (int i = 0; i < Size; ++i) {
        if (i < count) values[i] = (*this)[start + i * spacing];
      }
    }
  }
};

template <int KeptRank, int Rank>
struct Slices {
  Axes<KeptRank> kept;
  Axes<Rank> along;
  i64 count;
  i64 length;

  // Threads beyond the last slice repeat it, so that they can take part in shuffles and barriers.
  Offsets start(Index slice) const { return kept.locate(lesser(slice, Index(count) - 1)); }

  template <class Stored>
  Slice<Stored, Rank> open(const Arguments& arguments, const Offsets& start) const {
    return {arguments.address<0, Stored>(start), along};
  }
};

// Returns `items[index]` for an index that is known only at run time. Indexing would put the array
// in memory.
template <int Size, class T>
T pick(const T* items, int index) {
  if constexpr (Size == 1) {
    return items[0];
  } else {
    const T lower = pick<Size / 2>(items, index), upper = pick<Size / 2>(items + Size / 2, index);
    return index & Size / 2 ? upper : lower;
  }
}

}  // namespace accel
