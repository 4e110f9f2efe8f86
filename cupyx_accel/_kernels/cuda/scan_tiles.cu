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
    Divisor strips;  // of tiles, side by side
    Divisor width;   // of a tile
    Divisor height;
    Divisor run;
    i64 depth;  // runs in a column of a tile
    Staging loading, storing;
    TreeShape tree;  // it has no levels if no scan leaves its tile
  };

  static void run(const Memory& memory, const Parameters& p) {
    __shared__ Word<16> storage[kThreads * LongestRun * sizeof(Slot) / 16];
    __shared__ State posted[kThreads];

    const auto [tile_index, strip] = p.strips.divide(claim_tile(memory, p));
    const int width = kOneColumn ? 1 : int(p.width.value);
    const Index top = tile_index * Index(p.height.value), left = strip * width;
    const int rows = lesser<Index>(p.height.value, Index(p.row_count) - top);
    const int columns = lesser<Index>(width, Index(p.column_count) - left);
    const auto locate = [&](int row, int column) {
      const Offsets at = p.origin.times(1) + p.sequence.locate(top + row);
      return kOneColumn ? at : at + p.columns.locate(left + column);
    };
    const Tile<Slot, decltype(locate)> tile{reinterpret_cast<Slot*>(storage), p.width, rows,
                                            columns, locate};
    tile.load_from(static_cast<const Input*>(memory.input), p.loading);

    const Quotient place =
        kOneColumn ? Quotient{Index(threadIdx.x), 0} : p.width.divide(threadIdx.x);
    const int y = place.whole, x = place.remainder;
    const Board<Op, kOneColumn> board{posted, p.width, x, y, int(p.depth)};
    const int begin = lesser(y * int(p.run.value), rows),
              end = lesser(begin + int(p.run.value), rows);
    const Run run{tile.slots + begin * width + x, width, x < columns ? end - begin : 0};

    // How many rows of its own scan precede a row of the tile, and in which run that scan begins.
    const auto depth_in_scan = [&](int row) { return p.length.divide(top + row).remainder; };
    const auto first_run = [&](int row) {
      return int(p.run.divide(greater<Index>(row - depth_in_scan(row), 0)).whole);
    };
    const auto first_tile = [&](int row) {
      return p.height.divide(top + row - depth_in_scan(row)).whole;
    };

    const int restart = greater<Index>(end - 1 - depth_in_scan(end - 1) - begin, 0);
    board.post(run.fold_from(restart), y - first_run(end - 1),
               p.run.divide(p.length.value).whole + 1);
    State prefix = board.read(y - 1, run.size && depth_in_scan(begin) ? y - first_run(begin) : 0);

    if (p.tree.levels) {
      const TileTree<Op, kOneColumn> tree(static_cast<u64*>(memory.zeroed) + kTicketWords, p.tree,
                                          board, strip, tile_index);
      if (tile_index + 1 < Index(p.tree.tiles)) {
        const int last = p.run.divide(rows - 1).whole;
        tree.publish(board.read(last, y == 0 ? last - first_run(rows - 1) + 1 : 0),
                     first_tile(rows - 1));
      }
      const State carried = tree.prefix(first_tile(0));
      if (depth_in_scan(begin) > begin) prefix = Op::combine(carried, prefix);
    }

    run.walk(prefix, Index(p.length.value) - depth_in_scan(begin), p.length.value);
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

  // Tiles are handed out in the order in which blocks start. So a block waits only for blocks that
  // are already running, whatever else occupies the GPU.
  static Index claim_tile(const Memory& memory, const Parameters& p) {
    __shared__ u32 ticket;
    if (!p.tree.levels) return blockIdx.x;
    if (threadIdx.x == 0) ticket = atomicAdd(static_cast<u32*>(memory.zeroed), 1u);
    __syncthreads();
    return ticket;
  }

  struct Run {
    Slot* slots;
    int spacing, size;

    State fold_from(int first) const {
      State state = Op::identity();
#pragma unroll 1
      for (; first + Batch <= size; first += Batch) state = absorb<true>(state, first);
      return first < size ? absorb<false>(state, first) : state;
    }

    template <bool Full>
    State absorb(State state, int first) const {
      Item<typename Task::Reader::Value> items[Batch];
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const bool present = Full || first + i < size;
        const Input stored = present ? reinterpret<Input>(slots[(first + i) * spacing]) : Input{};
        items[i] = Task::Reader::bare_item(stored, present);
      }
      return Op::absorb(state, items);
    }

    // The scan restarts at element `restart`, and every `length` elements from there.
    void walk(State prefix, Index restart, Index length) const {
      Walk<Task, Exclusive> walk;
      walk.start_from(prefix);
#pragma unroll Unroll
      for (int i = 0; i < size; ++i) {
        if (i == restart) {
          walk.start_from(Op::identity());
          restart += length;
        }
        Slot& slot = slots[i * spacing];
        slot = reinterpret<Slot>(walk.step(reinterpret<Input>(slot)));
      }
    }
  };
};

}  // namespace accel
