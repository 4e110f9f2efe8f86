// States that one block publishes in zeroed memory, and that later blocks wait for.
#pragma once

#include "common/bits.cuh"

namespace accel {

constexpr int kTicketWords = 16;  // a cache line to itself, ahead of the nodes

// Tiles are handed out in the order in which blocks start. So a block waits only for blocks that
// are already running, whatever else occupies the GPU.
inline int claim_tile(void* zeroed, bool has_tree) {
  __shared__ u32 ticket;
  if (!has_tree) return blockIdx.x;
  if (threadIdx.x == 0) ticket = atomicAdd(static_cast<u32*>(zeroed), 1u);
  __syncthreads();
  return ticket;
}

// The nodes of one column of tiles that are `width` columns wide, numbered from the `first`.
//
// Every word of a node carries its own mark, so no value can be mistaken for "not ready", and no
// fence is needed between the words of a wide state.
template <class State>
class Nodes {
 public:
  Nodes(void* zeroed, i64 first, int width, int column)
      : words_(static_cast<u64*>(zeroed) + kTicketWords + first * (kWords * width) + column),
        width_(width) {}

  void store(int node, State state) const {
    const auto words = reinterpret<Words<State>>(state);
#pragma unroll
    for (int i = 0; i < kWords; ++i) store_relaxed(word(node, i), kReady | words.at[i]);
  }

  State await(int node) const {
    State state;
    while (!try_load(node, state)) continue;
    return state;
  }

  // Skips negative nodes. All the loads are in flight before the first is waited for.
  template <int Count>
  void await_all(const int (&nodes)[Count], State (&states)[Count]) const {
    bool ready[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) ready[i] = nodes[i] < 0 || try_load(nodes[i], states[i]);
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (!ready[i]) states[i] = await(nodes[i]);
    }
  }

 private:
  static constexpr int kWords = kWordsIn<State>;
  static constexpr u64 kReady = 1ull << 32;

  u64* word(int node, int i) const { return words_ + (i64(node) * kWords + i) * width_; }

  // Says whether the node was ready, and so whether `state` means anything.
  bool try_load(int node, State& state) const {
    Words<State> words;
    u64 marks = kReady;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const u64 marked = load_relaxed(word(node, i));
      words.at[i] = u32(marked);
      marks &= marked;
    }
    state = reinterpret<State>(words);
    return marks;
  }

  u64* words_;
  int width_;
};

}  // namespace accel
