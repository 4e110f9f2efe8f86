// Rows of a tile that lie in one piece in memory. They move in packs, wherever they start.
#pragma once

#include "scan/staging.cuh"

namespace accel {

// For operand `K`. Its slots must be as far from the start of a pack as its elements are.
template <int K, class Stored, class Slot>
class Stretch {
 public:
  // The elements of a cache line, if slots are no wider than they.
  static constexpr int kLine = 128 / sizeof(Slot);

  // How far into such a line a place lies.
  static int phase(const Arguments& arguments, const Offsets& at) {
    return reinterpret<u32>(arguments.address<K, Stored>(at)) / sizeof(Stored) % kLine;
  }

  // Calls `move(tile, staging)` for the elements before the first line, and for the others.
  template <class Move>
  static void split(const Arguments& arguments, Slot* slots, const Offsets& start, int size,
                    Move move) {
    constexpr int kStride = kThreads * Part::kPackSize;
    const SmallDivisor one{1, 1, 0};
    const int head = lesser(-phase(arguments, start) & (kLine - 1), size);
    move(Part{slots + head, one, {start, head, size - head}}, Staging{true, kStride, kStride});
    move(Part{slots, one, {start, 0, head}}, Staging{false, kThreads, kThreads});
  }

 private:
  struct Coord {
    Offsets start;
    int skipped, rows, columns = 1;

    Offsets locate(int row, int) const {
      Offsets at = start;
      at.of[K] += skipped + row;
      return at;
    }
  };

  using Part = Tile<Slot, Coord>;
};

}  // namespace accel
