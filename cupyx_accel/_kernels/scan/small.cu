// A scan of a small array of any layout. Its grid is planned for all shapes of about its size.
//
// A block holds a tile of `width` scans, and each thread a run of one of them, in registers. Such
// loads coalesce poorly, which only a large array would notice.

#include "common/geometry.cuh"
#include "scan/levels.cuh"
#include "scan/look_back.cuh"
#include "scan/thread_scan.cuh"

namespace accel {

template <class Formula, bool Exclusive, int Run>
class ScanSmall {
 public:
  struct Parameters {
    i64 kept;  // a set of axes
    i64 scanned;
    i64 reverse;
    SmallDivisor width;  // of a tile
    SmallDivisor height;
    i64 radix_log2;  // of the tree of tiles, or 0 if there is one tile
    Geometry geometry;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    __shared__ State posted[kThreads];
    const Geometry& geometry = p.geometry;
    const int scans = geometry.count(p.kept), length = geometry.count(p.scanned);
    const int width = p.width.value, height = p.height.value, depth = height / Run;
    // Spare blocks take no ticket, so those with work are spread over the multiprocessors.
    const int tiles = p.height.divide(length - 1).whole + 1;
    const int strips = p.width.divide(scans - 1).whole + 1;
    if (int(blockIdx.x) >= tiles * strips) return;
    const u32 number = claim_tile(arguments.zeroed, p.radix_log2);
    const int strip = number / tiles, tile = number % tiles;
    const TilePlace place{strip, tile, tiles, int(p.radix_log2)};

    const auto [y, x] = p.width.divide(threadIdx.x);
    const int column = strip * width + x, begin = tile * height + y * Run;
    const int size = column < scans ? length - begin : 0;
    const Offsets start = geometry.template locate<Formula>(p.kept, lesser(column, scans - 1));
    Offsets places[Run];
    Inputs inputs[Run];
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      const int row = lesser(begin + i, length - 1);
      places[i] = start + locate(geometry, p, p.reverse ? length - 1 - row : row);
      inputs[i] = load_inputs<Inputs>(arguments, places[i]);
    }
    ItemOf<Formula> items[Run];
#pragma unroll
    for (int i = 0; i < Run; ++i) items[i] = Formula::transform(arguments, inputs[i], 0, i < size);
    const State total = Op::reduce(Op::identity(), items);

    const BlockScan<Op, false> block{posted, p.width, x, y, depth};
    block.post(total, y, depth - 1);
    Bounds<State> bounds = block.bounds_of_run(y);
    if (p.radix_log2) {
      const LookBack<Op, false> tree(arguments.zeroed, place, block);
      const State whole = block.read(depth - 1, y == 0 ? depth : 0);
      bounds = tree.exchange((tile + 1) * height < length, whole, 0, bounds, 0);
    }

    auto scan = walk_between<Formula, Exclusive>(bounds, total, true);
    typename Formula::Outputs results[Run];
#pragma unroll
    for (int i = 0; i < Run; ++i) results[i] = scan.step(arguments, inputs[i]);
    if constexpr (Op::kIsLevelled) {
      const Levels<Formula, false> levels(arguments, block, strips * (tiles - 1) * width);
      levels.publish(place, y == depth - 1, Op::combine(bounds.before, total), 0);
      // A run that ends early ends its scan, so its last result bounds nothing.
      const auto ceiling = levels.ceiling(place);
      const auto last = lesser<typename Op::Term>(levels.level_of(results[Run - 1]), ceiling);
      const auto within_tile = levels.floor_within_tile(last, y, depth - 1, y);
      const auto floor = greater(within_tile, levels.floor_of_tile(place, 0));
#pragma unroll
      for (int i = 0; i < Run; ++i) {
        if (levels.level_of(results[i]) > ceiling) results[i] = levels.outputs_at(ceiling);
        if (levels.level_of(results[i]) < floor) results[i] = levels.outputs_at(floor);
      }
    }
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      if (i < size) store_outputs(arguments, places[i], results[i]);
    }
  }

 private:
  using Op = typename Formula::Op;
  using State = typename Op::State;
  using Inputs = typename Formula::Inputs;

  // A scan over all axes gives a flat result.
  static Offsets locate(const Geometry& geometry, const Parameters& p, int row) {
    Offsets at = geometry.template locate<Formula>(p.scanned, row);
#pragma unroll
    for (int k = kInputs; k < kPosition; ++k) at.of[k] = p.kept ? at.of[k] : row;
    return at;
  }
};

}  // namespace accel
