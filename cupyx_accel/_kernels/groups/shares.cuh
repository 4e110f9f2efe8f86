// What the kernels that walk a share of the segments have in common: rows.cu, columns.cu, bins.cu.
//
// A line is one place in all the other axes. A segment that lies within a share is finished there.
// One that is cut leaves a state in each share that it touches, and join.cu merges those.
#pragma once

#include "groups/segments.cuh"

namespace accel {

// The outputs are the formula's results, which all have one layout, then the cut states, and last a
// flag for offsets that fall.
constexpr int kResults = kOutputs - 2, kStates = kResults, kHasFall = kStates + 1;

// The two pieces of a share that may belong to a cut segment.
enum Piece { kLastPiece, kFirstPiece };

template <class Offset, int Rank>
struct Walk {
  Segments<Offset> segments;
  Divisor lines;
  Divisor bins;     // the results of one segment in one line; 1, except in bins.cu
  i64 places;       // along the result's axis, which the bins of the last segment may overshoot
  i64 accumulates;  // into the table of totals.cu, which then takes the place of the results
  Strides along;
  Axes<Rank> across;

  template <class State>
  State* cut_states(const Arguments& arguments, Piece piece, Index share, Index line) const {
    // A segment that is the whole axis ends only once.
    const i64 row =
        piece * segments.shares + (kIsSame<Offset, void> && piece == kFirstPiece ? 0 : share);
    return output<State, kStates>(arguments) + (row * lines.value + line) * bins.value;
  }

  // Returns whether a column of the cut states stands for a result.
  bool has_place(Index segment, Index column) const {
    return segment * Index(bins.value) + bins.divide(column).remainder < Index(places);
  }

  // Returns where a line's result for this place goes.
  Index result_at(const Offsets& line_start, Index place) const {
    return line_start[kInputs] + place * Index(along.of[kInputs]);
  }
};

template <class Formula>
using ValueOf = TypeAt<0, typename Formula::Inputs>;

template <class Formula>
ItemOf<Formula> item_of(const Arguments& arguments, ValueOf<Formula> value, Index position,
                        bool present) {
  return Formula::transform(arguments, {value}, position, present);
}

// Writes the results of `Size` lines, which are aligned neighbours in memory.
template <class Formula, int Size>
void write_results(const Arguments& arguments, Index at,
                   const typename Formula::Op::State (&states)[Size], Index length) {
  typename Formula::Outputs results[Size];
#pragma unroll
  for (int i = 0; i < Size; ++i) {
    results[i] = Formula::results(arguments, {}, Formula::project(arguments, states[i], length));
  }
  for_each_index<0, kResults>([&](auto index) {
    constexpr int k = decltype(index)::value;
    using Stored = TypeAt<k, typename Formula::Outputs>;
    constexpr int kPack = lesser<int>(Size, 16 / sizeof(Stored));
#pragma unroll
    for (int first = 0; first < Size; first += kPack) {
      Pack<Stored, kPack> pack;
#pragma unroll
      for (int i = 0; i < kPack; ++i) pack.at[i] = get<k>(results[first + i]);
      store(output<Stored, k>(arguments) + at + first, pack);
    }
  });
}

// Writes one line's result or, if the walk goes over only a piece of the array, merges its state
// into the totals.
template <class Formula, class Walk>
void write_or_accumulate(const Arguments& arguments, const Walk& walk, Index at,
                         const typename Formula::Op::State (&state)[1], Index length) {
  if (!walk.accumulates) return write_results<Formula>(arguments, at, state, length);
  auto& total = output<typename Formula::Op::State>(arguments)[at];
  total = Formula::Op::combine(total, state[0]);
}

// The pieces of segments `from.segment` to `to.segment` that lie between two cuts, in one line.
// The last of them never ends here, and may be empty or not exist at all.
template <class Formula, class Offset, int Rank, bool MayAccumulate = false>
class Share {
 public:
  using State = typename Formula::Op::State;

  Share(const Arguments& arguments, const Walk<Offset, Rank>& walk, Index number, Index line)
      : from(walk.segments.cut(arguments, number)),
        to(walk.segments.cut(arguments, number + 1)),
        start(walk.across.locate(line)),
        arguments_(arguments),
        walk_(walk),
        number_(number),
        line_(line) {
    // Offsets that fall could otherwise give every share the whole axis.
    const i64 farthest = from.position + 2 * walk.segments.steps;
    to.position = clamped<i64>(to.position, from.position, farthest);
  }

  Index offset(Index segment) const { return walk_.segments.offset(arguments_, segment); }

  Index end_of_piece(Index segment) const {
    const Index end = segment < to.segment ? offset(segment + 1) : to.position;
    note_fall_if(end > to.position);
    return lesser(end, to.position);
  }

  // Takes the states of a piece in `Size` neighbouring lines. Its segment began at `begin`.
  template <int Size>
  void finish(Index segment, Index begin, Index end, const State (&states)[Size], Index place,
              int bin = 0) const {
    const bool is_last = segment == to.segment;
    note_fall_if(begin > end);
    if (!is_last && begin >= from.position) {
      const Index at = walk_.result_at(start, place);
      if constexpr (MayAccumulate) {
        write_or_accumulate<Formula>(arguments_, walk_, at, states, end - begin);
      } else {
        write_results<Formula>(arguments_, at, states, end - begin);
      }
    } else if (begin < end) {
      const Piece piece = is_last ? kLastPiece : kFirstPiece;
      State* kept = walk_.template cut_states<State>(arguments_, piece, number_, line_) + bin;
#pragma unroll
      for (int i = 0; i < Size; ++i) kept[i] = states[i];
    }
  }

  Cut from, to;
  Offsets start;  // of the line

 private:
  // Every segment ends in some share, so no fall goes unseen. Sorted labels have none.
  void note_fall_if(bool falls) const {
    if (!MayAccumulate && falls) *output<int, kHasFall>(arguments_) = true;
  }

  const Arguments& arguments_;
  const Walk<Offset, Rank>& walk_;
  Index number_, line_;
};

// The shuffle shows the compiler that all lanes have the same number, and so branch alike.
inline int warp_in_block() { return from_lane<int>(threadIdx.x / kWarpSize, 0); }
inline Index warp_in_grid() { return Index(blockIdx.x) * (kThreads / kWarpSize) + warp_in_block(); }

}  // namespace accel
