// The totals of a tile's spans, from which a thread gets that of the `middle` spans before its own.
//
// A few are folded one by one. For more, spans form groups, and the block finds for each group the
// total of the `middle_groups` groups that end with it, by doubling. Only the spans at the ends
// stay loose.
#pragma once

#include "common/layout.cuh"

namespace accel {

struct SpanCounts {
  i64 entries;          // of one scan in a tile, with those of its halo
  i64 loose;            // spans of a middle that lie outside its groups
  i64 middle_groups;    // may be 0
  SmallDivisor group;   // in spans
  SmallDivisor groups;  // of one scan in a tile; each has a row of threads
  i64 first_group;      // the row of the table that follows those of the spans
};

template <class Op>
struct SpanTable {
  using State = typename Op::State;

  State* column;  // in shared memory
  int width;
  const SpanCounts& counts;

  State& operator[](int row) const { return column[row * width]; }

  // Finds the totals of the groups, once the first `filled` rows are written. The whole block takes
  // part; `y` is a thread's row, or negative if it has no column.
  void join(int y, int filled) const {
    __syncthreads();
    const int wanted = counts.middle_groups, size = counts.group.value;
    if (wanted == 0) return;

    const auto [scan, group] = counts.groups.divide(greater(y, 0));
    const int first = scan * int(counts.entries) + group * size, row = int(counts.first_group) + y;
    const bool works = y >= 0 && first + size <= filled;
    State own = Op::identity();
#pragma unroll 1
    for (int i = 0; works && i < size; ++i) own = Op::combine(own, (*this)[first + i]);

    // The number of groups grows from its highest bit: each step doubles it, and may add one.
    State joined = own;
#pragma unroll 1
    for (int bit = 30 - __clz(wanted);; --bit) {
      if (works) (*this)[row] = joined;
      __syncthreads();
      if (bit < 0) return;
      const int extra = wanted >> bit & 1, distance = (wanted >> (bit + 1)) + extra;
      if (works && extra && group > 0) joined = Op::combine((*this)[row - 1], own);
      if (works && distance <= group) joined = Op::combine((*this)[row - distance], joined);
      __syncthreads();
    }
  }

  // Returns the total of the middle's spans before `entry`, as far as the scan has them.
  State middle_before(int scan, int entry) const {
    const auto [group, within] = counts.group.divide(entry);
    const int grouped = counts.middle_groups * counts.group.value;
    State state = Op::identity();
    if (grouped > 0 && group > 0) {
      state = (*this)[int(counts.first_group) + scan * int(counts.groups.value) + group - 1];
    }
    const int own = scan * int(counts.entries) + entry;
    // A middle that the scan's start cuts short within its groups has no loose spans before them.
    const int loose = lesser<int>(counts.loose, greater(entry - grouped, within));
#pragma unroll 1
    for (int i = 0; i < loose; ++i) {
      state = Op::combine((*this)[own - 1 - i - (i < within ? 0 : grouped)], state);
    }
    return state;
  }
};

}  // namespace accel
