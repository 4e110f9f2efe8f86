// Where the tiles of moving windows lie, and how they move to and from shared memory.
#pragma once

#include "scan/staging.cuh"

namespace accel {

// The scans lie end to end as one sequence of rows, and faster axes form its columns. A group of
// rows is either the whole scans that share a tile, or the one scan that several tiles share.
template <int SequenceRank, int ColumnRank>
struct WindowTiling {
  Strides origin;
  Axes<SequenceRank> sequence;
  Axes<greater(ColumnRank, 1)> columns;
  i64 row_count;
  i64 column_count;
  i64 input_end;  // the offset just past the input's highest element
  i64 group_rows;
  i64 height;              // of a tile, without its halo
  i64 pitch;               // the slots from one row of a tile to the next
  SmallDivisor width;      // of a tile
  SmallDivisor row_packs;  // the most that a skewed row touches
  SmallDivisor panel;      // strips whose tiles take turns; so few that a halo is still in L2
  SmallDivisor stack;      // tiles in a strip
  SmallDivisor tiles;      // in a group

  // The `Coord` of a `Tile`.
  struct Rectangle {
    const WindowTiling& tiling;
    Index top, left;
    int rows, columns;

    bool has_even_rows() const { return tiling.sequence.is_even(top, rows); }

    Offsets locate(int row, int column) const {
      const Offsets at = tiling.origin.times(1) + tiling.sequence.locate(top + row);
      return ColumnRank == 0 ? at : at + tiling.columns.locate(left + column);
    }
  };

  struct Coord {
    Rectangle body;  // with no columns, for the spare tiles of the last panel
    int group;       // a number for each group of each strip
    int index;       // in its group
    Index above;     // the rows of its scan before it

    // Returns up to `most` rows of the tile's scan, which end `gap` rows before the tile.
    Rectangle halo(Index gap, int most) const {
      const int rows = greater<Index>(lesser<Index>(above - gap, most), 0);
      return {body.tiling, rows > 0 ? body.top - gap - rows : 0, body.left, rows, body.columns};
    }
  };

  Coord locate_tile(int number) const {
    const auto [turn, within_panel] = panel.divide(number);
    const auto [panels_before, down] = stack.divide(turn);
    const auto [groups_above, index] = tiles.divide(down);
    const int strip = panels_before * int(panel.value) + within_panel;
    const Index above = index * Index(height), top = groups_above * Index(group_rows) + above;
    const Index left = strip * Index(width.value);
    const Index below = lesser(Index(group_rows) - above, Index(row_count) - top);
    const int rows = lesser<Index>(height, below);
    const int own_columns = lesser<Index>(width.value, Index(column_count) - left);
    const int group = tiles.divide(strip * int(stack.value) + down).whole;
    return {{*this, top, left, rows, own_columns}, group, index, above};
  }
};

// How a tile's rows lie in an array. Skewed ones serve elements too narrow for `start_copy`.
enum class Rows {
  kAnyhow,  // they move as `Staging` says
  kDense,   // in one piece, which moves in packs wherever it starts
  kSkewed,  // each in one piece, and out of step with the packs by as much as the tile's `pitch` is
  kClipped,  // of an output that lacks the rows of the first windows, which are not whole
};

// Moves the rectangles of operand `K`, whose slots must lie `shift` after the start of a line.
template <int K, class Stored, class Slot, Rows Lie>
class Mover {
 public:
  static constexpr int kLine = 128 / sizeof(Slot);

  template <class Rectangle>
  static int shift(const Arguments& arguments, const Rectangle& rectangle) {
    const u32 address = reinterpret<u32>(arguments.address<K, Stored>(rectangle.locate(0, 0)));
    return Lie == Rows::kAnyhow || Lie == Rows::kClipped ? 0 : address / sizeof(Stored) % kLine;
  }

  template <class Rectangle>
  static void start_loading(const Arguments& arguments, Slot* slots, const Rectangle& rectangle,
                            const Staging& staging) {
    if constexpr (Lie == Rows::kSkewed) {
      start_loading_skewed(arguments, slots, rectangle);
    } else {
      for_each_part(arguments, slots, rectangle, staging,
                    [&](const auto& part, const Staging& own) {
                      part.template start_loading<K, Stored>(arguments, own);
                    });
    }
  }

  template <class Rectangle>
  static void store(const Arguments& arguments, Slot* slots, const Rectangle& rectangle,
                    const Staging& staging) {
    for_each_part(arguments, slots, rectangle, staging, [&](const auto& part, const Staging& own) {
      part.template store_to<K, Stored>(arguments, own);
    });
  }

 private:
  // Neighbouring elements, as the rows of one column.
  struct Stretch {
    Offsets start;
    int skipped, rows, columns = 1;

    bool has_even_rows() const { return true; }

    Offsets locate(int row, int) const {
      Offsets at = start;
      at.of[K] += skipped + row;
      return at;
    }
  };

  // The packs at a row's ends bring its neighbours too, for which the pitch leaves room. An
  // allocation starts with a pack but may end within one, so the array's last goes by elements.
  template <class Rectangle>
  static void start_loading_skewed(const Arguments& arguments, Slot* slots,
                                   const Rectangle& rectangle) {
    constexpr int kPackSize = 16 / sizeof(Slot);
    const auto& tiling = rectangle.tiling;
    const int packs = rectangle.rows * int(tiling.row_packs.value);
#pragma unroll 1
    for (int number = threadIdx.x; number < packs; number += kThreads) {
      const auto [row, pack] = tiling.row_packs.divide(number);
      const Offsets at = rectangle.locate(row, 0);
      const Stored* start = arguments.address<K, Stored>(at);
      const int phase = reinterpret<u32>(start) / sizeof(Stored) % kPackSize;
      const int first = pack * kPackSize - phase;
      if (first >= rectangle.columns) continue;
      Slot* const target = slots + row * int(tiling.pitch);
      if (at[K] + first + kPackSize <= Index(tiling.input_end)) {
        start_copy<16>(target + first, start + first);
        continue;
      }
#pragma unroll 1
      for (int i = greater(first, 0); i < rectangle.columns; ++i) target[i] = load<Slot>(start + i);
    }
  }

  template <class Rectangle, class Move>
  static void for_each_part(const Arguments& arguments, Slot* slots, const Rectangle& rectangle,
                            const Staging& staging, Move move) {
    const SmallDivisor& width = rectangle.tiling.width;
    if constexpr (Lie == Rows::kDense) {
      using Part = Tile<Slot, Stretch>;
      constexpr int kStride = kThreads * Part::kPackSize;
      const SmallDivisor one = divisor_of(1);
      const Offsets start = rectangle.locate(0, 0);
      const int size = rectangle.rows * int(width.value);
      const int head = lesser(-shift(arguments, rectangle) & (kLine - 1), size);
      move(Part{slots + head, one, {start, head, size - head}},
           Staging{true, divisor_of(kStride), kStride});
      move(Part{slots, one, {start, 0, head}}, Staging{false, divisor_of(kThreads), kThreads});
    } else {
      move(Tile<Slot, Rectangle>{slots, width, rectangle}, staging);
    }
  }
};

}  // namespace accel
