// Between memory and a formula: how inputs are loaded, and how outputs are stored.
//
// The generated source describes a call by a struct of static members, here called `Formula`:
//
//   Inputs, Outputs                              tuples of the stored types
//   Op                                           the reducer, as ops/reducer.cuh describes
//   transform(arguments, inputs, position, present)   the item that `Op` takes
//   project(arguments, state, length)            the answers of `Op`
//   results(arguments, inputs, answers)          the outputs
//   kInputsOfResults                             a bit for each input that `results` uses
#pragma once

#include "common/geometry.cuh"
#include "common/numbers.cuh"

namespace accel {

// The first argument of every kernel: all that differs between two calls of one plan.
struct Arguments {
  void* scratch;
  void* zeroed;
  void* arrays[kInputs + kOutputs];
  u64 scalars[greater(ACCEL_SCALAR_WORDS, 1)];
  Geometry geometry;  // for the kernels of small arrays alone

  template <int K, class Stored>
  Stored* address(const Offsets& at) const {
    return static_cast<Stored*>(arrays[K]) + at[K];
  }

  // Each travels in the widest type of its kind.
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
};

// The inputs whose bit is in `Mask`; the others are zero.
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
  kGathered,   // in any way: an access for each element
  kUniform,    // not at all: one narrow access
  kInvariant,  // not even between packs: the thread loads it once, ahead of its loop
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

// `Count` packs of `Size` elements from each input, from input `K` on. They stay raw words until
// all loads have been issued.
template <class Inputs, class Accesses, int Size, int Count, int K = 0>
class Batch {
 public:
  // `locate(i, j)` gives the place of element j of pack i. If the kernel `MayGather`, then unless
  // `aligned` even the packed inputs are gathered.
  template <bool MayGather = false, class Locate>
  void load(const Arguments& arguments, const bool (&present)[Count], Locate locate,
            bool aligned = true) {
    const auto address = [&](int i, int j) { return arguments.address<K, Stored>(locate(i, j)); };
    if constexpr (kAccess == Access::kPacked && MayGather) {
      // NVRTC 12.9 and 13.0 can compute an address that both branches use in only one of them.
      const Stored* first[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) first[i] = computed_here(address(i, 0));
      const auto shared = [&](int i, int j) { return j == 0 ? first[i] : address(i, j); };
      if (aligned) {
        load_words(present, shared);
      } else {
        gather_into_words(present, shared);
      }
    } else if constexpr (kAccess != Access::kInvariant) {
      load_words(present, address);
    }
    rest_.template load<MayGather>(arguments, present, locate, aligned);
  }

  // Puts element j of pack i beside the invariant inputs.
  Inputs at(int i, int j, Inputs inputs) const {
    if constexpr (kAccess != Access::kInvariant) {
      set<K>(inputs, reinterpret<Unit>(words_[i][j % kWords]).at[j % kWidth]);
    }
    return rest_.at(i, j, inputs);
  }

 private:
  using Stored = TypeAt<K, Inputs>;
  static constexpr Access kAccess = Accesses::template of<K>();
  static constexpr int kWidth = kAccess == Access::kPacked ? Size : 1;
  static constexpr int kWords = kAccess == Access::kGathered ? Size : 1;
  using Unit = Pack<Stored, kWidth>;

  template <class Address>
  void load_words(const bool (&present)[Count], Address address) {
#pragma unroll
    for (int n = 0; n < Count * kWords; ++n) {
      const int i = n / kWords, j = n % kWords;
      if (present[i]) words_[i][j] = load_word<sizeof(Unit)>(address(i, j));
    }
  }

  template <class Address>
  void gather_into_words(const bool (&present)[Count], Address address) {
    Unit gathered[Count] = {};
#pragma unroll
    for (int n = 0; n < Count * Size; ++n) {
      const int i = n / Size, j = n % Size;
      if (present[i]) gathered[i].at[j] = accel::load<Stored>(address(i, j));
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) words_[i][0] = reinterpret<Word<sizeof(Unit)>>(gathered[i]);
  }

  Word<sizeof(Unit)> words_[Count][kWords] = {};
  Batch<Inputs, Accesses, Size, Count, K + 1> rest_;
};

template <class Inputs, class Accesses, int Size, int Count>
class Batch<Inputs, Accesses, Size, Count, kInputs> {
 public:
  template <bool MayGather = false, class Locate>
  void load(const Arguments&, const bool (&)[Count], Locate, bool = true) {}
  Inputs at(int, int, Inputs inputs) const { return inputs; }
};

template <class Formula>
using ItemOf = decltype(Formula::transform(Arguments{}, typename Formula::Inputs{}, 0, true));

}  // namespace accel
