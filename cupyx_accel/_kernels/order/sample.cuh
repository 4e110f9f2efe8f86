// Guesses from 64 elements where a slice's quantiles lie. A bad guess costs passes, never a result.
#pragma once

#include "order/binning.cuh"
#include "order/network.cuh"
#include "order/slices.cuh"
#include "order/teams.cuh"

namespace accel {

// The sample lies, sorted, in the registers of a team.
template <class Stored>
class Sample {
 public:
  template <class Slice>
  Sample(const Slice& slice, Index length) {
    Stored values[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i)
      values[i] = slice[element(i * kTeamLanes + team_lane(), length)];
    u32 counts = 0;  // a byte for each
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const Key key = keys_.items[i] = K::of(K::value(values[i]));
      if (K::kHasNan)
        counts += (key == K::least()) | (key >= K::greatest()) << 8 | (key == K::kLast) << 16;
    }
    if (K::kHasNan) counts = sum_across_lanes<kTeamLanes>(counts);
    first_finite_ = counts & 255;
    last_finite_ = kSize - 1 - (counts >> 8 & 255);
    numbers_ = kSize - (counts >> 16);
    keys_.sort(kTeamLanes);
  }

  // Returns bins that very likely separate the quantiles between these two fractions.
  Binning<Stored> binning(float low_fraction, float high_fraction, int count) const {
    const double middle = coordinate((low_fraction + high_fraction) / 2 * (numbers_ - 1));
    return Binning<Stored>::spanning({bound(low_fraction, -1), bound(high_fraction, 1), middle},
                                     count);
  }

 private:
  using K = Keys<Stored>;
  using Key = typename K::Key;

  static constexpr int kItems = 8, kSizeBits = 6, kSize = kItems * kTeamLanes;
  static constexpr float kDeviations = 3;

  // The sample takes one element from each 64th of the slice, at a hashed place, so that no period
  // in the data meets them all.
  static Index element(u32 stratum, Index length) {
    u32 hash = (stratum + 1) * 0x9e3779b1;
    hash = (hash ^ hash >> 15) * 0x85ebca6b;
    return __umul64hi((u64(stratum) << 32 | hash) << (32 - kSizeBits), length);
  }

  double coordinate(int rank) const {
    rank = greater(lesser(greater(rank, first_finite_), last_finite_), 0);
    const Key key = from_team_lane(pick<kItems>(keys_.items, rank), rank / kItems);
    return Binning<Stored>::coordinate(key);
  }

  // Returns the coordinate that lies `kDeviations` standard deviations of a rank to one `side` of
  // the fraction. Where the sample ends before that, the bound is extended by up to the distance
  // from the median.
  double bound(float fraction, int side) const {
    const float middle = (numbers_ - 1) / 2.f, rank = fraction * (numbers_ - 1);
    const float reach = kDeviations * sqrt(numbers_ * fraction * (1 - fraction)) + 1;
    const float beyond = greater(side * (rank - middle) + reach - middle, 0.f);
    const double found = coordinate(rint(rank + side * reach)), median = coordinate(middle);
    return found + (found - median) * lesser(beyond * quick_reciprocal(reach), 1.f);
  }

  Run<Key, kItems> keys_;
  int first_finite_, last_finite_, numbers_;
};

}  // namespace accel
