// A reduction along the axis that is fastest in memory. From 1 to 256 lanes share each output.
//
// An output's elements form one or more segments. Each segment is read as aligned packs, and its
// unaligned head and tail as singles. The planner picks a number of packs that fits at any
// alignment, so that every segment has as many packs, and as many singles, as any other.

#include "reduce_tile.cuh"

namespace accel {

// `SegmentRank` is 0 if each output has one segment. `PackSize` is 1 if segments have gaps.
template <class Task, int KeptRank, int SegmentRank, int PackSize, int Loads>
class ReduceRows {
 public:
  struct Parameters {
    Tiling<KeptRank> tiling;
    Axes<greater(SegmentRank, 1)> segments;
    Step along_segment;
    Divisor packs_per_segment;
    Divisor singles_per_segment;
    Work packs;
    Work singles;
    i64 packed_length;  // of a segment, in elements
    i64 lanes_log2;
  };

  static void run(const Memory& memory, const Parameters& p) {
    alignas(16) __shared__ State states[kThreads];
    const auto [split, tile] = p.tiling.split_and_tile();
    const int width = p.tiling.width.value;
    const int lanes = 1 << int(p.lanes_log2);
    const int lane = threadIdx.x & (lanes - 1), row = threadIdx.x >> int(p.lanes_log2);

    State state = Op::identity();
    if (const Index output = tile * width + row; output < Index(p.tiling.outputs)) {
      const Lane self{p, {memory, p.tiling.constants}, p.tiling.locate(output), lane, lanes};
      state = self.absorb_share(split);
    }

#pragma unroll 1
    for (int distance = lesser(lanes, kWarpSize) / 2; distance > 0; distance /= 2) {
      state = Op::combine(state, from_lane_above(state, distance));
    }
    if (lane % kWarpSize == 0) states[lane / kWarpSize * width + row] = state;
    finish_tile<Task>(memory, p.tiling, states, greater(lanes / kWarpSize, 1));
  }

 private:
  using Op = typename Task::Op;
  using State = typename Task::State;
  using Reader = typename Task::Reader;
  using Stored = typename Reader::Stored;

  static constexpr int kSingleLoads = 4;

  struct Lane {
    const Parameters& p;
    Reader reader;
    Offsets row_start;
    int lane, lanes;

    State absorb_share(Index split) const {
      State state = Op::identity();
      Index first = p.packs.begin(split), end = p.packs.end(split);
#pragma unroll 1
      for (; first + Loads * lanes <= end; first += Loads * lanes) {
        state = absorb_batch<true, Loads, true>(state, first, end);
      }
      if (first < end) state = absorb_batch<true, Loads, false>(state, first, end);

      if constexpr (PackSize > 1) {
        first = p.singles.begin(split), end = p.singles.end(split);
#pragma unroll 1
        for (; first + lane < end; first += kSingleLoads * lanes) {
          state = absorb_batch<false, kSingleLoads, false>(state, first, end);
        }
      }
      return state;
    }

    // All loads are issued, into raw words, before the first is unpacked.
    template <bool Packed, int Count, bool Full>
    State absorb_batch(State state, Index first, Index end) const {
      constexpr int kSize = Packed ? PackSize : 1;
      using Unit = Pack<Stored, kSize>;
      Word<sizeof(Unit)> loaded[Count] = {};
      Offsets at[Count] = {};
      bool present[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const Index unit = first + lane + i * lanes;
        present[i] = Full || unit < end;
        at[i] = locate<Packed>(present[i] ? unit : first);
        if (present[i]) loaded[i] = load_word<sizeof(Unit)>(reader.address(at[i]));
      }
      Item<typename Reader::Value> items[Count * kSize];
#pragma unroll
      for (int k = 0; k < Count * kSize; ++k) {
        const int i = k / kSize, j = k % kSize;
        items[k] =
            reader.item(reinterpret<Unit>(loaded[i]).at[j], at[i] + along_segment(j), present[i]);
      }
      return Op::absorb(state, items);
    }

    template <bool Packed>
    Offsets locate(Index unit) const {
      Offsets start = row_start;
      if constexpr (SegmentRank > 0) {
        const auto [segment, within] =
            (Packed ? p.packs_per_segment : p.singles_per_segment).divide(unit);
        start = start + p.segments.locate(segment);
        unit = within;
      }
      const Index head = -u32(u64(reader.address(start))) / u32(sizeof(Stored)) % PackSize;
      if (Packed) return start + along_segment(head + unit * PackSize);
      return start + along_segment(unit < head ? unit : unit + Index(p.packed_length));
    }

    Offsets along_segment(Index distance) const {
      Offsets at = p.along_segment.times(distance);
      if (PackSize > 1) at.input = distance;  // known to the compiler, this saves a multiplication
      return at;
    }
  };
};

}  // namespace accel
