// One pass after a matrix product, for what the library did not fuse:
// activation(alpha * product + beta * addend). It may work in place.

#include "operands.cuh"

namespace accel {

struct NoActivation {
  template <class Number>
  static Number apply(Number x) {
    return x;
  }
};

// Not max(x, 0), which would turn NaN into 0.
struct Relu {
  template <class Number>
  static Number apply(Number x) {
    return x < Number(0) ? Number(0) : x;
  }
};

// Through erfc, since 1 + erf cancels for negative x.
struct Gelu {
  template <class Real>
  static Real apply(Real x) {
    return x / 2 * erfc(x * Real(-0.70710678118654752440));
  }
};

// (1 + tanh(u)) / 2 is the logistic function of 2u, which does not cancel either.
struct GeluTanh {
  template <class Real>
  static Real apply(Real x) {
    return x / (1 + exp(Real(-1.5957691216057307118) * x * (1 + Real(0.044715) * x * x)));
  }
};

struct Silu {
  template <class Real>
  static Real apply(Real x) {
    return x / (1 + exp(-x));
  }
};

// `Addend` is void if there is none. The product and the output move in packs of `PackSize`.
template <class Product, class Addend, class Result, class Output, class Activation, bool Scales,
          int Rank, int PackSize, int Loads>
struct Epilogue {
  using Number = Widened<Result>;

  struct Parameters {
    Axes<Rank> axes;  // of packs
    i64 packs;
    i64 addend_step;  // within a pack
    Pack<u64, 2> alpha, beta;
  };

  static void run(const Memory& memory, const Parameters& p) {
    using Loaded = Pack<Product, PackSize>;
    const Index first = Index(blockIdx.x) * Loads * kThreads + threadIdx.x;
    Word<sizeof(Loaded)> loaded[Loads] = {};
    Offsets at[Loads] = {};
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      if (first + i * kThreads >= Index(p.packs)) continue;
      at[i] = p.axes.locate(first + i * kThreads);
      loaded[i] =
          load_word<sizeof(Loaded)>(static_cast<const Product*>(memory.input) + at[i].input);
    }
#pragma unroll
    for (int i = 0; i < Loads; ++i) {
      if (first + i * kThreads >= Index(p.packs)) continue;
      Pack<Output, PackSize> results;
#pragma unroll
      for (int j = 0; j < PackSize; ++j) {
        const Index addend_at = at[i].companion + j * Index(p.addend_step);
        results.at[j] = finish(memory, p, reinterpret<Loaded>(loaded[i]).at[j], addend_at);
      }
      store(static_cast<Output*>(memory.output) + at[i].output, results);
    }
  }

  static Output finish(const Memory& memory, const Parameters& p, Product product,
                       Index addend_at) {
    Number value = scaled(p.alpha, product);
    if constexpr (!kIsSame<Addend, void>) {
      const Addend addend = load<Addend>(static_cast<const Addend*>(memory.companion) + addend_at);
      value = Number(value + scaled(p.beta, addend));
    }
    return Writer<Result, Output>::cast(Activation::apply(value));
  }

  template <class Stored>
  static Number scaled(Pack<u64, 2> factor, Stored stored) {
    const Number value = convert<Number>(stored);
    return Scales ? Number(reinterpret<Number>(factor) * value) : value;
  }
};

}  // namespace accel
