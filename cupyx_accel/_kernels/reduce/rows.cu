// A reduction along the axis that is fastest in memory. Each output gets from one lane to a whole
// block.
//
// An output's elements form one or more segments. Each segment is read as aligned packs, and its
// unaligned head and tail as singles. The planner picks a number of packs that fits at any
// alignment, so that every segment has as many packs, and as many singles, as any other.

#include "reduce/tiling.cuh"

namespace accel {

template <int KeptRank, int SegmentRank>
struct RowsParameters {
  Tiling<KeptRank> tiling;
  Axes<greater(SegmentRank, 1)> segments;
  Strides along_segment;
  Divisor packs_per_segment;
  Divisor singles_per_segment;
  Work packs;
  Work singles;
  i64 packed_length;  // of a segment, in elements
  i64 lanes_log2;
};

// `SegmentRank` is 0 if each output has one segment. `PackSize` is 1 if segments have gaps. Packs
// are aligned in the input `Leader`, and in any other that is packed.
template <class Formula, class Accesses, int Leader, int KeptRank, int SegmentRank, int PackSize,
          int Loads>
class ReduceRows {
 public:
  using Phase = Formula;
  using Parameters = RowsParameters<KeptRank, SegmentRank>;

  static void run(const Arguments& arguments, const Parameters& p) {
    alignas(16) __shared__ State states[kThreads];
    const int depth = reduce_tile(arguments, p, states, [](Inputs inputs, int) { return inputs; });
    finish_tile<Formula>(arguments, p.tiling, states, depth);
  }

  // Leaves rows of states in shared memory, and says how many. `known(inputs, output)` adds any
  // inputs that are not arrays, by the place of the output in the tile.
  template <class Known>
  static int reduce_tile(const Arguments& arguments, const Parameters& p,
                         typename Formula::Op::State* states, Known known) {
    const auto [split, tile] = p.tiling.grid.split_and_tile();
    const int width = p.tiling.grid.width.value;
    const int lanes = 1 << int(p.lanes_log2);
    const int lane = threadIdx.x & (lanes - 1), row = threadIdx.x >> int(p.lanes_log2);

    State state = Op::identity();
    if (const Index output = tile * width + row; output < Index(p.tiling.outputs)) {
      const Offsets start = p.tiling.locate(output);
      const auto invariants = load_inputs<Inputs, Accesses::invariants()>(arguments, start);
      state = Lane{arguments, p, known(invariants, row), start, lane, lanes}.reduce_share(split);
    }

#pragma unroll 1
    for (int distance = lesser(lanes, kWarpSize) / 2; distance > 0; distance /= 2) {
      state = Op::combine(state, from_lane_above(state, distance));
    }
    if (lane % kWarpSize == 0) states[lane / kWarpSize * width + row] = state;
    return greater(lanes / kWarpSize, 1);
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;

  static constexpr int kSingleLoads = 4;
  static constexpr int kLargePack = 8;
  static constexpr int kMaxItems = 32;  // at once; more would spill registers

  struct Lane {
    const Arguments& arguments;
    const Parameters& p;
    Inputs invariants;
    Offsets row_start;
    int lane, lanes;

    State reduce_share(Index split) const {
      State state = Op::identity();
      Index first = p.packs.begin(split), end = p.packs.end(split);
#pragma unroll 1
      for (; first + Loads * lanes <= end; first += Loads * lanes) {
        state = reduce_batch<true, Loads, true>(state, first, end);
      }
      if (first < end) state = reduce_batch<true, Loads, false>(state, first, end);

      if constexpr (PackSize > 1) {
        first = p.singles.begin(split), end = p.singles.end(split);
#pragma unroll 1
        for (; first + lane < end; first += kSingleLoads * lanes) {
          state = reduce_batch<false, kSingleLoads, false>(state, first, end);
        }
      }
      return state;
    }

    template <bool Packed, int Count, bool Full>
    State reduce_batch(State state, Index first, Index end) const {
      constexpr int kSize = Packed ? PackSize : 1;
      Offsets at[Count];
      bool present[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const Index unit = first + lane + i * lanes;
        present[i] = Full || unit < end;
        at[i] = locate<Packed>(present[i] ? unit : first);
      }
      const auto place = [&](int i, int j) { return at[i] + along_segment(j); };
      Batch<Inputs, Accesses, kSize, Count> batch;
      batch.load(arguments, present, place);

      // Large packs that may be absent go one by one, which spares a test for each element.
      constexpr bool kOneByOne = !Full && kSize >= kLargePack;
      constexpr int kTogether = kOneByOne                                     ? 1
                                : Count * kSize > kMaxItems && Count % 2 == 0 ? Count / 2
                                                                              : Count;
#pragma unroll
      for (int begin = 0; begin < Count; begin += kTogether) {
        if (kOneByOne && !present[begin]) break;
        ItemOf<Formula> items[kTogether * kSize];
#pragma unroll
        for (int n = 0; n < kTogether * kSize; ++n) {
          const int i = begin + n / kSize, j = n % kSize;
          items[n] = Formula::transform(arguments, batch.at(i, j, invariants),
                                        place(i, j)[kPosition], kOneByOne || present[i]);
        }
        state = Op::reduce(state, items);
      }
      return state;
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
      using Stored = TypeAt<Leader, Inputs>;
      const u32 address = u64(arguments.address<Leader, Stored>(start));
      const Index head = -address / u32(sizeof(Stored)) % PackSize;
      if (Packed) return start + along_segment(head + unit * PackSize);
      return start + along_segment(unit < head ? unit : unit + Index(p.packed_length));
    }

    Offsets along_segment(Index distance) const {
      Offsets at = p.along_segment.times(distance);
      // Known to the compiler, a stride of 1 saves a multiplication.
      for_each_index<0, kInputs>([&](auto index) {
        constexpr int k = decltype(index)::value;
        if constexpr (Accesses::template of<k>() == Access::kPacked) at.of[k] = distance;
      });
      return at;
    }
  };
};

}  // namespace accel
