// The greatest or least element of each compressed slice of a sparse matrix, or its index, as if
// the matrix were dense. A team of `Lanes` threads takes each slice, whose indices must rise.

#include "groups/segments.cuh"

namespace accel {

template <class Formula, class Value, class Stored, int Lanes, bool IsLargest, bool GivesIndex>
class SparseExtremes {
 public:
  struct Parameters {
    i64 slices;
    i64 length;  // of a slice, with its implicit zeros
    i64 strides[3];
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const i64 thread = i64(blockIdx.x) * kThreads + threadIdx.x;
    const Index slice = lesser(thread / Lanes, p.slices - 1);
    const Index begin = element<Stored, kOffsets>(arguments, p, slice);
    const Index end = element<Stored, kOffsets>(arguments, p, slice + 1);

    Entry best{IsLargest ? lowest<Value>() : highest<Value>(), highest<Index>()};
#pragma unroll 1
    for (Index first = begin + threadIdx.x % Lanes; first < end; first += kBatch * Lanes) {
      Entry batch[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const Index place = lesser(first + i * Lanes, end - 1);
        batch[i] = {element<Value, kData>(arguments, p, place), place};
      }
#pragma unroll
      for (const Entry& entry : batch) best = better(best, entry);
    }
    best = across_lanes<Lanes>(best, better);
    if (thread % Lanes != 0 || thread / Lanes >= p.slices) return;

    const bool has_gap = end - begin < p.length;
    const bool beats_zero = begin < end && !(IsLargest ? best.value <= 0 : best.value >= 0);
    if constexpr (GivesIndex) {
      const auto index = [&](Index place) {
        return element<Stored, kIndices>(arguments, p, place);
      };
      i64 found = begin < end ? index(best.place) : 0;
      if (has_gap && !beats_zero) {
        const i64 gap =
            first_that(begin, end, [&](Index k) { return index(k) > k - begin; }) - begin;
        found = best.value == 0 ? lesser(found, gap) : gap;
      }
      store(output<i64>(arguments) + slice, found);
    } else {
      store(output<Value>(arguments) + slice, has_gap && !beats_zero ? Value(0) : best.value);
    }
  }

 private:
  static constexpr int kData = 0, kIndices = 1, kOffsets = 2, kBatch = 4;

  struct Entry {
    Value value;
    Index place;
  };

  template <class T, int K>
  static T element(const Arguments& arguments, const Parameters& p, Index at) {
    return load_element<T, K>(arguments, at * Index(p.strides[K]));
  }

  // A NaN beats all numbers, and among equals the earlier entry wins.
  static Entry better(Entry a, Entry b) {
    const auto beats = [](Value x, Value y) { return !(IsLargest ? x <= y : x >= y) & !is_nan(y); };
    return beats(b.value, a.value) | (!beats(a.value, b.value) & (b.place < a.place)) ? b : a;
  }
};

}  // namespace accel
