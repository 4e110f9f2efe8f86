// A label for each element. A warp walks its share, and keeps a state for each group in shared
// memory. No other warp touches those bins, and its own lanes take their turns in a fixed order.
//
// If the groups are too many for that, the elements have been sorted into buckets of neighbouring
// groups, and each bucket is a segment.

#include "groups/labels.cuh"
#include "groups/shares.cuh"

namespace accel {

// A warp has `Copies` of each of up to 2^Bits bins. If `Ordered`, the sort moved the elements'
// positions in place of their values. A `Contiguous` axis has no gaps, and at least a batch.
template <class Formula, class Offset, int Rank, class Label, bool Contiguous, bool Ordered,
          int Copies, int Bits, int Loads>
class ReduceIntoBins {
 public:
  struct Parameters {
    Walk<Offset, Rank> walk;
    i64 label_stride;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [number, line] = p.walk.lines.divide(warp_in_grid());
    if (number >= Index(p.walk.segments.shares)) return;
    const int slots = int(p.walk.bins.value) * Copies;
    State* bins = static_cast<State*>(dynamic_shared_memory()) + warp_in_block() * slots;
    Lane{arguments, p, {arguments, p.walk, number, line}, bins}.walk_share();
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Value = ValueOf<Formula>;

  static constexpr int kBatch = Loads * kWarpSize;

  struct Elements {
    Word<sizeof(Label)> labels[Loads];
    Index positions[Loads];
    Word<sizeof(Value)> values[Loads];
  };

  struct Lane {
    const Arguments& arguments;
    const Parameters& p;
    const Share<Formula, Offset, Rank> share;
    State* bins;
    const int lane = threadIdx.x % kWarpSize;
    Index first_group = 0;
    int groups = 0;  // in the bucket

    void walk_share() {
#pragma unroll 1
      for (Index segment = share.from.segment; segment <= share.to.segment; ++segment) {
        const Index begin = share.offset(segment), end = share.end_of_piece(segment);
        if (segment == share.to.segment && begin >= end) return;
        first_group = kIsSame<Offset, void> ? 0 : segment * Index(p.walk.bins.value);
        groups = lesser<Index>(p.walk.bins.value, Index(p.walk.places) - first_group);

#pragma unroll 1
        for (int slot = lane; slot < groups * Copies; slot += kWarpSize)
          bins[slot] = Op::identity();
        __syncwarp();
        add_piece(greater(begin, share.from.position), end);
        __syncwarp();
#pragma unroll 1
        for (int bin = lane; bin < groups; bin += kWarpSize) {
          const State state[] = {fold_copies(bin)};
          share.finish(segment, begin, end, state, first_group + bin, bin);
        }
        __syncwarp();
      }
    }

    // Each lane starts at another copy, which lies in another bank.
    State fold_copies(int bin) const {
      const auto copy = [&](int i) { return bins[bin * Copies + (lane + i) % Copies]; };
      State state = copy(0);
#pragma unroll 4
      for (int i = 1; i < Copies; ++i) state = Op::combine(state, copy(i));
      return state;
    }

    // The bins leave room for few warps, so each has its next batch on the way while it works.
    void add_piece(Index begin, Index end) const {
      if (begin >= end) return;
      Elements next = load_batch(begin);
#pragma unroll 1
      for (Index first = begin; first < end; first += kBatch) {
        const Elements batch = next;
        if (first + kBatch < end) next = load_batch(first + kBatch);
        add_batch(batch, start_of_batch(first) - first, lesser<Index>(end - first, kBatch));
      }
    }

    // The last batch of the axis moves back to fit in it, so that no load needs a test.
    Index start_of_batch(Index first) const {
      return lane + (Contiguous ? lesser(first, Index(p.walk.segments.length) - kBatch) : first);
    }

    template <class T, int K>
    Word<sizeof(T)> load_own(Index start, int i, Index stride, Index line = 0) const {
      const T* array = static_cast<const T*>(arguments.arrays[K]) + line;
      if constexpr (Contiguous) return load_word<sizeof(T)>(array + start + i * kWarpSize);
      const Index at = lesser(start + i * kWarpSize, Index(p.walk.segments.length) - 1);
      return load_word<sizeof(T)>(array + at * stride);
    }

    Elements load_batch(Index first) const {
      const Index start = start_of_batch(first);
      const Index line = share.start[kValues], stride = p.walk.along.of[kValues];
      Elements batch;
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        batch.labels[i] = load_own<Label, kLabels>(start, i, p.label_stride);
        if constexpr (Ordered) {
          batch.positions[i] = reinterpret<Index>(load_own<Index, kOrder>(start, i, 1));
          const Value* values = static_cast<const Value*>(arguments.arrays[kValues]);
          batch.values[i] = load_word<sizeof(Value)>(values + line + batch.positions[i] * stride);
        } else {
          batch.positions[i] = start + i * kWarpSize;
          batch.values[i] = load_own<Value, kValues>(start, i, stride, line);
        }
      }
      return batch;
    }

    // Elements 0 to `count - 1` are wanted, and this lane's first is number `own`.
    void add_batch(const Elements& batch, int own, u32 count) const {
      const bool has_runs = Copies == 1 && has_few_runs(u32(reinterpret<Label>(batch.labels[0])));
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const auto bin = as_unsigned(reinterpret<Label>(batch.labels[i])) - first_group;
        const bool present = u32(own + i * kWarpSize) < count && bin < groups;
        const Value value = reinterpret<Value>(batch.values[i]);
        const ItemOf<Formula> item[] = {
            item_of<Formula>(arguments, value, batch.positions[i], true)};
        if constexpr (Copies == kWarpSize) {
          const int slot = int(bin) * Copies + lane;
          if (present) bins[slot] = Op::reduce(bins[slot], item);
        } else if constexpr (Copies > 1) {
          add_in_turns(bin, Op::reduce(Op::identity(), item), present);
        } else {
          add_together(bin, Op::reduce(Op::identity(), item), present, has_runs);
        }
      }
    }

    void add_in_turns(int bin, State state, bool present) const {
      const int slot = bin * Copies + lane % Copies, own_turn = present ? lane / Copies : -1;
#pragma unroll
      for (int turn = 0; turn < kWarpSize / Copies; ++turn) {
        if (turn == own_turn) bins[slot] = Op::combine(bins[slot], state);
        __syncwarp();
      }
    }

    // The lanes of one bin form a list, which pointer jumping folds into its first lane.
    void add_together(int bin, State state, bool present, bool has_runs) const {
      const u32 alike = __ballot_sync(kWholeWarp, present) &
                        (has_runs ? __match_any_sync(kWholeWarp, bin) : lanes_alike<Bits>(bin));
      int next = present ? __ffs(alike & lanes_above()) - 1 : -1;
#pragma unroll 1
      while (__any_sync(kWholeWarp, next >= 0)) {
        const State later = from_lane(state, next);
        const int after_next = from_lane(next, next);
        if (next >= 0) state = Op::combine(state, later), next = after_next;
      }
      if (present && !(alike & lanes_below())) bins[bin] = Op::combine(bins[bin], state);
      __syncwarp();
    }
  };
};

}  // namespace accel
