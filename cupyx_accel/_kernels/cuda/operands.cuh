// Between memory and an operator: how elements are read, and how results are written.
#pragma once

#include "layout.cuh"
#include "numbers.cuh"

namespace accel {

// The scalars of a call.
struct Constants {
  double length;  // of the reduced axes
  double ddof;
  Pack<u64, 2> initial;
  Pack<u64, 2> companion;
};

// One element as an operator sees it. `where=`, skipped NaNs and ragged ends all clear `present`.
template <class Value>
struct Item {
  Value value;
  Value companion;  // a weight, or a given mean
  Index position;
  bool present;
};

template <class A, class B>
struct Pair {
  A first;
  B second;
};

// Where an item's companion comes from: one of these two, or else an array of the given type.
struct NoCompanion;
struct ConstantCompanion;

// Elements are stored as `Input` and cast to `Element`.
template <class Input, class Element, bool SkipsNan, bool Masked, class Companion>
struct Reader {
  using Stored = Input;
  using Value = Widened<Element>;

  const Memory& memory;
  const Constants& constants;

  const Stored* address(Offsets at) const {
    return static_cast<const Stored*>(memory.input) + at.input;
  }

  static Item<Value> bare_item(Stored stored, bool present) {
    const bool skipped = SkipsNan && is_nan(widen(stored));
    return {widen(convert<Element>(stored)), Value{}, 0, present && !skipped};
  }

  // Touches no memory unless `present`.
  Item<Value> item(Stored stored, Offsets at, bool present) const {
    Item<Value> item = bare_item(stored, present);
    item.position = at.position;
    if constexpr (Masked) {
      const bool chosen = present && load<u8>(static_cast<const u8*>(memory.mask) + at.mask);
      item.present &= chosen;
    }
    if constexpr (kIsSame<Companion, ConstantCompanion>) {
      item.companion = reinterpret<Value>(constants.companion);
    } else if constexpr (!kIsSame<Companion, NoCompanion>) {
      const auto* companions = static_cast<const Companion*>(memory.companion);
      if (present) item.companion = convert<Value>(load<Companion>(companions + at.companion));
    }
    return item;
  }

  Item<Value> read(Offsets at) const { return item(load<Stored>(address(at)), at, true); }
};

// Answers are rounded to `Result` and stored as `Output`; the second of a pair, as `Second`.
template <class Result, class Output, class Second = Output>
struct Writer {
  using Stored = Output;

  template <class Answer>
  static Stored cast(Answer answer) {
    return convert<Stored>(convert<Result>(answer));
  }

  template <class Answer>
  static void write(const Memory& memory, Offsets at, Answer answer) {
    store(static_cast<Stored*>(memory.output) + at.output, cast(answer));
  }

  template <class A, class B>
  static void write(const Memory& memory, Offsets at, Pair<A, B> answers) {
    write(memory, at, answers.first);
    store(static_cast<Second*>(memory.second_output) + at.output, convert<Second>(answers.second));
  }
};

// What a kernel computes, as opposed to how it walks the array.
template <class ReaderType, class OperatorType, class WriterType>
struct Task {
  using Reader = ReaderType;
  using Op = OperatorType;
  using Writer = WriterType;
  using State = typename Op::State;
};

}  // namespace accel
