// One thread's walk along a scan, from a known prefix.
#pragma once

#include "common/operands.cuh"

namespace accel {

// Where it is affordable, the walk keeps its own elements apart from the prefix. Small elements
// then add up among themselves, where one by one they would vanish beside a large prefix.
template <class Formula, bool Exclusive>
class ThreadScan {
 public:
  using Op = typename Formula::Op;
  using State = typename Op::State;

  void start_from(State prefix) {
    earlier_ = prefix;
    recent_ = Op::kCombinesCheaply ? Op::identity() : prefix;
  }

  // Moves the walk's own elements into its prefix.
  void settle() { start_from(whole(recent_)); }

  // Takes in an element, and gives the results for its place.
  typename Formula::Outputs step(const Arguments& arguments, typename Formula::Inputs inputs) {
    const State before = recent_;
    const auto item = Formula::transform(arguments, inputs, 0, true);
    recent_ = Op::combine(before, Op::transform_if_present(item));
    const auto answers = Formula::project(arguments, whole(Exclusive ? before : recent_), 0);
    return Formula::results(arguments, inputs, answers);
  }

 private:
  State whole(State recent) const {
    return Op::kCombinesCheaply ? Op::combine(earlier_, recent) : recent;
  }

  State earlier_, recent_;
};

// A far cheaper walk, for a run of which `Op::stays_steady`: it is a plain sum of terms.
template <class Formula, bool Exclusive>
struct SteadyThreadScan {
  using Op = typename Formula::Op;

  typename Op::State prefix;
  typename Op::Term recent = 0;

  typename Formula::Outputs step(const Arguments& arguments, typename Formula::Inputs inputs) {
    const auto before = recent;
    recent += Op::steady_term(prefix, Formula::transform(arguments, inputs, 0, true));
    const auto answer = Op::steady_project(prefix, Exclusive ? before : recent);
    return Formula::results(arguments, inputs, answer);
  }
};

}  // namespace accel
