// Moves a tile between global and shared memory, in memory order, so that accesses coalesce.
#pragma once

#include "common/operands.cuh"

namespace accel {

// Threads cover `stride` elements at a time. That is a whole number of rows, so each keeps its
// column.
struct Staging {
  i64 packed;
  SmallDivisor stride;
  i64 stride_rows;
};

// A rectangle of an array, held row by row in slots that fit an element of any operand. `Coord` has
// its `rows` and `columns`, can `locate(row, column)` within the arrays, and says whether it
// `has_even_rows()`, each as far from the last.
template <class Slot, class Coord>
struct Tile {
  static constexpr int kPackSize = 16 / sizeof(Slot);

  Slot* slots;
  const SmallDivisor& width;
  Coord coord;

  // Prefetches one element in every `spacing`.
  template <int K, class Input>
  void prefetch(const Arguments& arguments, int spacing) const {
    const int size = coord.rows * int(width.value);
#pragma unroll 1
    for (int slot = threadIdx.x * spacing; slot < size; slot += kThreads * spacing) {
      const auto [row, column] = width.divide(slot);
      if (column < coord.columns) {
        prefetch_into_l2(arguments.address<K, Input>(coord.locate(row, column)));
      }
    }
  }

  // The slots are ready after `finish_copies` and a barrier.
  template <int K, class Input>
  void start_loading(const Arguments& arguments, const Staging& staging) const {
    if (staging.packed) {
      load_as<kPackSize, K, Input>(arguments, staging);
    } else {
      load_as<1, K, Input>(arguments, staging);
    }
  }

  template <int K, class Output>
  void store_to(const Arguments& arguments, const Staging& staging) const {
    if (staging.packed) {
      store_as<kPackSize, K, Output>(arguments, staging);
    } else {
      store_as<1, K, Output>(arguments, staging);
    }
  }

 private:
  // The units of `Size` elements that fall to one thread, by their number.
  template <int Size, int K, class Stored>
  struct Share {
    const Arguments& arguments;
    const Coord& coord;
    int first, stride, stride_rows;
    Quotient<int> start;  // its row and column
    int count = 0;        // of whole units
    int remnant = 0;      // elements after them: only the last pack of an array can be cut short
    int even_count;       // the same if rows are even, else 0
    Index step;

    Share(const Tile& tile, const Arguments& arguments, const Staging& staging)
        : arguments(arguments),
          coord(tile.coord),
          first(threadIdx.x * Size),
          stride(staging.stride.value),
          stride_rows(staging.stride_rows),
          start(tile.width.divide(first)) {
      const int left = coord.rows * int(tile.width.value) - first;
      if (first < stride && start.remainder < coord.columns && left > 0) {
        count = staging.stride.divide(left - Size + stride).whole;
        remnant = Size > 1 ? left - count * stride : 0;
      }
      even_count = coord.has_even_rows() ? count : 0;
      step = locate(1)[K] - locate(0)[K];
    }

    Offsets locate(int i) const {
      return coord.locate(start.whole + i * stride_rows, start.remainder);
    }
    int slot(int i) const { return first + i * stride; }
    Stored* address(int i) const { return arguments.address<K, Stored>(locate(i)); }

    // Returns the address of unit i + j, if the rows are even. For a constant j it takes one
    // instruction.
    Stored* address(int i, int j) const { return address(i) + i64(step) * j; }

    // Single elements are many, and a loop around each would double their cost.
    template <class Move>
    void for_each(Move move) const {
      constexpr int kUnroll = Size == 1 && sizeof(Stored) < 16 ? 8 : 1;
      int i = 0;
#pragma unroll 1
      for (; kUnroll > 1 && i + kUnroll <= even_count; i += kUnroll) {
#pragma unroll
        for (int j = 0; j < kUnroll; ++j) move(slot(i + j), address(i, j));
      }
#pragma unroll 1
      for (; i < count; ++i) move(slot(i), address(i));
    }
  };

  template <int Size>
  Word<Size * sizeof(Slot)>& shared_word(int slot) const {
    return *reinterpret_cast<Word<Size * sizeof(Slot)>*>(slots + slot);
  }

  template <class To, class From, int Size>
  static Pack<To, Size> repack(Pack<From, Size> from) {
    Pack<To, Size> to;
#pragma unroll
    for (int i = 0; i < Size; ++i) to.at[i] = reinterpret<To>(from.at[i]);
    return to;
  }

  template <class Input, int Size, int Count, class SlotOf, class AddressOf>
  void load_batch(SlotOf slot, AddressOf address) const {
    using Unit = Pack<Input, Size>;
    Word<sizeof(Unit)> loaded[Count];
#pragma unroll
    for (int j = 0; j < Count; ++j) loaded[j] = load_word<sizeof(Unit)>(address(j));
#pragma unroll
    for (int j = 0; j < Count; ++j) {
      const auto widened = repack<Slot>(reinterpret<Unit>(loaded[j]));
      shared_word<Size>(slot(j)) = reinterpret<Word<sizeof(widened)>>(widened);
    }
  }

  template <int Size, int K, class Input>
  void load_as(const Arguments& arguments, const Staging& staging) const {
    constexpr int kBytes = Size * sizeof(Slot), kLoadBytes = Size * sizeof(Input);
    const Share<Size, K, Input> share(*this, arguments, staging);
    if constexpr (kBytes == kLoadBytes && kBytes >= 4) {
      share.for_each([&](int slot, Input* source) { start_copy<kBytes>(slots + slot, source); });
    } else {
      // A thread has about nine packs, which make one last batch.
      constexpr int kInFlight = sizeof(Slot) > 2 ? 16 : 22, kLastInFlight = 9;
      int first = 0;
#pragma unroll 1
      for (; Size == 1 && first + kInFlight <= share.even_count; first += kInFlight) {
        load_batch<Input, Size, kInFlight>([&](int j) { return share.slot(first + j); },
                                           [&](int j) { return share.address(first, j); });
      }
#pragma unroll 1
      for (; first < share.count; first += kLastInFlight) {
        // Past its end a batch moves the last unit again, which is cheaper than a branch.
        const auto unit = [&](int j) { return lesser(first + j, share.count - 1); };
        load_batch<Input, Size, kLastInFlight>([&](int j) { return share.slot(unit(j)); },
                                               [&](int j) { return share.address(unit(j)); });
      }
    }
#pragma unroll 1
    for (int i = 0; i < share.remnant; ++i) {
      slots[share.slot(share.count) + i] =
          reinterpret<Slot>(load<Input>(share.address(share.count) + i));
    }
  }

  template <int Size, int K, class Output>
  void store_as(const Arguments& arguments, const Staging& staging) const {
    const Share<Size, K, Output> share(*this, arguments, staging);
    share.for_each([&](int slot, Output* target) {
      // A word that is taken apart and put together again is read in as many pieces.
      if constexpr (sizeof(Output) == sizeof(Slot)) {
        stream_word<Size * sizeof(Slot)>(target, shared_word<Size>(slot));
      } else {
        const auto results = repack<Output>(reinterpret<Pack<Slot, Size>>(shared_word<Size>(slot)));
        stream_word<sizeof(results)>(target, reinterpret<Word<sizeof(results)>>(results));
      }
    });
#pragma unroll 1
    for (int i = 0; i < share.remnant; ++i) {
      store(share.address(share.count) + i,
            reinterpret<Output>(slots[share.slot(share.count) + i]));
    }
  }
};

}  // namespace accel
