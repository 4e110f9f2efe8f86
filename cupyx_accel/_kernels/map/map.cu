// A formula with no reduction: each place of the outputs comes from that place of the inputs. It
// may work in place.
//
// A thread divides only once, to find its first pack. Its other packs follow at a fixed step along
// one axis, so each costs one addition for each array, however the arrays lie. Packs are aligned in
// the first output. The elements that they leave at the ends of a row form the fringe, of which
// each block takes a share, one element for each thread.

#include "map/packs.cuh"

namespace accel {

// An input that is rolled along an axis.
template <int Input, int Axis>
struct Roll {
  static constexpr int kInput = Input, kAxis = Axis;
};

// `First` names, for each array, the first that has the same strides. Their offsets are then worked
// out only once.
template <int... First>
struct Likes {
  static Offsets times(const Strides& strides, Index n) {
    return {{Index(strides.of[First]) * n...}};
  }
};

// A thread takes `Steps` packs along the axis `Stepped`. Rows that are too short for a fringe have
// packs that `Straddle` them, and the fringe is then at the end of the stepped axis.
template <class Formula, class Accesses, class Likes, int Rank, int Stepped, int Steps,
          int PackSize, bool Straddle, class... Rolls>
class Map {
 public:
  struct Parameters {
    Strides origin;
    Axes<Rank> axes;
    Divisor row;      // The elements of the fastest axis that packs cover.
    Divisor starts;   // The indices along the stepped axis at which threads start.
    Divisor step;     // The distance between a thread's packs along that axis.
    i64 end;          // The index along that axis at which packs end.
    i64 threads;      // The threads that take packs.
    i64 margin;       // The least fringe at each end of a row.
    i64 phase;        // The elements from the start of a pack to the first output's address.
    Divisor fringe;   // The extent of the fringe along its axis.
    i64 fringe_size;  // The elements of the whole fringe.
    i64 fringe_in_block;
    // An input that is rolled lies further on by `jump` at the indices below `border`.
    struct {
      i64 border, jump;
    } rolls[greater<int>(sizeof...(Rolls), 1)];
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index single = blockIdx.x * Index(p.fringe_in_block) + threadIdx.x;
    const bool has_single =
        PackSize > 1 && threadIdx.x < u32(p.fringe_in_block) && single < Index(p.fringe_size);
    // The load of a fringe element is in flight together with those of the packs.
    Offsets at{};
    Batch<Inputs, AllGathered, 1, 1> loaded;
    if (has_single) {
      at = locate(p, place_in_fringe(p, single), 0);
      loaded.load(arguments, {true}, [&](int, int) { return at; });
    }
    map_own_packs(arguments, p);
    if (has_single) {
      store_outputs(arguments, at, Formula::results(arguments, loaded.at(0, 0, Inputs{}), 0));
    }
  }

 private:
  using Inputs = typename Formula::Inputs;
  static constexpr int kFastest = Rank - 1;
  static constexpr int kFringed = Straddle ? Stepped : kFastest;

  // An index for each axis.
  struct Place {
    Index along[Rank];
  };

  static void map_own_packs(const Arguments& arguments, const Parameters& p) {
    const Index thread = Index(blockIdx.x) * kThreads + threadIdx.x;
    Place places[PackSize];
    Place& first = places[0] = unravel(thread * PackSize, [&](int axis) {
      return axis == Stepped ? p.starts : axis == kFastest ? p.row : p.axes.axis[axis].extent;
    });
    const Index step = p.step.value;
    first.along[Stepped] += p.step.divide(first.along[Stepped]).whole * step * (Steps - 1);
    bool present[Steps];
#pragma unroll
    for (int i = 0; i < Steps; ++i) {
      present[i] = thread < Index(p.threads) && first.along[Stepped] + i * step < Index(p.end);
    }
    first.along[kFastest] += head(p, first);
#pragma unroll
    for (int j = 1; j < PackSize; ++j) places[j] = next(p, places[j - 1]);

    map_packs<Formula, Accesses, PackSize, false>(
        arguments, present, [&](int i, int j) { return locate(p, places[j], i); },
        [](int, int) { return Inputs{}; });
  }

  static Place place_in_fringe(const Parameters& p, Index single) {
    Place place = unravel(
        single, [&](int axis) { return axis == kFringed ? p.fringe : p.axes.axis[axis].extent; });
    if (place.along[kFringed] >= head(p, place)) {
      place.along[kFringed] += Index(kFringed == Stepped ? p.end : p.row.value);
    }
    return place;
  }

  template <class ExtentOf>
  static Place unravel(Index flat, ExtentOf extent_of) {
    Place place;
#pragma unroll
    for (int axis = kFastest; axis > 0; --axis) {
      const auto [slower, index] = extent_of(axis).divide(flat);
      place.along[axis] = index;
      flat = slower;
    }
    place.along[0] = flat;
    return place;
  }

  // Returns how many elements come before the first pack, in the row of this place.
  static Index head(const Parameters& p, Place place) {
    if constexpr (PackSize == 1 || Straddle) return 0;
    place.along[kFastest] = p.margin;
    return Index(p.margin) + (-(Index(p.phase) + locate(p, place, 0)[kInputs]) & (PackSize - 1));
  }

  static Place next(const Parameters& p, Place place) {
    bool carries = true;
#pragma unroll
    for (int axis = kFastest; axis > kFringed; --axis) {
      place.along[axis] += carries;
      carries = place.along[axis] == Index(p.axes.axis[axis].extent.value);
      if (carries) place.along[axis] = 0;
    }
    place.along[kFringed] += carries;
    return place;
  }

  // Returns the offset in every array, `steps` steps after a place.
  static Offsets locate(const Parameters& p, Place place, int steps) {
    const Index distance = steps * Index(p.step.value);
    Offsets at{};
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      at = at + Likes::times(p.axes.axis[axis].strides, place.along[axis]);
    }
    at = at + Likes::times(p.axes.axis[Stepped].strides, distance) + p.origin.times(1);
    place.along[Stepped] += distance;
    [[maybe_unused]] const auto* roll = p.rolls;
    ((at.of[Rolls::kInput] +=
      place.along[Rolls::kAxis] < Index(roll->border) ? Index(roll->jump) : 0,
      ++roll),
     ...);
    return at;
  }
};

}  // namespace accel
