// Exact selection from long slices, without sorting or moving them.
//
// The first pass counts a slice in bins that a sample placed. Each quantile, a target, then knows
// the bin that holds it. The second pass keeps the few elements of those bins. Where ties or a bad
// sample leave too many, passes of radix selection narrow the range until they are few or all
// equal. All the targets of a slice share every pass.
#pragma once

#include "order/sample.cuh"
#include "order/tile.cuh"

namespace accel {

// A `Source` has `length`, `open(x)` for the slices of the tile, `is_defined(numbers)` and
// `place(j, numbers)`.
template <class Stored, class Source>
class Selection {
 public:
  using K = Keys<Stored>;
  using Key = typename K::Key;

  const Tile<Stored> tile;

  // The block reads every `splits`-th batch of its tile, from batch `split` on.
  Selection(const Source& source, const Tiling& tiling, int split = 0, int splits = 1)
      : tile(dynamic_shared_memory(), tiling),
        source_(source),
        tiling_(tiling),
        bins_(tiling.bins),
        split_(split),
        splits_(splits) {}

  // Runs the whole selection, for a block that has its tile to itself.
  void select() {
    count_first();
    for (bool is_pending = aim(); is_pending; is_pending = advance()) {
      refine([](int, Key) {});
      bisect_collected();
    }
  }

  void count_first() {
    clear(tile.bins, tile.targets);
    place_bins();
    __syncthreads();
    const int x = own_slice();
    const Binning<Stored> binning = tile.binnings[x];
    Index* bins = tile.quota(x, 0);
    for_each_batch([&](const Stored(&values)[kBatch], int count) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (i < count) increment(bins + binning.bin(K::value(values[i]), bins_));
      }
    });
    __syncthreads();
  }

  // Makes the targets from the first pass. Returns whether any needs another.
  bool aim() {
    return update_targets([&](Target<Key>& target, int x, int j) {
      const Index* bins = tile.quota(x, 0);
      const Index numbers = source_.length - (K::kHasNan ? bins[bins_ - 1] : 0);
      const Binning<Stored> binning = tile.binnings[x];
      target.place = source_.place(j, numbers);
      target = narrowed(target, bins, bins_, [&](int bin) { return binning.range(bin, bins_); });
      if (!source_.is_defined(numbers)) target = {{}, 0, {K::kLast, K::kLast}, 0, Stage::kFound};
    });
  }

  // Runs a pass after the first. `overflow(target, key)` takes the collected keys that shared
  // memory cannot.
  template <class Overflow>
  void refine(Overflow overflow) {
    clear(tile.bins, tile.targets);
    clear(tile.lists, tile.lists_of(tile.width));
    __syncthreads();
    if (threadIdx.x < tile.width) list_targets(threadIdx.x);
    __syncthreads();
    const int x = own_slice();
    const Binning<Stored> binning = tile.binnings[x];
    const u8* lists = tile.lists_of(x);
    const auto list_of = [&](Stored value) { return lists[binning.bin(K::value(value), bins_)]; };
    const auto take = [&](Stored value, u32 copies) {
      gather(x, list_of(value), K::of(K::value(value)), copies, overflow);
    };
    Ties ties;
    for_each_batch([&](const Stored(&values)[kBatch], int count) {
      // Few values are listed, so a warp takes fewer turns if each lane goes straight to its next
      // one.
      u32 listed = 0;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (list_of(values[i])) listed |= 1 << i;
      }
      for (listed = ties.without_own(listed & ((1 << count) - 1), values); listed;) {
        const int next = __ffs(listed) - 1;
        const Stored value = pick<kBatch>(values, next);
        // If many are listed they are ties, as a rule, and ties can all take one turn.
        const u32 alike = __popc(listed) > 3 ? listed & places_of(value, values) : 1 << next;
        if (!ties.adopts(value, __popc(alike))) take(value, __popc(alike));
        listed ^= alike;
      }
    });
#pragma unroll 1
    for (; ties.copies[0]; ties.drop_first()) take(ties.values[0], ties.copies[0]);
    __syncthreads();
  }

  // Draws the conclusions from a later pass. Returns whether any target needs another.
  bool advance() {
    return update_targets([&](Target<Key>& target, int x, int) {
      const Tally<Key> tally = tile.tallies[x * tile.targets_each + target.owner];
      const Range<Key> seen{target.pivot + ~tally.inverse_nearest, target.pivot + tally.farthest};
      const auto finer = finer_bins(target);
      Target<Key> counted = target;
      if (__any_sync(kWholeWarp, target.stage == Stage::kCounting)) {
        counted = narrowed(target, tile.quota(x, target.owner), 1 << tile.quota_bits,
                           [&](int bin) { return finer.range(bin).within(seen); });
      }
      if (target.stage == Stage::kCounting) {
        target = counted;
      } else if (target.stage == Stage::kStraddling) {
        target.range = {seen.high, seen.low}, target.stage = Stage::kFound;
      } else if (target.stage == Stage::kCollecting) {
        target.stage = Stage::kCollected;
      }
    });
  }

 private:
  static constexpr int kBatch = sizeof(Stored) == 8 ? 8 : 16;

  // No block counts past 2^32, and only the narrow atomic is one instruction.
  static void increment(Index* bin, u32 count = 1) {
    atomicAdd(reinterpret_cast<u32*>(bin), count);
  }

  static u32 places_of(Stored value, const Stored (&values)[kBatch]) {
    u32 places = 0;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (reinterpret<Key>(values[i]) == reinterpret<Key>(value)) places |= 1 << i;
    }
    return places;
  }

  // The first two tied values that a thread meets. It only counts their copies, and takes them all
  // at the end of the pass.
  struct Ties {
    Stored values[2] = {};
    u32 copies[2] = {};

    u32 without_own(u32 listed, const Stored (&batch)[kBatch]) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        if (!copies[i]) break;
        const u32 own = listed & places_of(values[i], batch);
        copies[i] += __popc(own), listed ^= own;
      }
      return listed;
    }

    bool adopts(Stored value, u32 count) {
      if (count == 1 || copies[1]) return false;
      values[1] = values[0], copies[1] = copies[0];
      values[0] = value, copies[0] = count;
      return true;
    }

    void drop_first() { values[0] = values[1], copies[0] = copies[1], copies[1] = 0; }
  };

  static void raise(Key* greatest, Key key) {
    if (key > *greatest) atomicMax(greatest, key);
  }

  Quotient<int> own_coordinates() const {
    if (!tiling_.along_slices) return tiling_.depth.divide(threadIdx.x);
    const auto [y, x] = tiling_.width.divide(threadIdx.x);
    return {x, y};
  }

  int own_slice() const { return lesser(own_coordinates().whole, tile.width - 1); }

  template <class Body>
  void for_each_batch(Body body) const {
    const auto [x, y] = own_coordinates();
    const Index depth = tiling_.depth.value, length = source_.length, size = kBatch * depth;
    const bool is_busy = x < tile.width && y < depth;
    const auto slice = source_.open(x);
    Stored values[kBatch] = {};
    i64 batch = split_ * size;  // its last step may pass the end by far
#pragma unroll 1
    for (; batch + size <= length; batch += i64(splits_) * size) {
      if (is_busy) {
        slice.load_every(depth, batch + y, kBatch, values);
        body(values, kBatch);
      }
      __syncwarp();  // or lanes that took more turns fall behind for good, and load alone
    }
    if (is_busy && batch + y < length) {
      const int count = tiling_.depth.divide(int(length - batch) - y - 1).whole + 1;
      slice.load_every(depth, batch + y, count, values);
      body(values, count);
    }
  }

  void place_bins() {
    Index least = source_.length, greatest = 0;
    for (int j = team_lane(); j < tile.targets_each; j += kTeamLanes) {
      const Index rank = source_.place(j, source_.length).rank;
      least = lesser(least, rank), greatest = greater(greatest, rank);
    }
    const float per_rank = quick_reciprocal(float(source_.length));
    const float low = lesser(across_lanes<kTeamLanes>(least, lesser<Index>) * per_rank, 1.f);
    const float high = lesser(across_lanes<kTeamLanes>(greatest, greater<Index>) * per_rank, 1.f);
    for_each_in_teams(tile.width, [&](int x, bool is_own) {
      const auto binning =
          Sample<Stored>(source_.open(x), source_.length).binning(low, high, bins_);
      if (is_own && team_lane() == 0) tile.binnings[x] = binning;
    });
  }

  template <class Update>
  bool update_targets(Update update) {
    bool is_pending = false;
    for_each_in_teams(tile.target_count, [&](int index, bool is_own) {
      const auto [x, j] = tiling_.targets.divide(index);
      Target<Key> target = tile.targets[index];
      update(target, x, j);
      is_pending |= target.is_pending();
      __syncwarp();
      if (is_own && team_lane() == 0) tile.targets[index] = target;
      __syncwarp();
    });
    return any_in_block(is_pending);
  }

  // Returns the target, narrowed to the bins of a histogram that hold its two neighbours.
  template <class RangeOfBin>
  Target<Key> narrowed(Target<Key> target, const Index* bins, int size, RangeOfBin range_of) const {
    const Index rank = target.place.rank, last_rank = rank + target.place.needs_next();
    const Bucket first = find_bucket(bins, size, rank);
    const bool straddles = last_rank >= first.end();
    const Bucket last =
        __any_sync(kWholeWarp, straddles) ? find_bucket(bins, size, last_rank) : first;
    const Range<Key> lower = range_of(first.bin), upper = range_of(last.bin);

    target.place.rank -= first.before;
    target.count = last.end() - first.before;
    target.range = {lower.low, upper.high};
    target.pivot = upper.low;
    target.owner = 0;
    target.stage = lower.is_one_key() && upper.is_one_key() ? Stage::kFound
                   : target.count <= tiling_.capacity       ? Stage::kCollecting
                   : straddles                              ? Stage::kStraddling
                                                            : Stage::kCounting;
    return target;
  }

  KeyBins<Key> finer_bins(const Target<Key>& target) const {
    return KeyBins<Key>::covering(target.range, tile.quota_bits);
  }

  // Links each pending target into the lists of the bins where its range begins and ends.
  // An entry of a list is 2 * (j + 1) for the first bin of target j, and one more for its last.
  void list_targets(int x) {
    Target<Key>* targets = tile.targets + x * tile.targets_each;
    const auto list_of = [&](Key key) -> u8& {
      return tile.lists_of(x)[tile.binnings[x].bin(K::value_of(key), bins_)];
    };
    for (int j = 0; j < tile.targets_each; ++j) {
      Target<Key>& target = targets[j];
      if (!target.is_pending()) continue;
      u8 &first = list_of(target.range.low), &last = list_of(target.range.high);
      int entry = first;
      while (entry && !target.is_like(targets[entry / 2 - 1])) {
        entry = targets[entry / 2 - 1].next[entry % 2];
      }
      target.owner = entry ? entry / 2 - 1 : j;
      if (entry) continue;
      target.next[0] = first, first = 2 * j + 2;
      if (&last != &first) target.next[1] = last, last = 2 * j + 3;
    }
  }

  template <class Overflow>
  void gather(int x, int entry, Key key, u32 copies, Overflow overflow) {
    while (entry) {
      const int j = entry / 2 - 1, index = x * tile.targets_each + j;
      const Target<Key>& target = tile.targets[index];
      Tally<Key>& tally = tile.tallies[index];
      entry = target.next[entry % 2];
      if (!target.range.holds(key)) continue;
      if (target.stage == Stage::kCollecting) {
#pragma unroll 1
        for (u32 slot = atomicAdd(&tally.collected, copies), end = slot + copies; slot < end;
             ++slot) {
          slot < tile.room_for_keys() ? void(tile.keys(x, j)[slot] = key) : overflow(index, key);
        }
        continue;
      }
      raise(&tally.farthest, key - target.pivot);
      raise(&tally.inverse_nearest, ~(key - target.pivot));
      if (target.stage == Stage::kCounting)
        increment(tile.quota(x, j) + finer_bins(target).bin(key), copies);
    }
  }

  void bisect_collected() {
    update_targets([&](Target<Key>& target, int x, int) {
      const bool is_collected = target.stage == Stage::kCollecting;
      const int rank = target.place.rank;
      target.range = bisect(tile.keys(x, target.owner), is_collected ? target.count : 0,
                            target.range, rank, rank + target.place.needs_next());
      if (is_collected) target.stage = Stage::kFound;
    });
  }

  const Source& source_;
  const Tiling& tiling_;
  const int bins_, split_, splits_;
};

}  // namespace accel
