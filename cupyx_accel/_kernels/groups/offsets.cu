// Finds where each bucket begins among sorted labels, with a thread for each.

#include "groups/segments.cuh"

namespace accel {

template <class Formula>
struct FindOffsets {
  struct Parameters {
    i64 length;
    i64 buckets;
    i64 shift;     // from a label to its bucket
    i64 greatest;  // the last bucket that the sort tells apart; it holds labels of no group
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index bucket = Index(blockIdx.x) * kThreads + threadIdx.x;
    if (bucket > Index(p.buckets)) return;
    const Index offset = first_that<Index>(0, p.length, [&](Index i) {
      return lesser<i64>(load_element<Index, 0>(arguments, i) >> int(p.shift), p.greatest) >=
             bucket;
    });
    store(output<Index>(arguments) + bucket, offset);
  }
};

}  // namespace accel
