// Runs an action at each place whose bit is set. A warp first lists a chunk's places in shared
// memory, so that its time follows their number, and its accesses on the dense side coalesce.

#include "common/operands.cuh"
#include "masks/marks.cuh"

namespace accel {

// These operands follow the marks.
constexpr int kSource = 1, kTarget = 2;

// Moves elements of `Bytes` bytes between the chosen places and a dense array.
template <int Bytes, bool Scatters>
struct MoveElements {
  template <int Rank, class Place>
  static void run(const Arguments& arguments, const Axes<Rank>& axes, i64 dense_stride, i64 slot,
                  int count, Place place) {
    constexpr int kBatch = Bytes > 8 ? 4 : 8;
    using Element = Word<Bytes>;
    const auto address = [&](int operand, int entry) {
      Element* array = static_cast<Element*>(arguments.arrays[operand]);
      if ((operand == kTarget) == Scatters) return array + axes.locate(place(entry))[operand];
      return Scatters ? array + (slot + entry) * dense_stride : array + slot + entry;
    };
#pragma unroll 1
    for (int first = threadIdx.x % kWarpSize; first < count; first += kBatch * kWarpSize) {
      Element elements[kBatch] = {};
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int entry = first + i * kWarpSize;
        if (entry < count) elements[i] = load_word<Bytes>(address(kSource, entry));
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int entry = first + i * kWarpSize;
        if (entry < count) store_word<Bytes>(address(kTarget, entry), elements[i]);
      }
    }
  }
};

// Lists the offsets of the chosen places in the source, which it does not read.
struct ListOffsets {
  template <int Rank, class Place>
  static void run(const Arguments& arguments, const Axes<Rank>& axes, i64, i64 slot, int count,
                  Place place) {
    Index* offsets = static_cast<Index*>(arguments.arrays[kTarget]) + slot;
    for (int entry = threadIdx.x % kWarpSize; entry < count; entry += kWarpSize) {
      store(offsets + entry, axes.locate(place(entry))[kSource]);
    }
  }
};

// Writes a row for each chosen place, with its index along every axis.
struct ListIndices {
  template <int Rank, class Place>
  static void run(const Arguments& arguments, const Axes<Rank>& axes, i64, i64 slot, int count,
                  Place place) {
    i64* indices = static_cast<i64*>(arguments.arrays[kTarget]) + slot * Rank;
#pragma unroll 4
    for (u32 cell = threadIdx.x % kWarpSize; cell < u32(count * Rank); cell += kWarpSize) {
      Index flat = place(cell / Rank), index = 0;
#pragma unroll
      for (int axis = Rank - 1; axis > 0; --axis) {
        const auto [slower, own] = axes.axis[axis].extent.divide(flat);
        if (cell % Rank == axis) index = own;
        flat = slower;
      }
      store<i64>(indices + cell, cell % Rank == 0 ? flat : index);
    }
  }
};

template <class Formula, class Action, int Rank>
struct Pick {
  struct Parameters {
    Shares shares;
    Axes<Rank> axes;
    i64 dense_stride;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    // The gaps keep the lanes in different banks even if every bit is set.
    __shared__ u16 lists[kWarps][kChunk + 2 * kWarpSize];
    const auto listed = [](u32 entry) -> u16& {
      return lists[threadIdx.x / kWarpSize][entry + entry / 64 * 2];
    };
    const Marks marks(arguments.arrays[0]);
    const Index begin = p.shares.begin(), end = p.shares.end();
    if (begin >= end) return;
    i64 slot = load<i64>(marks.before_blocks + blockIdx.x) +
               load<i64>(marks.before_warps + Shares::warp());
    u32 next = load<u32>(marks.own_word(begin));
#pragma unroll 1
    for (Index chunk = begin; chunk < end; ++chunk) {
      u32 word = next;
      if (chunk + 1 < end) next = load<u32>(marks.own_word(chunk + 1));
      int entry = running_total<kWarpSize>(__popc(word));
      const int count = from_lane(entry, kWarpSize - 1);
      __syncwarp();
      for (const int own = threadIdx.x % kWarpSize * kWarpSize; word != 0;) {
        const int highest = 31 - __clz(word);
        listed(--entry) = own + highest;
        word ^= 1u << highest;
      }
      __syncwarp();
      Action::run(arguments, p.axes, p.dense_stride, slot, count,
                  [&](int entry) { return chunk * kChunk + listed(entry); });
      slot += count;
    }
  }
};

}  // namespace accel
