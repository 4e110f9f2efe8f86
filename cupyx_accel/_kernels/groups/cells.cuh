// What atomic_bins.cu hands to its `Bins`.
#pragma once

#include "groups/segments.cuh"

namespace accel {

// An element and its slot in shared memory. One that is absent has the slot of its lane's number,
// so that it needs no branch and collides with no other.
template <class Item>
struct Entry {
  u32 slot;
  Item item;
};

// The words of one result in global memory, which start as zeros. The same word of all results lies
// together.
struct Cell {
  u64* first;
  Index spacing;

  u64* word(int k) const { return first + i64(k) * spacing; }
  u64 operator[](int k) const { return load<u64>(word(k)); }
};

// Returns the block's shared memory, with its first `count` words set to zero. They are ready after
// the next barrier.
template <class T>
T* cleared_slots(u32 count) {
  T* slots = static_cast<T*>(dynamic_shared_memory());
  for (u32 i = threadIdx.x; i < count; i += kThreads) slots[i] = 0;
  return slots;
}

}  // namespace accel
