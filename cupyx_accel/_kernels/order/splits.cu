// One pass of a selection from a few long slices, whose tiles are split over blocks. The last block
// to arrive draws the conclusions. The planner launches it as often as the worst data could need,
// and a tile that is finished costs nothing more.

#include "common/arrival.cuh"
#include "order/tiles.cuh"
#include "order/workspace.cuh"

namespace accel {

template <class Formula, int KeptRank, int Rank>
class SelectInSplits {
  using Source = TiledSlices<Formula, KeptRank, Rank>;
  using Stored = typename Source::Stored;
  using Key = typename Source::Key;

 public:
  struct Parameters {
    Slices<KeptRank, Rank> slices;
    Quantiles<Formula> quantiles;
    Workspace<Stored> workspace;
    SmallDivisor tiles;
    i64 splits;
    i64 is_first_pass;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Quotient<int> block = p.tiles.divide(blockIdx.x);
    const int tile = block.remainder;
    Progress* progress = p.workspace.progress(arguments, tile);
    if (progress->is_finished) return;

    const Tiling& tiling = p.workspace.tiling;
    const Source source{arguments, p.slices, p.quantiles, Index(tile * tiling.width.value)};
    Selection<Stored, Source> selection(source, tiling, block.whole, p.splits);
    const Tile<Stored>&own = selection.tile, whole = p.workspace.state(arguments, tile);

    if (p.is_first_pass) {
      selection.count_first();
      add_bins(whole.bins, own.bins, own.width * own.pitch, threadIdx.x, kThreads);
    } else {
      copy(own.targets, whole.targets, whole.lists);
      const auto candidates = [&](int index) {
        return p.workspace.candidates(arguments, tile, index);
      };
      selection.refine([&](int index, Key key) {
        store(candidates(index) + atomicAdd(&whole.tallies[index].collected, 1u), stored(key));
      });
      add_gathered(whole, own, tiling, candidates);
    }
    if (!arrives_last(&progress->arrivals, p.splits)) return;

    copy(own.bins, whole.bins, whole.targets);
    clear(whole.bins, whole.targets);
    __syncthreads();
    const bool is_pending = p.is_first_pass ? selection.aim() : selection.advance();
    copy(whole.targets, own.targets, own.lists);
    if (is_pending) return;
    if (threadIdx.x == 0) progress->is_finished = true;
    source.write_found(own, tiling);
  }

 private:
  using Count = typename Choose<sizeof(Index) == 8, u64, u32>::Type;

  static Stored stored(Key key) { return convert<Stored>(Keys<Stored>::value_of(key)); }

  // Copies between shared and global memory. The reads are volatile, since L1 may be stale.
  static void copy(void* to, const void* begin, const void* end) {
    const auto* from = static_cast<const volatile u64*>(begin);
    for_each_word(begin, end, [=](int i) { static_cast<u64*>(to)[i] = from[i]; });
  }

  static void add_bins(Index* whole, const Index* own, int count, int first, int step) {
    for (int bin = first; bin < count; bin += step) {
      if (own[bin]) atomicAdd(reinterpret_cast<Count*>(whole + bin), Count(own[bin]));
    }
  }

  template <class Candidates>
  static void add_gathered(const Tile<Stored>& whole, const Tile<Stored>& own, const Tiling& tiling,
                           Candidates candidates) {
    for_each_in_teams(own.target_count, [&](int index, bool is_own) {
      const auto [x, j] = tiling.targets.divide(index);
      const Tally<Key> tally = is_own ? own.tallies[index] : Tally<Key>{};
      const u32 count = lesser(tally.collected, own.room_for_keys());
      u32 first = 0;
      if (team_lane() == 0) {
        Tally<Key>& total = whole.tallies[index];
        if (count) first = atomicAdd(&total.collected, count);
        if (tally.farthest) atomicMax(&total.farthest, tally.farthest);
        if (tally.inverse_nearest) atomicMax(&total.inverse_nearest, tally.inverse_nearest);
      }
      first = from_team_lane(first, 0);
      for (u32 i = team_lane(); i < count; i += kTeamLanes) {
        store(candidates(index) + first + i, stored(own.keys(x, j)[i]));
      }
      if (is_own && own.targets[index].stage == Stage::kCounting) {
        add_bins(whole.quota(x, j), own.quota(x, j), 1 << own.quota_bits, team_lane(), kTeamLanes);
      }
    });
  }
};

}  // namespace accel
