// A reduction by group whose result does not depend on the order of the elements. A whole block can
// then share its bins in shared memory, and add them to a table in global memory, all with atomics.
//
// `Bins` says what a bin holds. It is one of the classes of exact_sums.cuh and winners.cuh:
//
//   Bins(slots, share_bits, sample)   clears the slots; the whole block takes part
//   add<Size>(entry_of, cell_of)      takes a batch; the whole block takes part
//   flush(first_slot, copies, cell)   adds the copies of a bin to its cell of the table
//   result(arguments, cell)           gives the result, in atomic_results.cu

#include "groups/exact_sums.cuh"
#include "groups/labels.cuh"
#include "groups/winners.cuh"

namespace accel {

// A block takes one share of the axis, for `width` lines that are neighbours in memory, and for one
// window of the groups.
template <class Formula, class Bins, class Label, int Rank, int Loads>
class ReduceAtomically {
 public:
  struct Parameters {
    Axes<Rank> across;
    Strides along;
    i64 length;
    i64 groups;
    i64 cells;
    i64 window;  // in groups
    i64 share;   // in places along the axis
    i64 share_bits;
    i64 copies;  // of each bin: a power of two
    SmallDivisor width;
    i64 depth;  // rows of threads
    // Blocks that run together have one share, and so find its labels and values in L2.
    SmallDivisor windows;
    SmallDivisor tiles;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [slower, window] = p.windows.divide(blockIdx.x);
    const auto [number, tile] = p.tiles.divide(slower);
    const Quotient<int> place = p.width.divide(threadIdx.x);
    const int y = place.whole, x = place.remainder;
    const int width = p.width.value, depth = p.depth, copies = p.copies;
    const Offsets line = p.across.locate(tile * width + x);
    const Index begin = number * Index(p.share), end = lesser<i64>(begin + p.share, p.length);
    const Index first_group = window * Index(p.window);
    const u32 groups = lesser(Index(p.window), Index(p.groups) - first_group);
    const u32 own_groups = y < depth ? groups : 0;
    const auto cell = [&](u32 bin) {
      const Index at = line[kTable] + (first_group + bin) * Index(p.along.of[kTable]);
      return Cell{output<u64>(arguments) + at, Index(p.cells)};
    };

    Batch next = load_batch(arguments, p, line, begin + y, end);
    const Bins bins(greater<u32>(groups * width * copies, kWarpSize), p.share_bits, [&] {
      const Index at = begin + i64(end - begin) * threadIdx.x / kThreads;
      return item_of(arguments, load<Value>(value_address(arguments, p, line, at)), at, true);
    });
    const u32 own_slot = x * copies + threadIdx.x % kWarpSize * copies / kWarpSize;
    const u32 row_slots = width * copies;

#pragma unroll 1
    for (Index first = begin; first < end; first += Loads * depth) {
      const Batch batch = next;
      if (first + Loads * depth < end) {
        next = load_batch(arguments, p, line, first + Loads * depth + y, end);
      }
      const auto bin = [&](int i) { return as_unsigned(batch.labels[i]) - first_group; };
      const auto entry = [&](int i) {
        const bool present = bin(i) < own_groups && i * depth < end - first - y;
        return Entry<ItemOf<Formula>>{
            present ? u32(bin(i)) * row_slots + own_slot : threadIdx.x % kWarpSize,
            item_of(arguments, batch.values[i], first + y + i * depth, present)};
      };
      bins.template add<Loads>(entry, [&](int i) { return cell(bin(i)); });
    }

    __syncthreads();
    for (u32 bin = y; bin < own_groups; bin += depth) {
      bins.flush(bin * row_slots + x * copies, copies, cell(bin));
    }
  }

 private:
  using Value = TypeAt<0, typename Formula::Inputs>;
  static constexpr int kTable = kInputs;

  struct Batch {
    Value values[Loads];
    Label labels[Loads];
  };

  static auto item_of(const Arguments& arguments, Value value, Index position, bool present) {
    return Formula::transform(arguments, {value}, position, present);
  }

  static const Value* value_address(const Arguments& arguments, const Parameters& p,
                                    const Offsets& line, Index at) {
    return arguments.address<0, Value>(line + p.along.times(at));
  }

  static Batch load_batch(const Arguments& arguments, const Parameters& p, const Offsets& line,
                          Index first, Index end) {
    const Value* values = computed_here(value_address(arguments, p, line, first));
    const Label* labels = computed_here(arguments.address<1, Label>(p.along.times(first)));
    const Offsets step = p.along.times(p.depth);
    Batch batch = {};
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      if (i * int(p.depth) >= end - first) continue;
      batch.values[i] = load<Value>(values + i64(step[0]) * i);
      batch.labels[i] = load<Label>(labels + i64(step[1]) * i);
    }
    return batch;
  }
};

}  // namespace accel
