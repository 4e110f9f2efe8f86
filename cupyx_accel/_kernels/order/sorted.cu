// Quantiles of short slices, each of which `lanes` threads sort in their registers.

#include "order/network.cuh"
#include "order/quantiles.cuh"

namespace accel {

template <class Formula, int KeptRank, int Rank, int Items>
class SortedQuantiles {
 public:
  struct Parameters {
    Slices<KeptRank, Rank> slices;
    Quantiles<Formula> quantiles;
    i64 lane_bits;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const int lane_bits = p.lane_bits, lanes = 1 << lane_bits, width = kThreads >> lane_bits;
    const int thread = threadIdx.x, length = p.slices.length;
    const Index first_slice = Index(blockIdx.x) * width;

    const Offsets start = p.slices.start(first_slice + (thread >> lane_bits));
    const int lane = thread & (lanes - 1), count = (length - lane + lanes - 1) >> lane_bits;
    Stored values[Items] = {};
    p.slices.template open<Stored>(arguments, start).load_every(lanes, lane, count, values);
    // NaN sorts as infinity, so that floats take their own comparisons, and is counted apart.
    __shared__ u8 nans[kThreads];
    Sorted sorted;
    int own_nans = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const Value value = K::value(values[i]);
      own_nans += is_nan(value);
      sorted.items[i] = i < count && !is_nan(value) ? value : highest<Value>();
    }
    if (K::kHasNan) nans[thread] = own_nans;
    sorted.sort(lanes);
    sorted.share();

    // Now neighbouring threads take neighbouring slices, so that their writes coalesce.
    const int x = thread & (width - 1), first = (thread << lane_bits) / kThreads;
    if (first >= p.quantiles.count || first_slice + x >= p.slices.count) return;
    const auto value = [&](int rank) { return Value(Sorted::shared_item(x << lane_bits, rank)); };
    int numbers = length;
    if (K::kHasNan && value(length - 1) == highest<Value>()) {
      for (int i = 0; i < lanes; ++i) numbers -= nans[(x << lane_bits) + i];
    }
    const bool is_defined = p.quantiles.is_defined(numbers, length);
    const Offsets own = p.slices.start(first_slice + x);
    for (int j = first; j < p.quantiles.count; j += lanes) {
      const Place place = is_defined ? p.quantiles.place(arguments, j, numbers) : Place{};
      const Value low = is_defined ? value(place.rank) : K::value_of(K::kLast);
      p.quantiles.write(arguments, own, j, low, value(place.rank + place.needs_next()),
                        place.weight);
    }
  }

 private:
  using Stored = typename Quantiles<Formula>::Stored;
  using K = Keys<Stored>;
  using Value = typename K::Value;
  using Sorted = Run<decltype(+Value{}), Items>;  // narrow integers fill a register
};

}  // namespace accel
