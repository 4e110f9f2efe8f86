// A reduction of segments that lie along the axis that is fastest in memory. A warp walks its share
// in tiles.
//
// Each lane reduces the end of one run of the tile: the elements after the last border between
// segments. A scan over the lanes then gives what each run inherits. Last, a lane for each segment
// adds the elements in the run where it ends. So no lane has more than a run to do at a time, and
// neighbouring lanes write neighbouring results.

#include "groups/shares.cuh"

namespace accel {

// A run has `Packs` packs: an odd number, so that banks do not collide. They are reduced
// `BatchPacks` at a time, and the end of a segment `Loads` elements at a time.
template <class Formula, class Offset, int Rank, bool Contiguous, int Packs, int BatchPacks,
          int Loads>
class SegmentRows {
 public:
  struct Parameters {
    Walk<Offset, Rank> walk;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [number, line] = p.walk.lines.divide(warp_in_grid());
    if (number >= Index(p.walk.segments.shares)) return;
    Tile& tile = static_cast<Tile*>(dynamic_shared_memory())[warp_in_block()];
    Lane{arguments, p.walk, {arguments, p.walk, number, line}, tile}.walk_share();
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Value = ValueOf<Formula>;

  static constexpr int kPackSize = 16 / sizeof(Value);
  static constexpr int kRun = Packs * kPackSize;
  static constexpr int kBatch = BatchPacks * kPackSize;
  static constexpr int kTile = kWarpSize * kRun;

  struct alignas(16) Tile {
    Value values[kTile];
    int borders[kWarpSize];  // the last in each run, from 1 to kRun; or 0 if it has none
  };

  // Returns the run that holds the last element before `end`.
  static int run_before(int end) { return u32(greater(end - 1, 0)) / kRun; }

  struct Lane {
    const Arguments& arguments;
    const Walk<Offset, Rank>& walk;
    const Share<Formula, Offset, Rank> share;
    Tile& tile;
    const int lane = threadIdx.x % kWarpSize;
    Index first = 0;  // the position of the tile

    void walk_share() {
      const int skipped =
          Contiguous ? u32(u64(address(share.from.position))) % 16 / sizeof(Value) : 0;
      first = share.from.position - skipped;
      tile.borders[lane] = lane == 0 ? skipped : 0;
      State carry = Op::identity();
#pragma unroll 1
      for (Index segment = share.from.segment; segment <= share.to.segment; first += kTile) {
        __syncwarp();
        start_loading();
        const Index next_segment = mark_borders(segment);
        finish_copies();
        __syncwarp();

        const State through_run = scan_runs(carry), below = from_lane_below(through_run, 1);
        finish_segments(segment, next_segment, lane == 0 ? carry : below);
        carry = from_lane(through_run, kWarpSize - 1);
        tile.borders[lane] = 0;
        segment = next_segment;
      }
    }

    const Value* address(Index position) const {
      const Index stride = Contiguous ? 1 : walk.along.of[kValues];
      return arguments.address<kValues, Value>(share.start) + position * stride;
    }

    void start_loading() const {
      const int begin = greater<Index>(share.from.position - first, 0);
      const int end = lesser<Index>(share.to.position - first, kTile);
      if constexpr (!Contiguous) {
        gather(end);
      } else if (begin == 0 && end == kTile) {
        copy_packs([](int) { return true; });
      } else {
        copy_packs([&](int at) { return begin <= at && at + kPackSize <= end; });
        // The packs that a cut divides may reach outside the array.
        const int at = lane < kPackSize ? lane : end / kPackSize * kPackSize + lane - kPackSize;
        const bool is_divided = lane < kPackSize ? begin > 0 : at >= kPackSize || begin == 0;
        if (is_divided && begin <= at && at < end)
          tile.values[at] = load<Value>(address(first + at));
      }
    }

    template <class IsWanted>
    void copy_packs(IsWanted is_wanted) const {
      const int own = lane * kPackSize;
      const Value* source = computed_here(address(first + own));
#pragma unroll
      for (int ahead = 0; ahead < kTile; ahead += kWarpSize * kPackSize) {
        if (is_wanted(own + ahead)) start_copy<16>(tile.values + own + ahead, source + ahead);
      }
    }

    void gather(int end) const {
      constexpr int kInFlight = lesser(kPackSize, 4) * Packs;
#pragma unroll 1
      for (int done = 0; done < end; done += kInFlight * kWarpSize) {
        Value loaded[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          loaded[i] = load<Value>(address(first + lesser(done + i * kWarpSize + lane, end - 1)));
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) tile.values[done + i * kWarpSize + lane] = loaded[i];
      }
    }

    // Returns the first segment that does not end in this tile.
    Index mark_borders(Index segment) const {
      Index next = segment;
      int ended;
      do {
        const Index end = greater<Index>(share.end_of_piece(next + lane) - first, 0);
        const bool ends_here = next + lane <= share.to.segment && end <= kTile;
        if (ends_here) {
          const int run = run_before(end);
          atomicMax(tile.borders + run, int(end) - run * kRun);
        }
        ended = __popc(__ballot_sync(kWholeWarp, ends_here));
        next += ended;
      } while (ended == kWarpSize);
      prefetch_offsets(next, next - segment);
      return next;
    }

    // Each round of `mark_borders` waits for the one before, so none should wait for DRAM.
    void prefetch_offsets(Index segment, Index expected) const {
      const Index ahead = kWarpSize + lane * (128 / sizeof(Offset));
      if (ahead <= expected + kWarpSize && ahead <= share.to.segment - segment) {
        prefetch_into_l2(static_cast<const Offset*>(arguments.arrays[kOffsets]) +
                         (segment + ahead) * Index(walk.segments.offset_stride));
      }
    }

    // Returns the state of the segment that is open at the end of this lane's run.
    State scan_runs(State carry) const {
      const int border = tile.borders[lane];
      State state = lane == 0 && border == 0 ? carry : Op::identity();
      // Only the batch that holds the border needs a test for each element.
      const int divided = u32(lesser(border, kRun - 1)) / kBatch * kBatch;
      state = reduce_batch(state, divided, [=](int i) { return i >= border - divided; });
#pragma unroll 1
      for (int start = kBatch; start < kRun; start += kBatch) {
        if (start > divided) state = reduce_batch(state, start, [](int) { return true; });
      }

      const u32 has_border = __ballot_sync(kWholeWarp, border > 0) | 1;
      const int reach = __clz(has_border << (kWarpSize - 1 - lane));
#pragma unroll
      for (int distance = 1; distance < kWarpSize; distance *= 2) {
        const State below = from_lane_below(state, distance);
        if (distance <= reach) state = Op::combine(below, state);
      }
      return state;
    }

    template <class IsPresent>
    State reduce_batch(State state, int start, IsPresent is_present) const {
      const int at = lane * kRun + start;
      const auto* words = reinterpret_cast<const Word<16>*>(tile.values + at);
      ItemOf<Formula> items[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const Word<16> word = words[i / kPackSize];
        const Value value = reinterpret<Pack<Value, kPackSize>>(word).at[i % kPackSize];
        items[i] = item_of<Formula>(arguments, value, first + at + i, is_present(i));
      }
      return Op::reduce(state, items);
    }

    // Reduces up to `Loads` elements from anywhere in the tile.
    State reduce_elements(State state, int at, int count) const {
      ItemOf<Formula> items[Loads];
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const Value value = i < count ? tile.values[at + i] : Value{};
        items[i] = item_of<Formula>(arguments, value, first + at + i, i < count);
      }
      return Op::reduce(state, items);
    }

    void finish_segments(Index segment, Index next_segment, State before_run) const {
#pragma unroll 1
      for (; segment < next_segment; segment += kWarpSize) {
        const Index own = lesser(segment + lane, next_segment - 1);
        const Index begin = share.offset(own), end = share.end_of_piece(own);
        const int stop = clamped<Index>(end - first, 0, kTile), run = run_before(stop);
        const Index piece_start = greater(begin, share.from.position) - first;
        const State inherited = from_lane(before_run, run);
        State state[] = {piece_start < run * kRun ? inherited : Op::identity()};
        int at = clamped<Index>(piece_start, run * kRun, stop);
#pragma unroll 1
        for (; at + Loads < stop; at += Loads) state[0] = reduce_elements(state[0], at, Loads);
        if (at < stop) state[0] = reduce_elements(state[0], at, stop - at);
        if (segment + lane < next_segment) share.finish(own, begin, end, state, own);
      }
    }
  };
};

}  // namespace accel
