// The quantiles that a launch is asked for, and where they go.
#pragma once

#include "ops/quantiles.cuh"
#include "order/keys.cuh"
#include "order/slices.cuh"

namespace accel {

// These operands follow the array. If the scalars can hold the fractions, those are not in memory.
constexpr int kFractions = 1, kResult = 2;

template <class Formula>
struct Quantiles {
  using Stored = TypeAt<0, typename Formula::Inputs>;
  using Result = TypeAt<0, typename Formula::Outputs>;
  using Key = typename Keys<Stored>::Key;
  using Value = typename Keys<Stored>::Value;

  QuantileMethod method;
  i64 skips_nan;
  i64 first, count, total;  // this launch's fractions, among the call's
  i64 result_stride;

  bool is_defined(Index numbers, Index length) const {
    return numbers > 0 && (skips_nan || numbers == length);
  }

  Place place(const Arguments& arguments, int j, Index numbers) const {
    const auto* fractions = static_cast<const double*>(arguments.arrays[kFractions]);
    const double fraction =
        total > ACCEL_SCALAR_WORDS
            ? load<double>(fractions + first + j)
            : reinterpret<double>(pick<ACCEL_SCALAR_WORDS>(arguments.scalars, int(first) + j));
    return method.place(fraction, numbers);
  }

  // `low` is the value of the place's rank, and `high` that of the next.
  void write(const Arguments& arguments, const Offsets& start, int j, Value low, Value high,
             double weight) const {
    Result result = convert<Result>(low);
    if constexpr (kIsFloat<Widened<Result>>) {
      if (weight > 0) result = convert<Result>(interpolate(low, high, weight));
    }
    store(arguments.address<kResult, Result>(start) + (first + j) * result_stride, result);
  }

  void write(const Arguments& arguments, const Offsets& start, int j, Range<Key> keys,
             double weight) const {
    write(arguments, start, j, Keys<Stored>::value_of(keys.low), Keys<Stored>::value_of(keys.high),
          weight);
  }
};

}  // namespace accel
