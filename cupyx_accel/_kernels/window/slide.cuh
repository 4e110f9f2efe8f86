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

// A reducer may have a cheaper form `Centred`, for windows that share most of their elements.
template <class Op, class = void>
constexpr bool kHasCentredForm = false;
template <class Op>
constexpr bool kHasCentredForm<Op, decltype(void(sizeof(typename Op::Centred)))> = true;

// The windows that end in the `Size` rows from `first`, which must exist.
template <int Size>
struct WindowRun {
  int first;
  int window;
  int loose;  // rows at the start of their middle, which have yet to be folded
};

// A column of a tile in shared memory, of which the rows from `begin` up to `end` exist.
template <class Formula, class Slot, bool SkipsNan>
struct WindowColumn {
  using Op = typename Formula::Op;
  using State = typename Op::State;

  const Arguments& arguments;
  const Slot* slots;
  int spacing, begin, end;

  // Returns the total of the `Size` rows from `first`, leaving out any that do not exist.
  template <int Size>
  State total(int first) const {
    const bool is_whole = begin <= first && first + Size <= end;
    return is_whole ? fold_batch<Size>(Op{}, Op::identity(), first)
                    : fold(Op{}, Op::identity(), first, first + Size);
  }

  // Calls `emit(i, state)` for each window of the run. `middle` lacks the loose rows. `IsLong` says
  // that it covers at least two runs' worth.
  template <bool IsLong, int Size, class Emit>
  void slide(WindowRun<Size> run, State middle, Emit emit) const {
    if constexpr (IsLong && kHasCentredForm<Op>) {
      // Unless NaN is skipped, a middle can only fall short where windows have no result.
      if (!SkipsNan || Op::Centred::suits(middle, Size + run.loose)) {
        const typename Op::Centred centred(middle);
        const auto emit_whole = [&](int i, auto sums) { emit(i, centred.to_whole(sums)); };
        return slide_in(centred, run, centred.from(middle), emit_whole);
      }
    }
    slide_in(Op{}, run, middle, emit);
  }

 private:
  auto item_at(int row, bool exists = true, bool present = true) const {
    using Input = TypeAt<0, typename Formula::Inputs>;
    const Slot slot = exists ? slots[row * spacing] : Slot{};
    return Formula::transform(arguments, tuple(reinterpret<Input>(slot)), 0, present);
  }

  template <int Size, class Form>
  auto fold_batch(const Form& form, typename Form::State state, int first) const {
    ItemOf<Formula> items[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) items[i] = item_at(first + i);
    return form.reduce(state, items);
  }

  // Takes in the rows from `first` up to `last` that exist.
  template <class Form>
  auto fold(const Form& form, typename Form::State state, int first, int last) const {
    constexpr int kBatch = 4;
    first = greater(first, begin);
    last = lesser(last, end);
#pragma unroll 1
    for (; first + kBatch <= last; first += kBatch) state = fold_batch<kBatch>(form, state, first);
#pragma unroll
    for (int i = 0; i < kBatch - 1; ++i) {
      if (first + i < last) state = form.append(state, item_at(first + i));
    }
    return state;
  }

  template <class Form, int Size, class Emit>
  void slide_in(const Form& form, WindowRun<Size> run, typename Form::State middle,
                Emit emit) const {
    const int oldest = run.first - run.window + 1, newest = oldest + Size - 1;
    if (run.loose > 0) middle = fold(form, middle, newest, newest + run.loose);

    typename Form::State suffixes[Size];
    suffixes[Size - 1] = form.identity();
#pragma unroll
    for (int i = Size - 2; i >= 0; --i) {
      // Unless NaN is skipped, a window that lacks a row has no result, so that row may count as 0.
      const bool exists = i >= begin - oldest;
      suffixes[i] = form.append(suffixes[i + 1], item_at(oldest + i, exists, exists || !SkipsNan));
    }

    // As in a scan, the middle stays apart where that is affordable. Small elements then add up
    // among themselves, where one by one they would vanish beside it.
    auto prefix = Form::kCombinesCheaply ? form.identity() : middle;
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      prefix = form.append(prefix, item_at(run.first + i, i < end - run.first));
      const auto ends = i < Size - 1 ? form.combine(suffixes[i], prefix) : prefix;
      emit(i, Form::kCombinesCheaply ? form.combine(middle, ends) : ends);
    }
  }
};

}  // namespace accel
