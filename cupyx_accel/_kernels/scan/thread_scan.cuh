// One thread's walk along a scan, from a known prefix.
#pragma once

#include "common/operands.cuh"
#include "scan/block_scan.cuh"

namespace accel {

// The highest answer of a walk so far, for an operator whose answers must not fall.
template <class Op, bool = Op::kIsLevelled>
struct HighWater {
  template <class Answers>
  Answers raise(Answers answers) {
    return answers;
  }
};

template <class Op>
struct HighWater<Op, true> {
  typename Op::Term level = lowest<typename Op::Term>();

  auto raise(typename Op::Term answer) { return level = Op::no_lower_than(level, answer); }
};

// Where it is affordable, the walk keeps its own elements apart from the prefix. Small elements
// then add up among themselves, where one by one they would vanish beside a large prefix.
template <class Formula, bool Exclusive>
class ThreadScan {
 public:
  using Op = typename Formula::Op;
  using State = typename Op::State;

  void start_from(State prefix) {
    go_on_from(prefix);
    high_water_ = {};
  }

  // Moves the walk's own elements into its prefix.
  void settle() { go_on_from(whole(recent_)); }

  // Takes in an element, and gives the results for its place. Knowing how many steps are
  // `to_follow` at once, an operator may put off work.
  typename Formula::Outputs step(const Arguments& arguments, typename Formula::Inputs inputs,
                                 int to_follow = 0) {
    const State before = recent_;
    recent_ = Op::append(before, Formula::transform(arguments, inputs, 0, true), to_follow);
    const auto answers = Formula::project(arguments, whole(Exclusive ? before : recent_), 0);
    return Formula::results(arguments, inputs, high_water_.raise(answers));
  }

 private:
  void go_on_from(State prefix) {
    earlier_ = prefix;
    recent_ = Op::kCombinesCheaply ? Op::identity() : prefix;
  }

  State whole(State recent) const {
    return Op::kCombinesCheaply ? Op::combine(earlier_, recent) : recent;
  }

  State earlier_, recent_;
  HighWater<Op> high_water_;
};

// The walk of a sum that never falls, and that a zero leaves unchanged, if no term is negative.
//
// Between runs that holds because the warp, the block and the look-back all nest their sums from
// the nearest term outwards, a + (b + (c + r)): where one run ends and the next begins, both do the
// same additions. Within a run, `before + r` stands in for that nest, and is held to its bounds.
template <class Formula, bool Exclusive>
class MonotoneThreadScan {
 public:
  using Op = typename Formula::Op;
  using Real = typename Op::State;

  // `total` is the run's last running sum.
  MonotoneThreadScan(Real before, Real after, Real total)
      : before_(before), after_(after), total_(total) {}

  // Starts a part of a run that has no bound to meet. Its total is NaN, which only a sum that is
  // itself NaN can reach.
  void start_from(Real prefix) { *this = {prefix, not_a_number<Real>(), not_a_number<Real>()}; }

  // Ends a batch, which must be one of those that `Op::reduce` took for the total.
  void settle() {
    settled_ = own_;
    batch_ = Op::identity();
  }

  typename Formula::Outputs step(const Arguments& arguments, typename Formula::Inputs inputs,
                                 int = 0) {
    const Real previous = own_;
    batch_ = Op::append(batch_, Formula::transform(arguments, inputs, 0, true));
    own_ = settled_ + batch_;
    const Real own = Exclusive ? previous : own_, sum = before_ + own;
    const bool is_at_bound = is_total(own) | ((own < total_) & (sum > after_));
    const auto answers = Formula::project(arguments, is_at_bound ? after_ : sum, 0);
    return Formula::results(arguments, inputs, answers);
  }

 private:
  // Compares bits, since a sum of -0.0 has not yet reached a total of 0.0.
  bool is_total(Real own) const {
    using Bits = typename Choose<sizeof(Real) == 4, u32, u64>::Type;
    return reinterpret<Bits>(own) == reinterpret<Bits>(total_);
  }

  Real before_, after_, total_;
  Real settled_ = Op::identity(), batch_ = Op::identity(), own_ = Op::identity();
};

// Gives the walk of a run. Unless it is `unbroken`, a scan starts within it.
template <class Formula, bool Exclusive, class State>
auto walk_between(Bounds<State> bounds, State total, bool unbroken) {
  if constexpr (Formula::Op::kIsMonotone) {
    MonotoneThreadScan<Formula, Exclusive> scan(bounds.before, bounds.after, total);
    if (!unbroken) scan.start_from(bounds.before);
    return scan;
  } else {
    ThreadScan<Formula, Exclusive> scan;
    scan.start_from(bounds.before);
    return scan;
  }
}

// A far cheaper walk, for a run for which `Op::stays_steady` holds: it is a plain sum of terms.
template <class Formula, bool Exclusive>
struct SteadyThreadScan {
  using Op = typename Formula::Op;

  typename Op::State prefix;
  typename Op::Term recent = 0;
  HighWater<Op> high_water;

  typename Formula::Outputs step(const Arguments& arguments, typename Formula::Inputs inputs,
                                 int = 0) {
    const auto before = recent;
    recent += Op::steady_term(prefix, Formula::transform(arguments, inputs, 0, true));
    const auto answer = Op::steady_project(prefix, Exclusive ? before : recent);
    return Formula::results(arguments, inputs, high_water.raise(answer));
  }
};

}  // namespace accel
