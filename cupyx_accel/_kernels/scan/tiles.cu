// Scans of any length along any axis, in one pass.
//
// The scans are laid end to end as one sequence of rows, which restarts every `length` rows; faster
// axes form its columns. A block holds a tile of it in shared memory. Each thread folds a run of
// one column, learns what came before that run from the block and from earlier tiles, and walks the
// run again to write its results.

#include "scan/levels.cuh"
#include "scan/look_back.cuh"
#include "scan/staging.cuh"
#include "scan/thread_scan.cuh"

namespace accel {

// `ColumnRank` is 0 for a scan along the fastest axis. Each input has a plane of shared memory,
// which the output of the same index then takes over. A plane has `MaxRun` slots for each thread:
// an odd number of 32-bit words, which spreads the threads' runs over the banks without any
// padding. A run is folded in batches of `BatchSize`, and walked in batches of `WalkSize`. A second
// form of the walk, which `SkipsRestarts`, pays where a test for them would be much of the work.
template <class Formula, bool Exclusive, int SequenceRank, int ColumnRank, int SlotBytes,
          int MaxRun, int BatchSize, int WalkSize, bool SkipsRestarts>
class ScanTiles {
 public:
  struct Parameters {
    Strides origin;
    Axes<SequenceRank> sequence;
    Axes<greater(ColumnRank, 1)> columns;
    i64 row_count;
    i64 column_count;
    Divisor length;
    Divisor height;       // of a tile
    i64 tiles;            // in a strip
    SmallDivisor strips;  // of tiles, side by side
    SmallDivisor width;   // of a tile
    SmallDivisor period;  // the lesser of `length` and `height`
    SmallDivisor run;
    i64 depth;  // runs in a column of a tile
    Staging staging[kInputs + kOutputs];
    i64 radix_log2;  // of the tree of tiles, or 0 if no scan leaves its tile
    i64 lookahead;   // in tiles
    i64 prefetch_spacing;
    i64 has_few_restarts;
    i64 tries_steady_scan;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    __shared__ State posted[kThreads];
    Slot* const slots = static_cast<Slot*>(dynamic_shared_memory());

    // A block that waits for earlier tiles has no loads in flight. Fetching a later tile into L2
    // keeps DRAM busy meanwhile, and spares that tile's successors a wait for DRAM.
    if (const TileCoord later(p, blockIdx.x + int(p.lookahead)); p.lookahead && later.rows > 0) {
      for_each_index<0, kInputs>([&](auto index) {
        constexpr int k = decltype(index)::value;
        const Plane plane{slots, p.width, later};
        plane.template prefetch<k, TypeAt<k, Inputs>>(arguments, p.prefetch_spacing);
      });
    }
    const TileCoord coord(p, claim_tile(arguments.zeroed, p.radix_log2));
    for_each_index<0, kInputs>([&](auto index) {
      constexpr int k = decltype(index)::value;
      const Plane plane{slots + k * kPlaneSlots, p.width, coord};
      plane.template start_loading<k, TypeAt<k, Inputs>>(arguments, p.staging[k]);
    });
    finish_copies();
    __syncthreads();

    const int thread = threadIdx.x;
    const auto [y, x] = kOneColumn ? Quotient<int>{thread, 0} : p.width.divide(thread);
    const BlockScan<Op, kOneColumn> block{posted, p.width, x, y, int(p.depth)};
    const int begin = lesser<int>(y * p.run.value, coord.rows);
    const int end = lesser<int>(begin + p.run.value, coord.rows);
    const ThreadItems run{arguments, slots + begin * block.width() + x, block.width(),
                          x < coord.columns ? end - begin : 0};

    // A run's total covers only the last scan in it, and so do the totals made from those.
    const Starts starts(p, coord);
    const int longest_reach = p.run.divide(p.period.value).whole + 1;
    const State total = run.fold_from(greater(starts.last_up_to(end - 1) - begin, 0));
    const int reach = y - starts.first_run(end - 1);
    block.post(total, reach, longest_reach);
    const int restart = starts.next_from(begin) - begin;
    const bool continues = run.size > 0 && restart > 0;
    const int earlier_runs = continues ? y - starts.first_run(begin) : 0;
    Bounds<State> bounds = block.bounds_of_run(earlier_runs);

    if (p.radix_log2) {
      const Bounds<State> carried = exchange_totals(arguments, p, coord, starts, block, bounds);
      if (begin < starts.first) bounds = carried;
    }

    if constexpr (Op::kIsLevelled) {
      const TilePlace place = coord.place();
      const Levels<Formula, kOneColumn> levels(arguments, block,
                                               p.strips.value * (p.tiles - 1) * p.width.value);
      const int last_start = starts.last_up_to(coord.rows - 1);
      const State after = restart < run.size ? total : Op::combine(bounds.before, total);
      levels.publish(place, run.size > 0 && end == coord.rows, after, starts.last_origin(coord));
      run.scan(p, bounds, total, restart);

      run.lower(levels, levels.ceiling(place), last_start - begin);
      const auto floor =
          levels.floor_within_tile(run.last(levels), reach, longest_reach, earlier_runs);
      const auto carried = levels.floor_of_tile(place, starts.origin_tile);
      run.raise(levels, begin < starts.first ? greater(floor, carried) : floor, restart);
    } else {
      run.scan(p, bounds, total, restart);
    }
    __syncthreads();
    for_each_index<0, kOutputs>([&](auto index) {
      constexpr int k = decltype(index)::value;
      const Plane plane{slots + k * kPlaneSlots, p.width, coord};
      plane.template store_to<kInputs + k, TypeAt<k, Outputs>>(arguments, p.staging[kInputs + k]);
    });
  }

 private:
  struct TileCoord;

  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;
  using Outputs = typename Formula::Outputs;
  using Slot = Word<SlotBytes>;
  using Plane = Tile<Slot, TileCoord>;

  static_assert(!Op::kIsMonotone || WalkSize == BatchSize, "it must settle where the fold did");

  static constexpr bool kSkipsRestarts = SkipsRestarts && !Op::kHasSteadyForm;
  static constexpr int kPlaneSlots = kThreads * MaxRun;
  static constexpr bool kOneColumn = ColumnRank == 0;

  // Where a tile lies.
  struct TileCoord {
    const Parameters& p;
    int index, strip;
    Index top, left;
    int rows, columns;

    TileCoord(const Parameters& p, int number) : p(p) {
      const Quotient<int> position = p.strips.divide(number);
      index = lesser<int>(position.whole, p.tiles);
      strip = position.remainder;
      top = index * Index(p.height.value);
      left = strip * Index(p.width.value);
      rows = lesser<Index>(p.height.value, Index(p.row_count) - top);
      columns = kOneColumn ? 1 : lesser<Index>(p.width.value, Index(p.column_count) - left);
    }

    TilePlace place() const { return {strip, index, int(p.tiles), int(p.radix_log2)}; }
    bool has_even_rows() const { return p.sequence.is_even(top, rows); }

    Offsets locate(int row, int column) const {
      const Offsets at = p.origin.times(1) + p.sequence.locate(top + row);
      return kOneColumn ? at : at + p.columns.locate(left + column);
    }
  };

  // The rows of a tile at which scans start: `first`, and every `period` rows from there.
  struct Starts {
    const Parameters& p;
    int first;
    int origin_tile;  // where the scan began that the rows before `first` belong to

    Starts(const Parameters& p, const TileCoord& coord) : p(p) {
      const Index behind = p.length.divide(coord.top).remainder;
      first = behind == 0 ? 0 : lesser<Index>(Index(p.length.value) - behind, p.height.value);
      origin_tile = p.height.divide(coord.top - behind).whole;
    }

    int last_up_to(int row) const {
      return row < first ? 0 : row - p.period.divide(row - first).remainder;
    }
    int next_from(int row) const {
      return row <= first ? first : last_up_to(row - 1) + int(p.period.value);
    }
    int first_run(int row) const { return p.run.divide(last_up_to(row)).whole; }
    // Returns the tile where this one's last scan began.
    int last_origin(const TileCoord& coord) const {
      return coord.rows <= first ? origin_tile : coord.index;
    }
  };

  // Publishes this tile's total, and takes into `bounds` what its first scan had before it.
  static Bounds<State> exchange_totals(const Arguments& arguments, const Parameters& p,
                                       const TileCoord& coord, const Starts& starts,
                                       const BlockScan<Op, kOneColumn>& block,
                                       Bounds<State> bounds) {
    const LookBack<Op, kOneColumn> tree(arguments.zeroed, coord.place(), block);
    const int last_tile = int(p.tiles) - 1;
    const int last_row = coord.rows - 1, last_run = p.run.divide(last_row).whole;
    const int runs = block.y == 0 ? last_run - starts.first_run(last_row) + 1 : 0;
    return tree.exchange(coord.index < last_tile, block.read(last_run, runs),
                         starts.last_origin(coord), bounds, starts.origin_tile);
  }

  // A thread's run of one column.
  struct ThreadItems {
    const Arguments& arguments;
    Slot* slots;
    int spacing, size;

    // Batches keep their places whatever `start` is, since otherwise the threads would meet in one
    // bank.
    State fold_from(int start) const {
      State state = Op::identity();
#pragma unroll 1
      for (int first = start - start % BatchSize; first < size; first += BatchSize) {
        const bool full = start <= first && first + BatchSize <= size;
        state = full ? reduce<true>(state, first, start) : reduce<false>(state, first, start);
      }
      return state;
    }

    template <bool Full>
    State reduce(State state, int first, int start) const {
      ItemOf<Formula> items[BatchSize];
#pragma unroll
      for (int i = 0; i < BatchSize; ++i) {
        const bool present = Full || (start <= first + i && first + i < size);
        items[i] = Formula::transform(arguments, present ? read(first + i) : Inputs{}, 0, present);
      }
      return Op::reduce(state, items);
    }

    // The scan restarts at element `restart`, and every `period` elements from there.
    void scan(const Parameters& p, Bounds<State> bounds, State total, int restart) const {
      if constexpr (Op::kHasSteadyForm) {
        if (p.tries_steady_scan && restart >= size && Op::stays_steady(bounds.before, total)) {
          return scan_steadily(bounds.before);
        }
      }
      auto scan = walk_between<Formula, Exclusive>(bounds, total, restart >= size);
      const auto restart_at = [&](int i) {
        if (i != restart) return;
        scan.start_from(Op::identity());
        restart += int(p.period.value);
      };
      int first = 0;
#pragma unroll 1
      for (; first + WalkSize <= size; first += WalkSize) {
        if (kSkipsRestarts && p.has_few_restarts && first + WalkSize <= restart) {
          walk_batch<WalkSize>(scan, first, [](int) {});
        } else {
          walk_batch<WalkSize>(scan, first, restart_at);
        }
        if constexpr (Op::kIsMonotone) scan.settle();
      }
#pragma unroll 1
      for (; WalkSize > 1 && first < size; ++first) walk_batch<1>(scan, first, restart_at);
    }

    template <int Count, class Scan, class Before>
    void walk_batch(Scan& scan, int first, Before before) const {
      Inputs inputs[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) inputs[i] = read(first + i);
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        before(first + i);
        write(first + i, scan.step(arguments, inputs[i], Count - 1 - i));
      }
    }

    void scan_steadily(State prefix) const {
      SteadyThreadScan<Formula, Exclusive> scan{prefix};
      int first = 0;
#pragma unroll 1
      for (; first + BatchSize <= size; first += BatchSize)
        walk_batch<BatchSize>(scan, first, [](int) {});
#pragma unroll 1
      for (; first < size; ++first) walk_batch<1>(scan, first, [](int) {});
    }

    // A scan's results rise along a run, so only those at one end can be out of bounds.
    template <class Levels, class Real>
    void lower(const Levels& levels, Real ceiling, int start) const {
#pragma unroll 1
      for (int i = size - 1; i >= greater(start, 0) && levels.level_of(written(i)) > ceiling; --i)
        write(i, levels.outputs_at(ceiling));
    }

    template <class Levels, class Real>
    void raise(const Levels& levels, Real floor, int restart) const {
#pragma unroll 1
      for (int i = 0; i < lesser(restart, size) && levels.level_of(written(i)) < floor; ++i)
        write(i, levels.outputs_at(floor));
    }

    template <class Levels>
    typename Levels::Real last(const Levels& levels) const {
      return size > 0 ? levels.level_of(written(size - 1)) : lowest<typename Levels::Real>();
    }

    Outputs written(int i) const { return {reinterpret<TypeAt<0, Outputs>>(slots[i * spacing])}; }

    Inputs read(int i) const {
      Inputs inputs;
      for_each_index<0, kInputs>([&](auto index) {
        constexpr int k = decltype(index)::value;
        set<k>(inputs, reinterpret<TypeAt<k, Inputs>>(slots[k * kPlaneSlots + i * spacing]));
      });
      return inputs;
    }

    void write(int i, Outputs outputs) const {
      for_each_index<0, kOutputs>([&](auto index) {
        constexpr int k = decltype(index)::value;
        slots[k * kPlaneSlots + i * spacing] = reinterpret<Slot>(get<k>(outputs));
      });
    }
  };
};

}  // namespace accel
