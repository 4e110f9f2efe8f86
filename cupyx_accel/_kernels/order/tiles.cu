// Quantiles of many slices of middling length. A block makes every pass over its own tile.

#include "order/tiles.cuh"

namespace accel {

template <class Formula, int KeptRank, int Rank>
struct SelectInTiles {
  struct Parameters {
    Slices<KeptRank, Rank> slices;
    Quantiles<Formula> quantiles;
    Tiling tiling;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    using Source = TiledSlices<Formula, KeptRank, Rank>;
    const Source source{arguments, p.slices, p.quantiles, Index(blockIdx.x * p.tiling.width.value)};
    Selection<typename Source::Stored, Source> selection(source, p.tiling);
    selection.select();
    source.write_found(selection.tile, p.tiling);
  }
};

}  // namespace accel
