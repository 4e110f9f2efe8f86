// A few values of different types, since kernels include no library headers.
#pragma once

namespace accel {

template <class Head, class... Tail>
struct Tuple {
  Head head;
  Tuple<Tail...> tail;
};
template <class Head>
struct Tuple<Head> {
  Head head;
};

template <class Head, class... Tail>
Tuple<Head, Tail...> tuple(Head head, Tail... tail) {
  if constexpr (sizeof...(Tail) == 0) {
    return {head};
  } else {
    return {head, tuple(tail...)};
  }
}

template <class T>
constexpr bool kIsTuple = false;
template <class... T>
constexpr bool kIsTuple<Tuple<T...>> = true;

// A value that is no `Tuple` counts as a tuple of itself alone.
template <int I, class T>
auto get(const T& values) {
  if constexpr (!kIsTuple<T>) {
    return values;
  } else if constexpr (I == 0) {
    return values.head;
  } else {
    return get<I - 1>(values.tail);
  }
}

template <int I, class T, class Value>
void set(T& values, const Value& value) {
  if constexpr (I == 0) {
    values.head = value;
  } else {
    set<I - 1>(values.tail, value);
  }
}

template <int I, class T>
using TypeAt = decltype(get<I>(T{}));

template <int I>
struct IndexConstant {
  static constexpr int value = I;
};

// Calls `body` with each index from `Begin` up to `End`, as a type.
template <int Begin, int End, class Body>
void for_each_index(Body body) {
  if constexpr (Begin < End) {
    body(IndexConstant<Begin>{});
    for_each_index<Begin + 1, End>(body);
  }
}

}  // namespace accel
