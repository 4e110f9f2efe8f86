// Scans of any length along any axis, in one pass.
//
// The scans are laid end to end as one sequence of rows, which restarts every `length` rows; faster
// axes form its columns. A block holds a tile of it in shared memory. Each thread folds a run of
// one column, learns what came before that run from the block and from earlier tiles, and walks the
// run again to write its results.

#include "scan_staging.cuh"
#include "scan_tree.cuh"
#include "scan_walk.cuh"

namespace accel {

// `ColumnRank` is 0 for a scan along the fastest axis. `LongestRun` is an odd number of 32-bit
// words, which spreads the threads' runs over the banks without any padding.
template <class Task, bool Exclusive, int SequenceRank, int ColumnRank, int LongestRun, int Batch,
          int Unroll>
class ScanTiles {
 public:
  struct Parameters {
    Step origin;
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
    Staging loading, storing;
    i64 radix_log2;  // of the tree of tiles, or 0 if no scan leaves its tile
    i64 lookahead;   // in tiles
    i64 prefetch_spacing;
    i64 tries_steady_walk;
  };

  static void run(const Memory& memory, const Parameters& p) {
    // Asynchronous copies are quickest between whole cache lines.
    alignas(128) __shared__ Word<16> storage[kThreads * LongestRun * sizeof(Slot) / 16];
    __shared__ State posted[kThreads];
    Slot* const slots = reinterpret_cast<Slot*>(storage);
    const auto* input = static_cast<const Input*>(memory.input);

    // A block that waits for earlier tiles has no loads in flight. Fetching a later tile into L2
    // keeps DRAM busy meanwhile, and spares that tile's successors a wait for DRAM.
    if (const Place later(p, blockIdx.x + int(p.lookahead)); p.lookahead && later.rows > 0) {
      Tile<Slot, Place>{slots, p.width, later}.prefetch(input, p.prefetch_spacing);
    }
    const Place place(p, claim_tile(memory, p));
    const Tile<Slot, Place> tile{slots, p.width, place};
    tile.load_from(input, p.loading);

    const int thread = threadIdx.x;
    const auto [y, x] = kOneColumn ? Quotient<int>{thread, 0} : p.width.divide(thread);
    const Board<Op, kOneColumn> board{posted, p.width, x, y, int(p.depth)};
    const int begin = lesser<int>(y * p.run.value, place.rows);
    const int end = lesser<int>(begin + p.run.value, place.rows);
    const Run run{slots + begin * board.width() + x, board.width(),
                  x < place.columns ? end - begin : 0};

    // A run's total covers only the last scan in it, and so do the totals made from those.
    const Starts starts(p, place);
    const int longest_reach = p.run.divide(p.period.value).whole + 1;
    const State total = run.fold_from(greater(starts.last_up_to(end - 1) - begin, 0));
    board.post(total, y - starts.first_run(end - 1), longest_reach);
    const int restart = starts.next_from(begin) - begin;
    const bool continues = run.size > 0 && restart > 0;
    State prefix = board.read(y - 1, continues ? y - starts.first_run(begin) : 0);

    if (p.radix_log2) {
      const State carried = exchange_totals(memory, p, place, starts, board);
      if (begin < starts.first) prefix = Op::combine(carried, prefix);
    }

    run.walk(prefix, total, restart, p.period.value, p.tries_steady_walk);
    tile.store_to(static_cast<Output*>(memory.output), p.storing);
  }

 private:
  using Op = typename Task::Op;
  using State = typename Task::State;
  using Input = typename Task::Reader::Stored;
  using Output = typename Task::Writer::Stored;
  using Slot = Word<greater(sizeof(Input), sizeof(Output))>;

  static constexpr bool kOneColumn = ColumnRank == 0;
  static constexpr int kTicketWords = 16;  // a cache line to itself

  // Where a tile lies.
  struct Place {
    const Parameters& p;
    int index, strip;
    Index top, left;
    int rows, columns;

    Place(const Parameters& p, int number) : p(p) {
      const Quotient<int> position = p.strips.divide(number);
      index = lesser<int>(position.whole, p.tiles);
      strip = position.remainder;
      top = index * Index(p.height.value);
      left = strip * Index(p.width.value);
      rows = lesser<Index>(p.height.value, Index(p.row_count) - top);
      columns = kOneColumn ? 1 : lesser<Index>(p.width.value, Index(p.column_count) - left);
    }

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

    Starts(const Parameters& p, const Place& place) : p(p) {
      const Index behind = p.length.divide(place.top).remainder;
      first = behind == 0 ? 0 : lesser<Index>(Index(p.length.value) - behind, p.height.value);
      origin_tile = p.height.divide(place.top - behind).whole;
    }

    int last_up_to(int row) const {
      return row < first ? 0 : row - p.period.divide(row - first).remainder;
    }
    int next_from(int row) const {
      return row <= first ? first : last_up_to(row - 1) + int(p.period.value);
    }
    int first_run(int row) const { return p.run.divide(last_up_to(row)).whole; }
  };

  // Publishes this tile's total, and gives the state of its first scan up to its first row.
  static State exchange_totals(const Memory& memory, const Parameters& p, const Place& place,
                               const Starts& starts, const Board<Op, kOneColumn>& board) {
    using Tree = TileTree<Op, kOneColumn>;
    // Each strip has a tree of its own, with no node for its last tile.
    const int last_tile = int(p.tiles) - 1;
    u64* const nodes = static_cast<u64*>(memory.zeroed) + kTicketWords +
                       i64(place.strip * last_tile) * (Tree::kWords * board.width());
    const Tree tree(nodes, p.radix_log2, board, place.index);
    const int last_row = place.rows - 1, last_run = p.run.divide(last_row).whole;
    const int runs = board.y == 0 ? last_run - starts.first_run(last_row) + 1 : 0;
    const int total_since = last_row < starts.first ? starts.origin_tile : place.index;
    return tree.exchange(place.index < last_tile, board.read(last_run, runs), total_since,
                         starts.origin_tile);
  }

  // Tiles are handed out in the order in which blocks start. So a block waits only for blocks that
  // are already running, whatever else occupies the GPU.
  static int claim_tile(const Memory& memory, const Parameters& p) {
    __shared__ u32 ticket;
    if (!p.radix_log2) return blockIdx.x;
    if (threadIdx.x == 0) ticket = atomicAdd(static_cast<u32*>(memory.zeroed), 1u);
    __syncthreads();
    return ticket;
  }

  struct Run {
    Slot* slots;
    int spacing, size;

    // Batches keep their places whatever `start` is, or the threads would meet in one bank.
    State fold_from(int start) const {
      State state = Op::identity();
#pragma unroll 1
      for (int first = start - start % Batch; first < size; first += Batch) {
        const bool full = start <= first && first + Batch <= size;
        state = full ? absorb<true>(state, first, start) : absorb<false>(state, first, start);
      }
      return state;
    }

    template <bool Full>
    State absorb(State state, int first, int start) const {
      Item<typename Task::Reader::Value> items[Batch];
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const bool present = Full || (start <= first + i && first + i < size);
        const Input stored = present ? reinterpret<Input>(slots[(first + i) * spacing]) : Input{};
        items[i] = Task::Reader::bare_item(stored, present);
      }
      return Op::absorb(state, items);
    }

    // The scan restarts at element `restart`, and every `period` elements from there.
    void walk(State prefix, State total, int restart, int period, bool tries_steady) const {
      if constexpr (Op::kHasSteadyForm) {
        if (tries_steady && restart >= size && Op::stays_steady(prefix, total)) {
          return walk_steadily(prefix);
        }
      }
      Walk<Task, Exclusive> walk;
      walk.start_from(prefix);
#pragma unroll Unroll
      for (int i = 0; i < size; ++i) {
        if (i == restart) {
          walk.start_from(Op::identity());
          restart += period;
        }
        step(walk, i);
      }
    }

    void walk_steadily(State prefix) const {
      SteadyWalk<Task, Exclusive> walk{prefix};
#pragma unroll Unroll
      for (int i = 0; i < size; ++i) step(walk, i);
    }

    template <class AnyWalk>
    void step(AnyWalk& walk, int i) const {
      Slot& slot = slots[i * spacing];
      slot = reinterpret<Slot>(walk.step(reinterpret<Input>(slot)));
    }
  };
};

}  // namespace accel
