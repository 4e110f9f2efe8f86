// All that our kernels and a user's source know of each other. Values cross as bytes.
//
// The user's source comes last in the program, so that its macros cannot reach our code, and ours
// lies in a namespace that the user's cannot see into.
#pragma once

__device__ __forceinline__ void _accel_identity(void* state);
// `values` are an element of each array, and then the scalars.
__device__ __forceinline__ void _accel_map(void* state, const void* const* values);
__device__ __forceinline__ void _accel_reduce(void* state, const void* other);
__device__ __forceinline__ void _accel_post_map(const void* state, const void* const* scalars,
                                                void* const* outputs);

template <class T>
__device__ T _accel_read(const void* place) {
  T value;
  memcpy(&value, place, sizeof(T));
  return value;
}

template <class T>
__device__ void _accel_write(void* place, const T& value) {
  memcpy(place, &value, sizeof(T));
}
