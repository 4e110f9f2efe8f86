// A label for each element. A warp walks its share, and keeps a state for each group in shared
// memory. No other warp touches those bins, and its own lanes take their turns in a fixed order.
//
// If the groups are too many for that, the elements have been sorted into buckets of neighbouring
// groups, and each bucket is a segment.

#include "groups/labels.cuh"
#include "groups/shares.cuh"

namespace accel {

// A warp has `Copies` of each of up to 2^Bits bins. If `Ordered`, the sort moved the elements'
// positions in place of their values.
template <class Formula, class Offset, int Rank, class Label, bool Contiguous, bool Ordered,
          int Copies, int Bits, int Loads>
class ReduceIntoBins {
 public:
  struct Parameters {
    Walk<Offset, Rank> walk;
    i64 label_stride;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [number, line] = p.walk.lines.divide(warp_number());
    if (number >= Index(p.walk.segments.shares)) return;
    const int slots = int(p.walk.bins.value) * Copies;
    State* bins = static_cast<State*>(dynamic_shared_memory()) + threadIdx.x / kWarpSize * slots;
    Lane{arguments, p, {arguments, p.walk, number, line}, bins}.walk_share();
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Value = ValueOf<Formula>;

  static constexpr int kBatch = Loads * kWarpSize;

  struct Elements {
    Label labels[Loads];
    Index positions[Loads];
    Value values[Loads];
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
        first_group = segment * Index(p.walk.bins.value);
        groups = lesser<Index>(p.walk.bins.value, Index(p.walk.places) - first_group);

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
      Elements next = load_batch(begin + lane, end);
#pragma unroll 1
      for (Index first = begin; first < end; first += kBatch) {
        const Elements batch = next;
        next = load_batch(first + kBatch + lane, end);
        add_batch(batch, end - first - lane);
      }
    }

    Elements load_batch(Index first, Index end) const {
      const Value* line = arguments.address<kValues, Value>(share.start);
      const Index stride = Contiguous ? 1 : p.walk.along.of[kValues];
      const Index label_stride = Contiguous ? 1 : p.label_stride;
      const Label* labels =
          static_cast<const Label*>(arguments.arrays[kLabels]) + first * label_stride;
      const Index* order = static_cast<const Index*>(arguments.arrays[kOrder]) + first;
      const Value* values = line + first * stride;
      Elements batch = {};
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const int ahead = i * kWarpSize;
        batch.positions[i] = first + ahead;
        if (ahead >= end - first) continue;
        batch.labels[i] = load<Label>(labels + ahead * label_stride);
        if constexpr (Ordered) {
          batch.positions[i] = load<Index>(order + ahead);
        } else {
          batch.values[i] = load<Value>(values + ahead * stride);
        }
      }
      if constexpr (Ordered) {
#pragma unroll
        for (int i = 0; i < Loads; ++i) {
          if (i * kWarpSize >= end - first) continue;
          batch.values[i] = load<Value>(line + batch.positions[i] * stride);
        }
      }
      return batch;
    }

    void add_batch(const Elements& batch, Index left) const {
#pragma unroll
      for (int i = 0; i < Loads; ++i) {
        const Index group = group_of(batch.labels[i], p.walk.places);
        const bool present = i * kWarpSize < left && group != highest<Index>();
        const ItemOf<Formula> item[] = {
            item_of<Formula>(arguments, batch.values[i], batch.positions[i], true)};
        const int bin = group - first_group;
        if constexpr (Copies == kWarpSize) {
          if (present) bins[bin * Copies + lane] = Op::reduce(bins[bin * Copies + lane], item);
        } else if constexpr (Copies > 1) {
          add_in_turns(bin, Op::reduce(Op::identity(), item), present);
        } else {
          add_together(bin, Op::reduce(Op::identity(), item), present);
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
    void add_together(int bin, State state, bool present) const {
      const u32 alike = lanes_alike<Bits>(bin, __ballot_sync(kWholeWarp, present));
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
