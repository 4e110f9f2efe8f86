// Moving values of any type as raw words: to and from memory, and between lanes.
#pragma once

#include "common/platform.cuh"

namespace accel {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

constexpr int kThreads = ACCEL_THREADS;  // in a block
constexpr int kWarpSize = 32;
constexpr u32 kWholeWarp = 0xffffffff;

template <class A, class B>
constexpr bool kIsSame = false;
template <class A>
constexpr bool kIsSame<A, A> = true;

template <bool Condition, class IfTrue, class IfFalse>
struct Choose {
  using Type = IfTrue;
};
template <class IfTrue, class IfFalse>
struct Choose<false, IfTrue, IfFalse> {
  using Type = IfFalse;
};

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

// Returns the same integer, with its origin hidden from the compiler. When ptxas fuses two maxima
// or minima of integers into one instruction, it drops the negation of an operand.
template <class Int>
Int opaque(Int value) {
  return value ^ Int(hidden_zero());
}

// Reads the leading bytes of `from` as a `To`; any bytes that `from` lacks are zero.
template <class To, class From>
To reinterpret(const From& from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// A pack holds neighbours in memory that move in one access.
template <class T, int Size>
struct Pack {
  T at[Size];
};

template <class T>
T load(const void* address) {
  return reinterpret<T>(load_word<sizeof(T)>(address));
}

template <class T>
void store(void* address, const T& value) {
  store_word<sizeof(T)>(address, reinterpret<Word<sizeof(T)>>(value));
}

template <class Piece, int Size>
Pack<Piece, Size> load_from_l2(const Pack<Piece, Size>* address) {
  Pack<Piece, Size> pieces;
#pragma unroll
  for (int i = 0; i < Size; ++i) pieces.at[i] = load_word_from_l2<sizeof(Piece)>(address->at + i);
  return pieces;
}

template <class T>
constexpr int kWordsIn = (sizeof(T) + 3) / 4;

template <class T>
using Words = Pack<u32, kWordsIn<T>>;

// Returns `pack.at[i]`. A byte takes one instruction here, where the compiler would take two.
template <class T, int Size>
T element_of(const Pack<T, Size>& pack, int i) {
  if constexpr (kIsSame<T, u8> && Size % 4 == 0) {
    return byte_of(reinterpret<Words<Pack<T, Size>>>(pack).at[i / 4], i % 4);
  } else {
    return pack.at[i];
  }
}

template <class T, class Function>
T map_words(const T& value, Function function) {
  auto words = reinterpret<Words<T>>(value);
#pragma unroll
  for (int i = 0; i < kWordsIn<T>; ++i) words.at[i] = function(words.at[i]);
  return reinterpret<T>(words);
}

// Does what `opaque` does for a value of any type, which the compiler must then compute and round
// by itself.
template <class T>
T opaque_bits(const T& value) {
  return map_words(value, [](u32 word) { return opaque(word); });
}

// The same, for one of several copies that the compiler must not know to be equal.
template <class T>
T opaque_bits(const T& value, u32 copy) {
  return map_words(value, [=](u32 word) { return word ^ (hidden_zero() << copy); });
}

template <class T>
T from_lane(const T& value, int lane) {
  return map_words(value, [=](u32 word) { return __shfl_sync(kWholeWarp, word, lane); });
}

// Returns the value of the lane whose number differs from this one's in the bits of `flipped`.
template <class T>
T from_lane_across(const T& value, int flipped) {
  return map_words(value, [=](u32 word) { return __shfl_xor_sync(kWholeWarp, word, flipped); });
}

template <class T>
T from_lane_above(const T& value, int distance) {
  return map_words(value, [=](u32 word) { return __shfl_down_sync(kWholeWarp, word, distance); });
}

template <class T>
T from_lane_below(const T& value, int distance) {
  return map_words(value, [=](u32 word) { return __shfl_up_sync(kWholeWarp, word, distance); });
}

// Combines the values of each run of `Lanes` lanes. Every lane of the run gets the result.
template <int Lanes, class T, class Combine>
T across_lanes(T value, Combine combine) {
#pragma unroll
  for (int apart = Lanes / 2; apart > 0; apart /= 2) {
    value = combine(value, from_lane_across(value, apart));
  }
  return value;
}

template <int Lanes, class T>
T sum_across_lanes(T value) {
  return across_lanes<Lanes>(value, [](T a, T b) { return a + b; });
}

// Returns the sum of the values of this lane and of those below it in its run of `Lanes` lanes.
template <int Lanes, class Count>
Count running_total(Count count) {
#pragma unroll
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const Count earlier = from_lane_below(count, distance);
    if (threadIdx.x % Lanes >= distance) count += earlier;
  }
  return count;
}

}  // namespace accel
