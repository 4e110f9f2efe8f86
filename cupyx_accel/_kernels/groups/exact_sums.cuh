// The `Bins` of atomic_bins.cu for sums and means. They add integers, so nothing is rounded before
// the result.
#pragma once

#include "groups/cells.cuh"
#include "groups/fixed_point.cuh"
#include "groups/labels.cuh"

namespace accel {

// An integer of `Size` limbs in each slot and, if it `Counts`, the number of its terms. Atomics on
// shared memory are quick only for 32 bits.
template <int Size, bool Counts>
class LimbSlots {
 public:
  explicit LimbSlots(u32 slots)
      : words_(cleared_slots<u32>((Size + Counts) * slots)), slots_(slots) {}

  // `term_of(i, item)` must give zero for an item that is absent.
  template <int Count, class EntryOf, class TermOf>
  void add(EntryOf entry_of, TermOf term_of) const {
    const bool has_long_runs = __popc(starts_of_runs(entry_of(0).slot)) <= kFewRuns;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const auto entry = entry_of(i);
      u32 slot = entry.slot;
      if (Counts && entry.item.present) atomicAdd(limb(slot, Size), 1u);
      Limbs<Size> term = term_of(i, entry.item);
      if (has_long_runs) join_runs(slot, term);
      term.add_to([&](int k, u32 part) { return atomicAdd(limb(slot, k), part); });
    }
  }

  // Returns the sum of a bin's copies, and adds their counts to `count`.
  Limbs<Size> collect(u32 first, int copies, u64* count) const {
    Limbs<Size> total{};
    u32 terms = 0;
    for (int i = 0; i < copies; ++i) {
      // Each thread starts at another copy, which lies in another bank.
      const u32 slot = first + ((i + threadIdx.x) & (copies - 1));
      Limbs<Size> copy;
#pragma unroll
      for (int k = 0; k < Size; ++k) copy.at[k] = *limb(slot, k);
      total = total + copy;
      if (Counts) terms += *limb(slot, Size);
    }
    if (terms) atomicAdd(count, u64(terms));
    return total;
  }

 private:
  static constexpr int kFewRuns = 4;  // in a warp; shorter ones are quicker left to take turns

  u32* limb(u32 slot, int k) const { return words_ + k * slots_ + slot; }

  // Sums on one address take turns. So the first lane of each run of one slot takes the run's
  // terms, and the others become absent.
  static void join_runs(u32& slot, Limbs<Size>& term) {
    const int lane = threadIdx.x % kWarpSize;
    const u32 starts = starts_of_runs(slot), later = starts & lanes_above();
    const int followers = (later ? __ffs(later) - 1 : kWarpSize) - lane - 1;
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const Limbs<Size> other = from_lane_above(term, distance);
      if (distance <= followers) term = term + other;
    }
    if (!(starts >> lane & 1)) slot = lane, term = {};
  }

  u32* words_;
  u32 slots_;
};

// A cell is the sum, which wraps as in NumPy, and then the count.
template <bool Averages>
class IntegerSums {
 public:
  template <class Sample>
  IntegerSums(u32 slots, int, Sample) : slots_(slots) {
    __syncthreads();
  }

  template <int Count, class EntryOf, class CellOf>
  void add(EntryOf entry_of, CellOf) const {
    slots_.template add<Count>(entry_of, [](int, const auto& item) {
      return Limbs<2>::shifted(item.present ? i64(item.value) : 0, 0);
    });
  }

  void flush(u32 first, int copies, Cell cell) const {
    const u64 total = reinterpret<u64>(slots_.collect(first, copies, cell.word(Averages)));
    if (total) atomicAdd(cell.word(0), total);
  }

  static auto result(const Arguments&, Cell cell) {
    if constexpr (Averages) {
      return double(i64(cell[0])) / double(cell[1]);
    } else {
      return i64(cell[0]);
    }
  }

 private:
  LimbSlots<2, Averages> slots_;
};

// A slot has a few limbs, placed by a sample of the block's values. The few values that do not fit
// those limbs go straight to their cell. So the sample decides only the time, and never the result.
//
// A cell has a word of 64 bits for each digit of 32 bits, which can so take 2^31 terms before any
// carry. Its last two words note infinities and NaN, and count the terms.
template <class Real, bool Averages>
class FloatSums {
 public:
  template <class Sample>
  FloatSums(u32 slots, int share_bits, Sample sample)
      : slots_(slots), span_(32 * kLimbs - 1 - Fixed::kMantissaBits - share_bits) {
    const int top = lesser(greatest_position(sample().value) + kMargin, Fixed::kNotFinite - 1);
    base_ = greater(top - int(span_), 1);  // which leaves out zeros and subnormals
  }

  template <int Count, class EntryOf, class CellOf>
  void add(EntryOf entry_of, CellOf cell_of) const {
    slots_.template add<Count>(entry_of, [&](int i, const auto& item) {
      const Real value = item.present ? Real(item.value) : 0;
      const auto [mantissa, position] = Fixed::of_normal(value);
      const bool fits = u32(position - base_) <= span_;
      if (!fits && value != 0) add_outlier(cell_of(i), value);
      return Limbs<kLimbs>::shifted(fits ? mantissa : 0, (position - base_) & 63);
    });
  }

  void flush(u32 first, int copies, Cell cell) const {
    const auto total = slots_.collect(first, copies, cell.word(kCount));
#pragma unroll
    for (int k = 0; k < kLimbs; ++k) add_digits<2>(cell, total.signed_limb(k), base_ + 32 * k);
  }

  static double result(const Arguments&, Cell cell) {
    // With digits from -2^31 up, a sum has one spelling, and its lower digits cannot cancel its
    // top.
    i64 carry = 0;
    double scaled = 0, leading = 0;
    int top = 0;
#pragma unroll 12
    for (int k = 0; k < Fixed::kDigits; ++k) {
      const i64 word = i64(cell[k]) + carry;
      const i32 digit = word;
      carry = (word - digit) >> 32;
      scaled = scaled * 0x1p-32 + digit;
      if (digit != 0) leading = scaled, top = k;
    }
    if constexpr (Averages) leading /= double(cell[kCount]);
    const u64 specials = cell[kSpecials];
    if (specials == kNan) return not_a_number<double>();
    if (specials) return specials == kPositive ? highest<double>() : lowest<double>();
    return ldexp(leading, 32 * top + Fixed::kLeastExponent);
  }

 private:
  using Fixed = FixedPoint<Real>;
  static constexpr int kLimbs = Fixed::kLimbs, kSpecials = Fixed::kDigits, kCount = kSpecials + 1;
  static constexpr int kMargin = 2;  // bits above the greatest sample
  static constexpr u64 kPositive = 1, kNegative = 2, kNan = kPositive | kNegative;

  template <int Size>
  static void add_digits(Cell cell, i64 mantissa, int position) {
    const auto limbs = Limbs<Size>::shifted(mantissa, position % 32);
#pragma unroll
    for (int k = 0; k < Size; ++k) {
      if (limbs.at[k]) atomicAdd(cell.word(position / 32 + k), u64(limbs.signed_limb(k)));
    }
  }

  static void add_outlier(Cell cell, Real value) {
    const auto [mantissa, position] = Fixed::of(value);
    if (position < Fixed::kNotFinite) return add_digits<kLimbs>(cell, mantissa, position);
    // Data may be mostly NaN, and atomics on one address take turns.
    const u64 flags = is_nan(value) ? kNan : value > 0 ? kPositive : kNegative;
    u64* const specials = cell.word(kSpecials);
    if (flags & ~reinterpret<u64>(load_word_from_l2<8>(specials))) atomicOr(specials, flags);
  }

  // Returns the greatest finite position among the block's values. The call is a barrier too.
  static int greatest_position(Real value) {
    __shared__ int tops[kThreads / kWarpSize];
    int top = Fixed::of(value).position;
    top = across_lanes<kWarpSize>(top == Fixed::kNotFinite ? 0 : top, greater<int>);
    if (threadIdx.x % kWarpSize == 0) tops[threadIdx.x / kWarpSize] = top;
    __syncthreads();
    for (const int other : tops) top = greater(top, other);
    return top;
  }

  LimbSlots<kLimbs, Averages> slots_;
  u32 span_;
  int base_;
};

}  // namespace accel
