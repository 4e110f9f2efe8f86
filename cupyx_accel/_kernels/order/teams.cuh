// The short searches between two passes over the data. A team of 8 lanes does each, so that a block
// has many under way. All lanes of a warp must make these calls together.
#pragma once

#include "order/keys.cuh"

namespace accel {

constexpr int kTeamLanes = 8;

inline int team_lane() { return threadIdx.x % kTeamLanes; }

template <class T>
T from_team_lane(const T& value, int lane) {
  return from_lane(value, threadIdx.x - team_lane() + lane);
}

// Calls `body(task, is_own)` for each task. Teams that fill up the last warp repeat the last task,
// and must write nothing.
template <class Body>
void for_each_in_teams(int tasks, Body body) {
  const int team = threadIdx.x / kTeamLanes, team_in_warp = team % (kWarpSize / kTeamLanes);
#pragma unroll 1
  for (int task = team; task - team_in_warp < tasks; task += kThreads / kTeamLanes) {
    body(lesser(task, tasks - 1), task < tasks);
  }
}

struct Bucket {
  int bin;
  Index before, count;  // of elements

  Index end() const { return before + count; }
};

// Returns the bin that holds the element of this rank. Each round keeps an eighth of the `size`
// bins.
inline Bucket find_bucket(const Index* bins, int size, Index rank) {
  const int lane = team_lane();
  Bucket found{};
#pragma unroll 1
  for (int share; size > 1; size = share) {
    share = greater(size / kTeamLanes, 1);
    const Index* own = bins + found.bin + lane * share;
    Index count = 0;
    if (lane < size) {
      // Each thread starts elsewhere in its share, and so in another bank.
#pragma unroll 4
      for (int i = 0; i < share; ++i) count += own[(i + threadIdx.x) & (share - 1)];
    }
    const Index end = running_total<kTeamLanes>(count) + found.before;
    const int passed =
        sum_across_lanes<kTeamLanes, int>(lane + 1 < lesser(size, kTeamLanes) && end <= rank);
    found = from_team_lane(Bucket{found.bin + lane * share, end - count, count}, passed);
  }
  return found;
}

// Returns the keys of ranks `first` and `last` among a few keys that lie in `range`. `last` is
// `first` or the next rank. Each round halves the range, and then shrinks it to a key that is
// there.
template <class Key>
Range<Key> bisect(const Key* keys, int count, Range<Key> range, int first, int last) {
  bool is_found = count == 0 || range.is_one_key();
  while (__any_sync(kWholeWarp, !is_found)) {
    const Key pivot = range.low + (range.high - range.low) / 2;
    Range<Key> gap = range;  // between the keys on both sides of the pivot
    int up_to_pivot = 0;
#pragma unroll 2
    for (int i = team_lane(); i < count; i += kTeamLanes) {
      const Key key = keys[i];
      up_to_pivot += key <= pivot;
      gap = gap.within(key <= pivot ? Range<Key>{key, gap.high} : Range<Key>{gap.low, key});
    }
    up_to_pivot = sum_across_lanes<kTeamLanes>(up_to_pivot);
    gap = across_lanes<kTeamLanes>(gap, [](Range<Key> a, Range<Key> b) { return a.within(b); });
    if (is_found) continue;
    if (up_to_pivot > last) {
      range.high = gap.low;
    } else if (up_to_pivot <= first) {
      range.low = gap.high;
    } else {
      range = gap, is_found = true;
    }
    is_found |= range.is_one_key();
  }
  return range;
}

}  // namespace accel
