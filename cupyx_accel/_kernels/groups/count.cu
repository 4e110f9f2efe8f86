// Counts the values in each bin, into a result that holds zeros. Sums of integers do not depend on
// their order, so atomics give the same bits on every run.
//
// If the binning asks for it, the place after the last count gets the greatest bin of any value.

#include "groups/binning.cuh"
#include "groups/labels.cuh"

namespace accel {

// A block sees to one window of neighbouring bins, and to one share of the values.
struct Counting {
  i64 size;
  i64 window;  // the bins in a window
  i64 slots;   // in shared memory
  i64 copies;  // of each slot: a power of two
};

// Each bin of the window has a slot. With a copy for each lane, no values can make the atomics
// collide. Unless the window holds every bin (`HoldsAll`), one more slot takes the values outside
// it, which is cheaper than a branch.
template <bool HoldsAll>
class SharedBins {
 public:
  // The blocks of one share run together, and the later ones find its values in L2.
  static constexpr bool kWindowsTakeTurns = false;

  SharedBins(const Counting& p, u64*, int window)
      : first_(window * u32(p.window)),
        slots_(p.slots),
        copies_(p.copies),
        slot_bytes_(opaque<u32>(copies_ * sizeof(u32))),
        own_byte_(opaque<u32>(threadIdx.x % copies_ * sizeof(u32))) {
    for (u32 i = threadIdx.x; i < slots_ * copies_; i += kThreads) shared()[i] = 0;
  }

  template <class Bin>
  void add(Bin bin, bool present) const {
    const u32 slot = HoldsAll ? bin : lesser<Bin>(bin - first_, slots_);
    u8* count = reinterpret_cast<u8*>(shared()) + (slot * slot_bytes_ + own_byte_);
    if (present) atomicAdd(reinterpret_cast<u32*>(count), 1u);
  }

  template <class Take>
  void for_each_count(Take take) const {
    for (u32 slot = threadIdx.x; slot < slots_; slot += kThreads) {
      const u32* copies = shared() + slot * copies_;
      u32 count = 0;
      for (u32 i = 0; i < copies_; ++i) count += copies[(slot + i) & (copies_ - 1)];
      if (count) take(first_ + slot, count);
    }
  }

 private:
  static u32* shared() { return static_cast<u32*>(dynamic_shared_memory()); }

  u32 first_, slots_, copies_;
  u32 slot_bytes_, own_byte_;  // so that an address is one multiply-add
};

// This class serves where the bins are too many for shared memory. Atomics on one address of global
// memory take turns, so a run of lanes with one bin adds once, and the first bin to claim a slot is
// counted there: a common bin nearly always gets one.
class CachedBins {
 public:
  // One window is finished before the next starts, so that the counts in use fit in L2.
  static constexpr bool kWindowsTakeTurns = true;

  CachedBins(const Counting& p, u64* counts, int window)
      : counts_(counts + window * p.window),
        first_(window * p.window),
        size_(lesser(p.window, p.size - window * p.window)),
        slots_(p.slots) {
    for (u32 i = threadIdx.x; i < slots_; i += kThreads) shared()[i] = {kFree, 0};
  }

  template <class Bin>
  void add(Bin bin, bool present) const {
    const int lane = threadIdx.x % kWarpSize;
    const u32 own = present && bin - first_ < size_ ? bin - first_ : kFree;
    const u32 starts = starts_of_runs(own), later_starts = starts & lanes_above();
    if (own == kFree || !(starts >> lane & 1)) return;
    const u32 run = (later_starts ? __ffs(later_starts) - 1 : kWarpSize) - lane;

    Slot& slot = shared()[own & (slots_ - 1)];
    const u32 holder = atomicCAS(&slot.bin, kFree, own);
    if (holder == kFree || holder == own) {
      atomicAdd(&slot.count, run);
    } else {
      atomicAdd(counts_ + own, u64(run));
    }
  }

  template <class Take>
  void for_each_count(Take take) const {
    for (u32 i = threadIdx.x; i < slots_; i += kThreads) {
      if (const Slot slot = shared()[i]; slot.count) take(first_ + slot.bin, slot.count);
    }
  }

 private:
  static constexpr u32 kFree = ~0u;

  struct Slot {
    u32 bin, count;
  };

  static Slot* shared() { return static_cast<Slot*>(dynamic_shared_memory()); }

  u64* counts_;
  u64 first_, size_;
  u32 slots_;  // a power of two
};

// `PackSize` is 1 unless the values have no gaps.
template <class Formula, class Value, class Binning, class Bins, int Rank, int PackSize, int Loads>
class Count {
 public:
  struct Parameters {
    Counting counting;
    SmallDivisor windows;
    SmallDivisor shares;
    Strides origin;
    Axes<Rank> axes;
    i64 head;  // the values before the first pack
    i64 packs;
    i64 singles;  // the head, and the values after the last pack
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const int shares = p.shares.value;
    const auto [later, sooner] =
        (Bins::kWindowsTakeTurns ? p.shares : p.windows).divide(blockIdx.x);
    const int share = Bins::kWindowsTakeTurns ? sooner : later;
    const Index stride = Index(shares) * kBatch, packs = p.packs;
    u64* counts = output<u64>(arguments);
    const Binning bin_of(arguments, p.counting.size);
    const Bins bins(p.counting, counts, Bins::kWindowsTakeTurns ? later : sooner);
    __syncthreads();

    using Bin = decltype(bin_of(Value{}));
    Bin greatest = 0;
    const auto add = [&](Value value, bool present) {
      if constexpr (kIsByte) {
        bins.add(u32(reinterpret<u8>(value)), present);
      } else {
        const Bin bin = bin_of(value);
        if (present) greatest = greater(greatest, bin);
        bins.add(bin, present);
      }
    };

    Index first = Index(share) * kBatch;
    Packs next = load_packs(arguments, p, first);
#pragma unroll 1
    for (; first + kBatch <= packs; first += stride) {
      const Packs batch = next;
      next = load_packs(arguments, p, first + stride);
#pragma unroll
      for (int n = 0; n < Loads * PackSize; ++n) {
        add(reinterpret<Unit>(batch.at[n / PackSize]).at[n % PackSize], true);
      }
    }

    // One block has a last batch that is not full, and takes the singles too.
    if (first <= packs) {
      const Index rest = (packs - first) * PackSize + Index(p.singles);
#pragma unroll 1
      for (Index done = 0; done < rest; done += kThreads) {
        const Index i = done + threadIdx.x, flat = i < Index(p.head) ? i : i + first * PackSize;
        add(i < rest ? load<Value>(address(arguments, p, flat)) : Value{}, i < rest);
      }
    }
    __syncthreads();
    bins.for_each_count([&](u64 counted, u32 count) {
      const Bin bin = kIsByte ? bin_of(reinterpret<Value>(counted)) : counted;
      greatest = greater(greatest, bin);
      if (bin < u64(p.counting.size)) atomicAdd(counts + bin, u64(count));
    });
    if constexpr (Binning::kReportsGreatest) report(counts + p.counting.size, greatest);
  }

 private:
  using Unit = Pack<Value, PackSize>;
  using Packs = Pack<Word<sizeof(Unit)>, Loads>;

  static constexpr int kBatch = Loads * kThreads;
  // Bytes are counted as they are, and only their 256 counts need to find a bin.
  static constexpr bool kIsByte = sizeof(Value) == 1;

  static const Value* address(const Arguments& arguments, const Parameters& p, Index flat) {
    const Value* origin = arguments.address<0, Value>(p.origin.times(1));
    return origin + (PackSize > 1 ? flat : p.axes.locate(flat)[0]);
  }

  // Loads nothing of a batch that is not full.
  static Packs load_packs(const Arguments& arguments, const Parameters& p, Index first) {
    Packs batch = {};
    if (first + kBatch > Index(p.packs)) return batch;
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      const Index flat = Index(p.head) + (first + i * kThreads + threadIdx.x) * PackSize;
      batch.at[i] = load_word<sizeof(Unit)>(address(arguments, p, flat));
    }
    return batch;
  }

  static void report(u64* place, u64 greatest) {
    greatest = across_lanes<kWarpSize>(greatest, greater<u64>);
    if (threadIdx.x % kWarpSize == 0 && greatest > 0) atomicMax(place, greatest);
  }
};

}  // namespace accel
