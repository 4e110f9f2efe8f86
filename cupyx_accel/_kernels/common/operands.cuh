// Between memory and a formula: how inputs are loaded, and how outputs are stored.
//
// The generated source describes a call by a struct of static members, here called `Formula`:
//
//   Inputs, Outputs                              tuples of the stored types
//   Op                                           the reducer, as ops/reducer.cuh describes
//   kRepeats                                     whether an element stands for several equal ones
//   transform(arguments, inputs, position, present)   the item that `Op` takes
//   project(arguments, state, length)            the answers of `Op`
//   results(arguments, inputs, answers)          the outputs
//   kInputsOfResults                             a bit for each input that `results` uses
#pragma once

#include "common/layout.cuh"
#include "common/numbers.cuh"
#include "common/tuple.cuh"

namespace accel {

// The first argument of every kernel: all that differs between two calls of one plan.
struct Arguments {
  void* scratch;
  void* zeroed;
  void* arrays[kInputs + kOutputs];
  u64 scalars[greater(ACCEL_SCALAR_WORDS, 1)];

  template <int K, class Stored>
  Stored* address(const Offsets& at) const {
    return static_cast<Stored*>(arrays[K]) + at[K];
  }

  // Each scalar travels in the widest type of its kind.
  template <class T>
  T scalar(int word) const {
    if constexpr (kIsComplex<T>) {
      return {scalar<RealOf<T>>(word), scalar<RealOf<T>>(word + 1)};
    } else if constexpr (kIsFloat<Widened<T>>) {
      return convert<T>(reinterpret<double>(scalars[word]));
    } else {
      return convert<T>(scalars[word]);
    }
  }

  // For CuPy's loops, each scalar travels as it is: a conversion here would flush a subnormal.
  template <class T>
  T exact_scalar(int word) const {
    if constexpr (kIsComplex<T>) {
      return {exact_scalar<RealOf<T>>(word), exact_scalar<RealOf<T>>(word + 1)};
    } else {
      return reinterpret<T>(scalars[word]);
    }
  }
};

// Loads the inputs whose bit is in `Mask`; the others are zero.
template <class Inputs, u64 Mask = ~0ull>
Inputs load_inputs(const Arguments& arguments, const Offsets& at) {
  Inputs inputs{};
  for_each_index<0, kInputs>([&](auto index) {
    constexpr int k = decltype(index)::value;
    using Stored = TypeAt<k, Inputs>;
    if constexpr (Mask >> k & 1) set<k>(inputs, load<Stored>(arguments.address<k, Stored>(at)));
  });
  return inputs;
}

template <class Outputs>
void store_outputs(const Arguments& arguments, const Offsets& at, const Outputs& outputs) {
  for_each_index<0, kOutputs>([&](auto index) {
    constexpr int k = decltype(index)::value;
    store(arguments.address<kInputs + k, TypeAt<k, Outputs>>(at), get<k>(outputs));
  });
}

// How an array moves through a pack of neighbouring elements.
enum class Access {
  kPacked,     // by one element, from an aligned start: one wide access
  kAdjacent,   // by one element, from any start: an access for each, from one address
  kShifted,    // likewise, for narrow elements: the aligned words around them, shifted into place
  kGathered,   // in any way: an access for each element
  kUniform,    // not at all: one narrow access
  kInvariant,  // not even between packs: the thread loads it once, ahead of its loop
};

// These accesses load single elements, and so suit any arrays.
struct AllGathered {
  template <int>
  static constexpr Access of() {
    return Access::kGathered;
  }
};

template <Access... Each>
struct Accesses {
  template <int K>
  static constexpr Access of() {
    constexpr Access each[] = {Each...};
    return each[K];
  }

  template <int K = 0>
  static constexpr u64 invariants() {
    if constexpr (K == kInputs) {
      return 0;
    } else {
      return u64(of<K>() == Access::kInvariant) << K | invariants<K + 1>();
    }
  }
};

// A batch holds `Count` packs of `Size` elements from each input, from input `K` on. They stay raw
// words until all loads have been issued.
template <class Inputs, class Accesses, int Size, int Count, int K = 0>
class Batch {
 public:
  // `locate(i, j)` gives the place of element j of pack i.
  template <class Locate>
  void load(const Arguments& arguments, const bool (&present)[Count], Locate locate) {
    if constexpr (kAccess == Access::kShifted) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const auto* start = static_cast<const u8*>(
            static_cast<const void*>(arguments.address<K, Stored>(locate(i, 0))));
        // The steps between packs need not be whole words.
        skipped_[i] = reinterpret<u32>(start) % 4;
#pragma unroll
        for (int j = 0; j < kWords; ++j) {
          if (present[i]) words_[i][j] = load_word<4>(start - skipped_[i] + 4 * j);
        }
      }
    } else if constexpr (kAccess != Access::kInvariant) {
#pragma unroll
      for (int n = 0; n < Count * kWords; ++n) {
        const int i = n / kWords, j = n % kWords;
        const Stored* address = kAccess == Access::kAdjacent
                                    ? arguments.address<K, Stored>(locate(i, 0)) + j
                                    : arguments.address<K, Stored>(locate(i, j));
        if (present[i]) words_[i][j] = load_word<sizeof(Unit)>(address);
      }
    }
    rest_.load(arguments, present, locate);
  }

  // Puts element j of pack i beside the invariant inputs.
  Inputs at(int i, int j, Inputs inputs) const {
    if constexpr (kAccess == Access::kShifted) {
      const u32 low = reinterpret<u32>(words_[i][j / kWidth]);
      const u32 high = reinterpret<u32>(words_[i][j / kWidth + 1]);
      const u32 word = __funnelshift_r(low, high, 8 * skipped_[i]);
      set<K>(inputs, element_of(reinterpret<Unit>(word), j % kWidth));
    } else if constexpr (kAccess != Access::kInvariant) {
      set<K>(inputs, element_of(reinterpret<Unit>(words_[i][j % kWords]), j % kWidth));
    }
    return rest_.at(i, j, inputs);
  }

 private:
  using Stored = TypeAt<K, Inputs>;
  static constexpr Access kAccess = Accesses::template of<K>();
  static constexpr int kWidth = kAccess == Access::kPacked    ? Size
                                : kAccess == Access::kShifted ? 4 / sizeof(Stored)
                                                              : 1;
  static constexpr int kWords =
      kAccess == Access::kUniform ? 1 : Size / kWidth + (kAccess == Access::kShifted);
  using Unit = Pack<Stored, kWidth>;

  Word<sizeof(Unit)> words_[Count][kWords] = {};
  // These bytes of a shifted pack's first word come before it. If any member is left unset, NVRTC
  // splits the words into bytes, and spills them.
  u32 skipped_[Count] = {};
  Batch<Inputs, Accesses, Size, Count, K + 1> rest_;
};

template <class Inputs, class Accesses, int Size, int Count>
class Batch<Inputs, Accesses, Size, Count, kInputs> {
 public:
  template <class Locate>
  void load(const Arguments&, const bool (&)[Count], Locate) {}
  Inputs at(int, int, Inputs inputs) const { return inputs; }
};

// Writes the outputs of neighbouring places. With `Streams`, packs are the first to leave L2.
template <class Accesses, bool Streams, class Outputs, int Size, class Locate>
void store_pack(const Arguments& arguments, const Outputs (&results)[Size], Locate locate) {
  for_each_index<0, kOutputs>([&](auto index) {
    constexpr int k = decltype(index)::value;
    using Stored = TypeAt<k, Outputs>;
    const auto address = [&](int j) { return arguments.address<kInputs + k, Stored>(locate(j)); };
    Pack<Stored, Size> pack;
#pragma unroll
    for (int j = 0; j < Size; ++j) pack.at[j] = get<k>(results[j]);
    if constexpr (Accesses::template of<kInputs + k>() != Access::kPacked) {
#pragma unroll
      for (int j = 0; j < Size; ++j) store(address(j), pack.at[j]);
    } else if constexpr (Streams) {
      stream_word<sizeof(pack)>(address(0), reinterpret<Word<sizeof(pack)>>(pack));
    } else {
      store(address(0), pack);
    }
  });
}

template <class Formula>
using ItemOf = decltype(Formula::transform(Arguments{}, typename Formula::Inputs{}, 0, true));

}  // namespace accel
