// Makes every result void if the walk found offsets that fall. Raising an error would make the host
// wait.

#include "groups/shares.cuh"

namespace accel {

// A void result is NaN, or where its type has none, that of an empty segment.
template <class Formula>
struct VoidAfterFall {
  struct Parameters {
    i64 count;    // of the results, which have no gaps
    i64 threads;  // in the grid
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    if (!*output<int, kHasFall>(arguments)) return;
    const auto answers = Formula::project(arguments, Formula::Op::identity(), 0);
    const auto empty = Formula::results(arguments, {}, answers);
#pragma unroll 1
    for (i64 at = blockIdx.x * kThreads + threadIdx.x; at < p.count; at += p.threads) {
      for_each_index<0, kResults>([&](auto index) {
        constexpr int k = decltype(index)::value;
        auto result = get<k>(empty);
        using Stored = decltype(result);
        if constexpr (kIsFloat<RealOf<Widened<Stored>>>) {
          result = convert<Stored>(not_a_number<Widened<Stored>>());
        }
        store(output<Stored, k>(arguments) + at, result);
      });
    }
  }
};

}  // namespace accel
