// A reduction by group, with a label for each element. A warp walks its share, and keeps a state
// for each group in shared memory. No other warp touches those bins, and its own lanes take their
// turns in a fixed order.
//
// If the groups are too many for that, the elements have been sorted into buckets of neighbouring
// groups, and each bucket is a segment.

#include "groups/binning.cuh"
#include "groups/labels.cuh"
#include "groups/shares.cuh"
#include "ops/reducer.cuh"

namespace accel {

// A warp has `Copies` of each of up to 2^Bits bins. If `Ordered`, the sort moved the elements'
// positions in place of their values. A `Contiguous` axis has no gaps, and at least a batch. Unless
// `Binning` is void, it finds the group of each label.
template <class Formula, class Offset, int Rank, class Label, class Binning, bool Contiguous,
          bool Ordered, int Copies, int Bits, int Loads>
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

  struct Entry {
    int bin;
    bool present;
    ItemOf<Formula> item[1];
  };

  struct Lane {
    const Arguments& arguments;
    const Parameters& p;
    const Share<Formula, Offset, Rank, true> share;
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

    auto group_for(Label label) const {
      if constexpr (kIsSame<Binning, void>) {
        return as_unsigned(label);
      } else {
        return Binning(arguments, p.walk.places)(label);
      }
    }

    // Adds elements 0 to `count - 1` of the batch, in which this lane's first is number `own`.
    void add_batch(const Elements& batch, int own, u32 count) const {
      const auto entry = [&](int i) -> Entry {
        const auto bin = group_for(reinterpret<Label>(batch.labels[i])) - first_group;
        const Value value = reinterpret<Value>(batch.values[i]);
        return {int(bin),
                u32(own + i * kWarpSize) < count && bin < groups,
                {item_of<Formula>(arguments, value, batch.positions[i], true)}};
      };
      if constexpr (Copies > 1) {
#pragma unroll
        for (int i = 0; i < Loads; ++i) add_in_turns(entry(i));
      } else if (has_few_runs(entry(0).bin)) {
        // Long lists take many rounds, whose waits overlap if several loads fold at once.
        add_together<4>(entry, [](int bin) { return __match_any_sync(kWholeWarp, bin); });
      } else {
        add_together<1>(entry, [](int bin) { return lanes_alike<Bits>(bin); });
      }
    }

    // The lanes that share a copy take turns.
    void add_in_turns(const Entry& entry) const {
      const int slot = entry.bin * Copies + lane % Copies;
      const int own_turn = entry.present ? lane / Copies : -1;
#pragma unroll
      for (int turn = 0; turn < kWarpSize / Copies; ++turn) {
        if (turn == own_turn) bins[slot] = Op::reduce(bins[slot], entry.item);
        if constexpr (Copies < kWarpSize) __syncwarp();
      }
    }

    // The lanes of one bin form a list, which pointer jumping folds into its first lane.
    template <int AtOnce, class EntryOf, class Match>
    void add_together(EntryOf entry_of, Match match) const {
#pragma unroll
      for (int done = 0; done < Loads; done += AtOnce) {
        State states[AtOnce];
        int next[AtOnce], target[AtOnce];
#pragma unroll
        for (int i = 0; i < AtOnce; ++i) {
          const auto [bin, present, item] = entry_of(done + i);
          const u32 alike = match(bin) & __ballot_sync(kWholeWarp, present);
          states[i] = Op::reduce(Op::identity(), item);
          next[i] = present ? __ffs(alike & lanes_above()) - 1 : -1;
          target[i] = present && !(alike & lanes_below()) ? bin : -1;
        }
        fold_lists(states, next);
#pragma unroll
        for (int i = 0; i < AtOnce; ++i) {
          if (target[i] >= 0) bins[target[i]] = Op::combine(bins[target[i]], states[i]);
          __syncwarp();
        }
      }
    }
  };

  // `next` is the lane that follows in the list, or -1.
  template <int Size>
  static void fold_lists(State (&states)[Size], int (&next)[Size]) {
    const auto all_ended = [&] {
      return fold_pairwise<0, Size>([&](int i) { return next[i]; },
                                    [](int a, int b) { return a & b; }) < 0;
    };
#pragma unroll 1
    while (!__all_sync(kWholeWarp, all_ended())) {
#pragma unroll
      for (int i = 0; i < Size; ++i) {
        const State later = from_lane(states[i], next[i]);
        const int after_next = from_lane(next[i], next[i]);
        if (next[i] >= 0) states[i] = Op::combine(states[i], later), next[i] = after_next;
      }
    }
  }
};

}  // namespace accel
