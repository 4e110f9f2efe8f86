// The end of a split selection: a block selects again from the candidates of one target.

#include "order/selection.cuh"
#include "order/workspace.cuh"

namespace accel {

template <class Formula, int KeptRank, int Rank>
class SelectInCandidates {
  using Stored = typename Quantiles<Formula>::Stored;

 public:
  struct Parameters {
    Slices<KeptRank, Rank> slices;
    Quantiles<Formula> quantiles;
    Workspace<Stored> workspace;
    Tiling tiling;   // of one slice with one target
    Axes<1> packed;  // the candidates' own axis
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto [slice, j] = p.workspace.tiling.targets.divide(blockIdx.x);
    const auto [tile, x] = p.workspace.tiling.width.divide(slice);
    const Tile<Stored> state = p.workspace.state(arguments, tile);
    const auto target = state.targets[x * state.targets_each + j];
    if (target.stage != Stage::kCollected) return;

    const Stored* first =
        p.workspace.candidates(arguments, tile, x * state.targets_each + target.owner);
    const Candidates source{{first, p.packed}, target.count, target.place};
    Selection<Stored, Candidates> selection(source, p.tiling);
    selection.select();
    if (threadIdx.x > 0) return;
    const auto neighbours = selection.tile.targets->range;
    p.quantiles.write(arguments, p.slices.start(slice), j, neighbours, target.place.weight);
  }

 private:
  struct Candidates {
    Slice<Stored, 1> slice;
    Index length;
    Place wanted;

    Slice<Stored, 1> open(int) const { return slice; }
    bool is_defined(Index) const { return true; }
    Place place(int, Index) const { return wanted; }
  };
};

}  // namespace accel
