// One thread's walk along a scan, from a known prefix.
#pragma once

#include "operands.cuh"

namespace accel {

// Where it is affordable, the walk keeps its own elements apart from the prefix. Small elements
// then add up among themselves, where one by one they would vanish beside a large prefix.
template <class Task, bool Exclusive>
class Walk {
 public:
  using Op = typename Task::Op;
  using State = typename Task::State;

  void start_from(State prefix) {
    earlier_ = prefix;
    recent_ = Op::kCombinesCheaply ? Op::identity() : prefix;
  }

  // Moves the walk's own elements into its prefix.
  void settle() { start_from(whole(recent_)); }

  // Takes in an element, and gives the result for its place.
  typename Task::Writer::Stored step(typename Task::Reader::Stored stored) {
    const State before = recent_;
    recent_ = Op::combine(before, Op::take_if_present(Task::Reader::bare_item(stored, true)));
    return Task::Writer::cast(Op::finish(whole(Exclusive ? before : recent_), Constants{}));
  }

 private:
  State whole(State recent) const {
    return Op::kCombinesCheaply ? Op::combine(earlier_, recent) : recent;
  }

  State earlier_, recent_;
};

// A far cheaper walk, for a run of which `Op::stays_steady`: it is a plain sum of terms.
template <class Task, bool Exclusive>
struct SteadyWalk {
  using Op = typename Task::Op;

  typename Task::State prefix;
  typename Op::Term recent = 0;

  typename Task::Writer::Stored step(typename Task::Reader::Stored stored) {
    const auto before = recent;
    recent += Op::steady_term(prefix, Task::Reader::bare_item(stored, true));
    return Task::Writer::cast(Op::steady_finish(prefix, Exclusive ? before : recent));
  }
};

}  // namespace accel
