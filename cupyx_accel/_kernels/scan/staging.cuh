// Moves a tile between global and shared memory, in memory order, so that accesses coalesce.
#pragma once

#include "common/operands.cuh"

namespace accel {

// Threads cover `stride` elements at a time. That is a whole number of rows, so each keeps its
// column.
struct Staging {
  i64 packed;
  i64 stride;
  i64 stride_rows;
};

// A rectangle of an array, held row by row in slots that fit an element of any operand. `Coord` has
// its `rows` and `columns`, and can `locate(row, column)` within the arrays.
template <class Slot, class Coord>
struct Tile {
  static constexpr int kPackSize = 16 / sizeof(Slot);

  Slot* slots;
  const SmallDivisor& width;
  Coord coord;

  // Asks for one element in every `spacing`.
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
  // The units that fall to one thread. Only the last pack of an array can be cut short.
  template <int Size>
  struct Cursor {
    const Staging& staging;
    int slot, end, row, column;

    bool whole() const { return slot + Size <= end; }
    int remnant() const { return Size > 1 ? end - slot : 0; }

    void advance() {
      slot += int(staging.stride);
      row += int(staging.stride_rows);
    }
  };

  template <int Size>
  Cursor<Size> begin(const Staging& staging) const {
    const int slot = threadIdx.x * Size;
    const auto [row, column] = width.divide(slot);
    const bool idle = slot >= int(staging.stride) || column >= coord.columns;
    return {staging, slot, idle ? 0 : coord.rows * int(width.value), row, column};
  }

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

  template <int Size, int K, class Input>
  void load_as(const Arguments& arguments, const Staging& staging) const {
    constexpr int kBytes = Size * sizeof(Slot);
    auto at = begin<Size>(staging);
    const auto source = [&] {
      return arguments.address<K, Input>(coord.locate(at.row, at.column));
    };

    if constexpr (sizeof(Input) == sizeof(Slot) && kBytes >= 4) {
#pragma unroll 1
      for (; at.whole(); at.advance()) start_copy<kBytes>(slots + at.slot, source());
    } else {
      constexpr int kInFlight = 9;
#pragma unroll 1
      while (at.whole()) {
        auto target = at;
        Word<Size * sizeof(Input)> loaded[kInFlight] = {};
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          if (!at.whole()) continue;
          loaded[i] = load_word<Size * sizeof(Input)>(source());
          at.advance();
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i, target.advance()) {
          const auto widened = repack<Slot>(reinterpret<Pack<Input, Size>>(loaded[i]));
          if (target.whole()) shared_word<Size>(target.slot) = reinterpret<Word<kBytes>>(widened);
        }
      }
    }
#pragma unroll 1
    for (int i = 0; i < at.remnant(); ++i)
      slots[at.slot + i] = reinterpret<Slot>(load<Input>(source() + i));
  }

  template <int Size, int K, class Output>
  void store_as(const Arguments& arguments, const Staging& staging) const {
    auto at = begin<Size>(staging);
    const auto target = [&] {
      return arguments.address<K, Output>(coord.locate(at.row, at.column));
    };
#pragma unroll 1
    for (; at.whole(); at.advance()) {
      const auto results =
          repack<Output>(reinterpret<Pack<Slot, Size>>(shared_word<Size>(at.slot)));
      stream_word<sizeof(results)>(target(), reinterpret<Word<sizeof(results)>>(results));
    }
#pragma unroll 1
    for (int i = 0; i < at.remnant(); ++i)
      store(target() + i, reinterpret<Output>(slots[at.slot + i]));
  }
};

}  // namespace accel
