// Quantiles by radix selection in registers, one bit at a time.
//
// A thread transposes each 32 words of its slice into bit planes, so that one word holds the same
// bit of 32 elements. One instruction then counts, or rules out, all 32. The work for each byte is
// therefore the same for every dtype and for any data, and narrow types gain most.

#include "order/keys.cuh"
#include "order/platform.cuh"
#include "order/quantiles.cuh"

namespace accel {

// Each of `Lanes` threads holds `Groups` times 32 elements of as many slices as share a word. If
// `IsPacked`, those slices are neighbours in an aligned word of memory too.
template <class Formula, int KeptRank, int Lanes, int Groups, bool IsPacked>
class SelectInPlanes {
 public:
  struct Parameters {
    Slices<KeptRank, 1> slices;
    Quantiles<Formula> quantiles;
  };

  static void run(const Arguments& arguments, const Parameters& p) {
    const Index team = Index(blockIdx.x) * (kThreads / Lanes) + threadIdx.x / Lanes;
    // Teams beyond the last repeat it, so that they can take part in shuffles.
    const Index first_slice = lesser(team, (Index(p.slices.count) - 1) / kSlices) * kSlices;
    const int lane = threadIdx.x % Lanes, length = p.slices.length;
    const int count = u32(length - lane + Lanes - 1) / Lanes;

    Planes planes;
    load_words(arguments, p, first_slice, lane, count, planes);
#pragma unroll
    for (int g = 0; g < Groups; ++g) {
#pragma unroll
      for (int half = 0; half < kWords; ++half) transpose(planes[g] + half * kGroup);
    }

    Set numbers[kSlices];
    int counts[kSlices];
#pragma unroll
    for (int x = 0; x < kSlices; ++x) {
      numbers[x] = numbers_of(planes, x, count);
      make_keys(planes, x);
      counts[x] = K::kHasNan ? sum_across_lanes<Lanes>(size_of(numbers[x])) : length;
    }

#pragma unroll 1
    for (int j = 0; j < p.quantiles.count; ++j) {
      Place place;
#pragma unroll
      for (int x = 0; x < kSlices; ++x) {
        if (x == 0 || K::kHasNan) place = p.quantiles.place(arguments, j, greater(counts[x], 1));
        const auto [low, high] = select(planes, x, numbers[x], place);
        if (lane > 0 || team * kSlices + x >= p.slices.count) continue;
        const bool is_defined = !K::kHasNan || p.quantiles.is_defined(counts[x], length);
        p.quantiles.write(arguments, p.slices.start(first_slice + x), j,
                          is_defined ? low : K::value_of(K::kLast), high,
                          is_defined ? place.weight : 0);
      }
    }
  }

 private:
  using Stored = typename Quantiles<Formula>::Stored;
  using K = Keys<Stored>;
  using Key = typename K::Key;
  using Value = typename K::Value;

  static constexpr int kGroup = 32, kBits = 8 * sizeof(Stored);
  static constexpr int kSlices = greater(32 / kBits, 1), kWords = kWordsIn<Stored>;
  static constexpr bool kIsSigned = Value(-1) < Value(0);
  static constexpr int kMantissaBits = kBits == 64             ? 52
                                       : kBits == 32           ? 23
                                       : kIsSame<Stored, Half> ? 10
                                                               : 7;

  // After the transposition, bit b of slice x is at `[group][x * kBits + b]`.
  using Planes = u32[Groups][kWords * kGroup];
  // A bit for each element that the thread holds of one slice.
  using Set = Pack<u32, Groups>;

  // The last element stands in for those beyond it.
  static void load_words(const Arguments& arguments, const Parameters& p, Index first_slice,
                         int lane, int count, Planes& words) {
    constexpr int kLoads = IsPacked ? 1 : kSlices;
    using Unit = typename Choose<IsPacked, u32, Word<sizeof(Stored)>>::Type;
    const Stored* firsts[kLoads];
#pragma unroll
    for (int x = 0; x < kLoads; ++x) {
      const Offsets start = p.slices.start(first_slice + x) + p.slices.along.locate(lane);
      firsts[x] = computed_here(arguments.address<0, Stored>(start));
    }
    const Index step = p.slices.along.locate(Lanes)[0];
#pragma unroll
    for (int g = 0; g < Groups; ++g) {
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        const int element = g + 1 < Groups ? g * kGroup + i : lesser(g * kGroup + i, count - 1);
        Key bits = 0;
#pragma unroll
        for (int x = 0; x < kLoads; ++x) {
          bits += reinterpret<Key>(load<Unit>(firsts[x] + i64(step) * element)) << x * kBits;
        }
        words[g][i] = bits;
        if constexpr (kWords == 2) words[g][kGroup + i] = bits >> 32;
      }
    }
  }

  // Afterwards, bit i of word b is what bit b of word i was.
  static void transpose(u32* words) {
#pragma unroll
    for (int apart = kGroup / 2; apart > 0; apart /= 2) {
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        if (!(i & apart)) exchange_fields(words[i], words[i + apart], apart);
      }
    }
  }

  // Exchanges the odd fields of `a` with the even fields of `b`. A field has `width` bits.
  static void exchange_fields(u32& a, u32& b, int width) {
    const u32 old_a = a, old_b = b, even = ~0u / ((1u << width) + 1);
    if (width >= 8) {
      a = __byte_perm(old_a, old_b, width == 16 ? 0x5410 : 0x6240);
      b = __byte_perm(old_a, old_b, width == 16 ? 0x7632 : 0x7351);
    } else {
      a = choose_bits(even, old_a, old_b << width);
      b = choose_bits(even, old_a >> width, old_b);
    }
  }

  static int size_of(const Set& set) {
    int size = 0;
#pragma unroll
    for (int g = 0; g < Groups; ++g) size += __popc(set.at[g]);
    return size;
  }

  // Returns the elements of slice x that are neither padding nor NaN.
  static Set numbers_of(const Planes& planes, int x, int count) {
    Set numbers;
#pragma unroll
    for (int g = 0; g < Groups; ++g) {
      const u32* bits = planes[g] + x * kBits;
      u32 has_mantissa = 0, has_top_exponent = K::kHasNan ? ~0u : 0;
#pragma unroll
      for (int b = 0; b + 1 < kBits; ++b) {
        b < kMantissaBits ? has_mantissa |= bits[b] : has_top_exponent &= bits[b];
      }
      numbers.at[g] = ~(has_mantissa & has_top_exponent);
    }
    numbers.at[Groups - 1] &= u32((1ull << (count - (Groups - 1) * kGroup)) - 1);
    return numbers;
  }

  // Turns slice x into keys as `Keys` does, but of the stored width.
  static void make_keys(Planes& planes, int x) {
#pragma unroll
    for (int g = 0; g < Groups; ++g) {
      u32 *bits = planes[g] + x * kBits, &sign = bits[kBits - 1];
#pragma unroll
      for (int b = 0; b + 1 < kBits; ++b) bits[b] ^= K::kHasNan ? sign : 0;
      if (kIsSigned) sign = ~sign;
    }
  }

  // The search for the key of one rank, from its highest bit down.
  struct Search {
    Set left;  // the elements that have the bits found so far
    u32 rank;  // among those
    Key inverse = 0;

    int count_zeros(const Planes& planes, int plane) const {
      Set zeros;
#pragma unroll
      for (int g = 0; g < Groups; ++g) zeros.at[g] = left.at[g] & ~planes[g][plane];
      return size_of(zeros);
    }

    void advance(const Planes& planes, int plane, u32 zeros) {
      // The difference wraps if the bit is 0, which gives a mask with no comparison.
      const u32 beyond = rank - zeros, is_zero = pinned(u32(i32(beyond) >> 31));
      rank = lesser(rank, beyond);
      inverse = 2 * inverse - i32(is_zero);
#pragma unroll
      for (int g = 0; g < Groups; ++g) left.at[g] &= planes[g][plane] ^ is_zero;
    }
  };

  // Returns the values of the place's two neighbours. Their searches share each sum across the
  // team.
  static Range<Value> select(const Planes& planes, int x, const Set& numbers, const Place& place) {
    Search low{numbers, u32(place.rank)}, high{numbers, u32(place.rank + place.needs_next())};
#pragma unroll
    for (int b = kBits - 1; b >= 0; --b) {
      const int plane = x * kBits + b;
      u32 of_low = low.count_zeros(planes, plane), of_high = high.count_zeros(planes, plane);
      if constexpr (Lanes > 1) {
        const u32 both = sum_across_lanes<Lanes>(of_low + (of_high << 16));
        of_low = both & 0xffff, of_high = both >> 16;
      }
      low.advance(planes, plane, of_low), high.advance(planes, plane, of_high);
    }
    return {value_of(~low.inverse), value_of(~high.inverse)};
  }

  static Value value_of(Key key) {
    constexpr Key sign = Key(1) << (kBits - 1);
    const Key bits = K::kHasNan && !(key & sign) ? ~key : key ^ (kIsSigned ? sign : 0);
    return K::value(reinterpret<Stored>(bits));
  }
};

}  // namespace accel
