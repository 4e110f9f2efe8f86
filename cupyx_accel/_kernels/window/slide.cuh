// One thread's windows: those that end in a run of neighbouring rows.
//
// They all hold the rows from the start of the last window up to the run. Each adds to that shared
// middle a suffix of the rows before it, and a prefix of the run:
//
//     |- suffixes -|--------- middle ---------|--- run ---|
//          |--------------- a window ---------------|
//
// So a window costs two elements and two merges, whatever its length. Nothing is ever subtracted,
// and no element meets a window that does not hold it.
#pragma once

#include "ops/reducer.cuh"

namespace accel {

// A column of a tile in shared memory, of which the rows from `begin` up to `end` exist.
template <class Formula, class Slot, bool SkipsNan>
struct WindowColumn {
  using Op = typename Formula::Op;
  using State = typename Op::State;

  const Arguments& arguments;
  const Slot* slots;
  int spacing, begin, end;

  // Takes in `Size` rows, which must all exist.
  template <int Size>
  State fold_batch(State state, int first) const {
    ItemOf<Formula> items[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) items[i] = item_at(first + i);
    return Op::reduce(state, items);
  }

  // Of the rows from `first` up to `last` that exist.
  State fold(int first, int last) const {
    constexpr int kBatchSize = 4;
    State state = Op::identity();
    first = greater(first, begin);
    last = lesser(last, end);
#pragma unroll 1
    for (; first + kBatchSize <= last; first += kBatchSize)
      state = fold_batch<kBatchSize>(state, first);
#pragma unroll
    for (int i = 0; i < kBatchSize - 1; ++i) {
      if (first + i < last) state = Op::append(state, item_at(first + i));
    }
    return state;
  }

  // Calls `emit(i, state)` for the window that ends in row `first + i`. Row `first` must exist, and
  // `middle` is the state of the `window - Run` rows before it.
  template <int Run, class Emit>
  void slide(int first, int window, State middle, Emit emit) const {
    // Unless NaN is skipped, a window that lacks a row has no result, so that row may count as 0.
    const int oldest = first - window + 1, missing = begin - oldest;
    State suffixes[Run];
    suffixes[Run - 1] = Op::identity();
#pragma unroll
    for (int i = Run - 2; i >= 0; --i) {
      const bool exists = i >= missing;
      suffixes[i] = Op::append(suffixes[i + 1], item_at(oldest + i, exists, exists || !SkipsNan));
    }

    // As in a scan, the middle stays apart where that is affordable. Small elements then add up
    // among themselves, where one by one they would vanish beside it.
    State prefix = Op::kCombinesCheaply ? Op::identity() : middle;
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      prefix = Op::append(prefix, item_at(first + i, i < end - first));
      const State ends = i < Run - 1 ? Op::combine(suffixes[i], prefix) : prefix;
      emit(i, Op::kCombinesCheaply ? Op::combine(middle, ends) : ends);
    }
  }

 private:
  auto item_at(int row, bool exists = true, bool present = true) const {
    using Input = TypeAt<0, typename Formula::Inputs>;
    const Slot slot = exists ? slots[row * spacing] : Slot{};
    return Formula::transform(arguments, tuple(reinterpret<Input>(slot)), 0, present);
  }
};

}  // namespace accel
