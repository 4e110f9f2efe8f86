// The `Bins` of atomic_bins.cu for minima and maxima, and for where they are.
#pragma once

#include "groups/cells.cuh"
#include "ops/reducer.cuh"
#include "order/keys.cuh"

namespace accel {

// Each element has a rank, and a bin keeps the highest. The formula then reduces only the element
// that won. No element has the rank 0, except for an integer that could stand for an empty group.
// `Fold` is the number of the extreme among the formula's folds.
template <class Formula, int Fold, bool Greatest, bool SkipsNan, bool KeepsPosition>
class Winners {
 public:
  template <class Sample>
  Winners(u32 slots, int, Sample) : high_(cleared_slots<u32>(kWords * slots)), low_(high_ + slots) {
    __syncthreads();
  }

  // Atomics on shared memory are quick only for 32 bits. So the high words of a batch compete
  // first, and then the low words of those that lead. Soon nearly every element loses without an
  // atomic.
  template <int Count, class EntryOf, class CellOf>
  void add(EntryOf entry_of, CellOf) const {
    u32 contenders = 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const auto [slot, item] = entry_of(i);
      const u32 own = rank_of(get<Fold>(item)) >> kLowBits, held = peek(high_ + slot);
      if (own >= held) contenders |= 1 << i;
      if (own <= held) continue;
      atomicMax(high_ + slot, own);
      if (kWords > 1) atomicExch(low_ + slot, 0u);
    }
    if constexpr (kWords > 1) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        if (!(contenders >> i & 1)) continue;
        const auto [slot, item] = entry_of(i);
        const u64 rank = rank_of(get<Fold>(item));
        const bool leads = rank >> kLowBits == high_[slot] && u32(rank) > peek(low_ + slot);
        if (leads) atomicMax(low_ + slot, u32(rank));
      }
      __syncthreads();
    }
  }

  void flush(u32 slot, int, Cell cell) const {
    const u64 rank = u64(high_[slot]) << kLowBits | (kWords > 1 ? low_[slot] : 0);
    if (rank) atomicMax(cell.word(0), rank);
  }

  static auto result(const Arguments& arguments, Cell cell) {
    const u64 rank = cell[0];
    const Key key = KeepsPosition ? rank >> 32 : rank;
    const bool is_skipped_nan = K::kHasNan && key == kSkippedNan;
    const Key own = is_skipped_nan || K::is_nan_key(key) ? K::kLast : Greatest ? key : ~key;
    const ItemOf<Formula> items[] = {Formula::transform(
        arguments, {convert<Stored>(K::value_of(own))}, Index(~u32(rank)), rank != 0)};
    const auto state = Formula::Op::reduce(Formula::Op::identity(), items);
    return get<0>(Formula::results(arguments, {}, Formula::project(arguments, state, 1)));
  }

 private:
  using Stored = TypeAt<0, typename Formula::Inputs>;
  using K = Keys<Stored>;
  using Key = typename K::Key;
  using Rank = typename Choose<KeepsPosition, u64, Key>::Type;

  static constexpr int kWords = kWordsIn<Rank>, kLowBits = 32 * (kWords - 1);
  static constexpr Key kSkippedNan = 1;  // below every number's key

  static u32 peek(const volatile u32* word) { return *word; }

  template <class Item>
  static Rank rank_of(const Item& item) {
    const auto value = item.value;
    // The first of two zeros wins, whatever their signs.
    const Key own = K::of(KeepsPosition && value == 0 ? 0 : value);
    const Key key = is_nan(value) ? (SkipsNan ? kSkippedNan : K::kLast) : Greatest ? own : ~own;
    return !item.present ? 0 : KeepsPosition ? u64(key) << 32 | ~u32(item.position) : key;
  }

  u32 *high_, *low_;
};

}  // namespace accel
