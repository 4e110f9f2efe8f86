// The slices of an array, as the source of a `Selection`, in tiles of neighbours.
#pragma once

#include "order/quantiles.cuh"
#include "order/selection.cuh"

namespace accel {

template <class Formula, int KeptRank, int Rank>
struct TiledSlices {
  using Stored = typename Quantiles<Formula>::Stored;
  using Key = typename Keys<Stored>::Key;

  const Arguments& arguments;
  const Slices<KeptRank, Rank>& slices;
  const Quantiles<Formula>& quantiles;
  Index first_slice;
  Index length = slices.length;

  auto open(int x) const {
    return slices.template open<Stored>(arguments, slices.start(first_slice + x));
  }
  bool is_defined(Index numbers) const { return quantiles.is_defined(numbers, length); }
  Place place(int j, Index numbers) const { return quantiles.place(arguments, j, numbers); }

  void write_found(const Tile<Stored>& tile, const Tiling& tiling) const {
    for (int task = threadIdx.x; task < tile.target_count; task += kThreads) {
      const auto [j, x] = tiling.width.divide(task);
      const Target<Key> target = tile.targets[x * tile.targets_each + j];
      if (target.stage == Stage::kFound && first_slice + x < slices.count) {
        quantiles.write(arguments, slices.start(first_slice + x), j, target.range,
                        target.place.weight);
      }
    }
  }
};

}  // namespace accel
