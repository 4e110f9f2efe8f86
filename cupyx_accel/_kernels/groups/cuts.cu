// Finds the cuts between the shares of segments.cuh, with a thread for each.

#include "groups/segments.cuh"

namespace accel {

template <class Formula, class Offset>
struct FindCuts {
  struct Parameters {
    Segments<Offset> segments;
    i64 max_uncut;  // a segment up to this length goes whole to the later share, and needs no join
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const auto& segments = p.segments;
    const Index cut = Index(blockIdx.x) * kThreads + threadIdx.x, count = segments.count;
    if (cut > Index(segments.shares)) return;
    if (cut == 0) *output<int, 1>(arguments) = false;  // the walk has yet to find a fall

    const i64 steps = cut * segments.steps;
    const Index segment = first_that<Index>(
        0, count, [&](Index i) { return segments.steps_before(arguments, i + 1) > steps; });
    const Index begin = segments.offset(arguments, segment);
    const Index end = segments.offset(arguments, lesser(segment + 1, count));
    const Index position = clamped<i64>(steps - segments.weight * segment, begin, end);
    store(output<Cut>(arguments) + cut,
          Cut{segment, end - begin <= Index(p.max_uncut) ? begin : position});
  }
};

}  // namespace accel
