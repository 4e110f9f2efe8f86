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

// A reducer may have a cheaper form `Centred` for windows that share a large enough middle.
template <class Op, class = void>
constexpr bool kHasCentredForm = false;
template <class Op>
constexpr bool kHasCentredForm<Op, decltype(void(sizeof(typename Op::Centred)))> = true;

// A column of a tile in shared memory, of which the rows from `begin` up to `end` exist.
template <class Formula, class Slot, bool SkipsNan>
struct WindowColumn {
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;

  const Arguments& arguments;
  const Slot* slots;
  int spacing, begin, end;

  // Rows that exist, all of them.
  template <int Size>
  State fold_all(int first) const {
    ItemOf<Formula> items[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) items[i] = item_at(first + i, true, true);
    return Op::reduce(Op::identity(), items);
  }

  // Those from `first` up to `last` that exist.
  template <int BatchSize>
  State fold(int first, int last) const {
    State state = Op::identity();
    last = lesser(last, end);
#pragma unroll 1
    for (first = greater(first, begin); first < last; first += BatchSize) {
      ItemOf<Formula> items[BatchSize];
#pragma unroll
      for (int i = 0; i < BatchSize; ++i) {
        items[i] = item_at(first + i, i < last - first, i < last - first);
      }
      state = Op::reduce(state, items);
    }
    return state;
  }

  // Calls `emit(i, state)` for the window that ends in row `first + i`. `middle` is the state of
  // the `window - Run` rows before `first`, and `first` is a row that exists.
  template <int Run, class Emit>
  void slide(int first, int window, State middle, Index min_count, Emit emit) const {
    if constexpr (kHasCentredForm<Op>) {
      // Precision is of no use to a run that is all NaN, as one is that has rows missing.
      const bool is_moot = SkipsNan ? middle.count + Run < min_count : first + Run - window < begin;
      if (is_moot || Op::Centred::suits(middle, Run)) {
        const typename Op::Centred centred(middle);
        return slide_with<Run>(centred, first, window, centred.from(middle),
                               [&](int i, auto sums) { emit(i, centred.to_whole(sums)); });
      }
    }
    slide_with<Run>(Op{}, first, window, middle, emit);
  }

 private:
  auto item_at(int row, bool exists, bool present) const {
    const Slot slot = exists ? slots[row * spacing] : Slot{};
    return Formula::transform(arguments, tuple(reinterpret<TypeAt<0, Inputs>>(slot)), 0, present);
  }

  template <int Run, class Form, class Emit>
  void slide_with(const Form& form, int first, int window, typename Form::State middle,
                  Emit emit) const {
    const auto append = [&](typename Form::State state, int row, bool exists, bool present) {
      const ItemOf<Formula> items[] = {item_at(row, exists, present)};
      return form.reduce(state, items);
    };

    // A missing row can only spoil windows whose results go unused, unless NaN is skipped.
    const int oldest = first - window + 1, missing = begin - oldest, size = end - first;
    typename Form::State suffixes[Run];
    suffixes[Run - 1] = form.identity();
#pragma unroll
    for (int i = Run - 2; i >= 0; --i) {
      const bool exists = i >= missing;
      suffixes[i] = append(suffixes[i + 1], oldest + i, exists, exists || !SkipsNan);
    }

    // The middle joins last, since small elements would vanish beside it one by one.
    auto prefix = form.identity();
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      prefix = append(prefix, first + i, i < size, true);
      emit(i, form.combine(middle, i < Run - 1 ? form.combine(suffixes[i], prefix) : prefix));
    }
  }
};

}  // namespace accel
