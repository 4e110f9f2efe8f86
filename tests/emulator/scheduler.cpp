// Runs a grid on the CPU, with each thread of a block as a fiber.
//
// In order, each block ends before the next begins. Against the order, the grid starts from its
// last block, and several blocks run up to their first barrier, by which they hold their tickets.
// The newest then goes ahead, and an older one runs only when a newer one waits or ends.

#undef _FORTIFY_SOURCE  // it forbids a longjmp to another stack
#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>
#include <cstring>
#include <string>

extern "C" {
struct Coordinate {
  unsigned x;
};
Coordinate threadIdx, blockIdx, gridDim;
}

namespace {

constexpr int kMaxThreads = 1024, kWarpSize = 32, kStackBytes = 1 << 17, kResidentBlocks = 8;
constexpr int kPoison = 0xa5;

enum class Waiting { kNothing, kWarp, kBlock, kFinished };

struct Fiber {
  jmp_buf context;
  Waiting waiting;
  alignas(64) char stack[kStackBytes];
};

struct Block {
  unsigned index;
  bool can_go_on;  // it rests at a barrier
  std::string shared_memory;  // while another block has the real one
  jmp_buf scheduler;
  int fibers_started;
  unsigned offered[kMaxThreads], exchanged[kMaxThreads];
  Fiber fibers[kMaxThreads];
};

struct Region {
  char *begin, *end;
  uintptr_t writable;
};

// Each kernel's library exports one.
struct Entry {
  void (*run)(void**);
  char *statics_begin, *statics_end;
};

Block blocks[kResidentBlocks];
Block* block = blocks;
const Entry* kernel;
void** arguments;
int threads;
const Region* regions;  // the first is the dynamic shared memory
int region_count;
const char* fault;

void pause(Waiting reason) {
  Fiber& self = block->fibers[threadIdx.x];
  self.waiting = reason;
  if (!_setjmp(self.context)) _longjmp(block->scheduler, 1);
}

// Returns the words that the warp's lanes offered. They hold until this lane's next exchange.
const unsigned* exchange(unsigned word) {
  block->offered[threadIdx.x] = word;
  pause(Waiting::kWarp);
  return block->exchanged + threadIdx.x / kWarpSize * kWarpSize;
}

[[noreturn]] void fail(const char* message) {
  if (!fault) fault = message;
  _longjmp(block->scheduler, 1);
}

void fiber_main() {
  while (true) {
    pause(Waiting::kFinished);
    kernel->run(arguments);
  }
}

// Only a fiber's birth uses ucontext, whose every switch is a system call.
__attribute__((noinline)) void start_fiber(unsigned thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {};
  context.uc_stack.ss_sp = block->fibers[thread].stack;
  context.uc_stack.ss_size = kStackBytes;
  makecontext(&context, fiber_main, 0);
  threadIdx.x = thread;
  if (!_setjmp(block->scheduler)) setcontext(&context);
}

__attribute__((noinline)) void resume(unsigned thread) {
  threadIdx.x = thread;
  if (!_setjmp(block->scheduler)) _longjmp(block->fibers[thread].context, 1);
}

// Runs a warp as far as its next barrier, and says whether it met one or finished.
Waiting run_warp(int first) {
  while (true) {
    for (int thread = first; thread < first + kWarpSize && !fault; ++thread) resume(thread);
    const Waiting waiting = block->fibers[first].waiting;
    for (int thread = first; thread < first + kWarpSize && !fault; ++thread) {
      if (block->fibers[thread].waiting != waiting) {
        fault = "a warp diverged at a shuffle or barrier";
      }
      block->exchanged[thread] = block->offered[thread];
    }
    if (fault || waiting != Waiting::kWarp) return waiting;
  }
}

// Odd blocks run their warps backwards, so that a missing barrier has two orders to show in.
void run_to_barrier() {
  block->can_go_on = false;
  Waiting waiting = Waiting::kNothing;
  for (int first = 0; first < threads && !fault; first += kWarpSize) {
    const Waiting own = run_warp(block->index % 2 ? threads - kWarpSize - first : first);
    if (first > 0 && own != waiting && !fault) fault = "only some warps reached a barrier";
    waiting = own;
  }
  block->can_go_on = waiting == Waiting::kBlock;
}

// Blocks take turns with one shared memory, static and dynamic, whose addresses are compiled in.
void set_aside() {
  block->shared_memory.assign(kernel->statics_begin, kernel->statics_end);
  block->shared_memory.append(regions->begin, regions->end);
}

void switch_to(Block& next) {
  if (&next == block) return;
  set_aside();
  const auto statics = kernel->statics_end - kernel->statics_begin;
  next.shared_memory.copy(kernel->statics_begin, statics);
  next.shared_memory.copy(regions->begin, regions->end - regions->begin, statics);
  block = &next, blockIdx.x = next.index;
}

void begin(Block& next, unsigned index) {
  if (block->can_go_on) set_aside();
  memset(kernel->statics_begin, kPoison, kernel->statics_end - kernel->statics_begin);
  memset(regions->begin, kPoison, regions->end - regions->begin);
  block = &next, blockIdx.x = next.index = index;
  for (; next.fibers_started < threads; ++next.fibers_started) start_fiber(next.fibers_started);
  run_to_barrier();
}

// Runs the newest block that can go on to its end, and says whether there was one.
bool finish_newest() {
  for (int slot = kResidentBlocks - 1; slot >= 0 && !fault; --slot) {
    if (!blocks[slot].can_go_on) continue;
    switch_to(blocks[slot]);
    while (block->can_go_on && !fault) run_to_barrier();
    return true;
  }
  return false;
}

}  // namespace

extern "C" {

unsigned emulator_waits;

void* emulator_shared_memory() { return regions->begin; }

void emulator_barrier() { pause(Waiting::kBlock); }

unsigned __shfl_sync(unsigned, unsigned word, int lane) { return exchange(word)[lane & 31]; }

unsigned __shfl_xor_sync(unsigned mask, unsigned word, int flipped) {
  return __shfl_sync(mask, word, threadIdx.x ^ flipped);
}

unsigned __shfl_down_sync(unsigned mask, unsigned word, int distance) {
  const unsigned own = threadIdx.x % kWarpSize;
  return __shfl_sync(mask, word, own + distance < kWarpSize ? own + distance : own);
}

unsigned __shfl_up_sync(unsigned mask, unsigned word, int distance) {
  return __shfl_down_sync(mask, word, -distance);
}

unsigned __match_any_sync(unsigned, unsigned word) {
  const unsigned* words = exchange(word);
  unsigned lanes = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) lanes |= unsigned(words[lane] == word) << lane;
  return lanes;
}

void emulator_check_access(const void* pointer, int bytes, bool writes) {
  const auto address = static_cast<const char*>(pointer);
  if (reinterpret_cast<uintptr_t>(address) % bytes) fail("a misaligned access");
  for (const Region* region = regions; region < regions + region_count; ++region) {
    if (region->begin <= address && address + bytes <= region->end && region->writable >= writes)
      return;
  }
  fail(writes ? "a write out of bounds" : "a read out of bounds");
}

// The thread found a word unpublished, so another block gets its turn.
void emulator_wait() {
  Block& waiter = *block;
  const unsigned thread = threadIdx.x;
  const bool another_ran = finish_newest();
  switch_to(waiter);
  threadIdx.x = thread, ++emulator_waits;
  if (fault || !another_ran) fail("a wait that would never end");
}

// Gives null, or what went wrong.
const char* emulator_launch(const Entry* entry, void** table, unsigned grid, int block_size,
                            bool against_order, const Region* allowed, int allowed_count) {
  kernel = entry, arguments = table, gridDim.x = grid, threads = block_size;
  regions = allowed, region_count = allowed_count;
  if (fault) {
    for (Block& each : blocks) each.fibers_started = 0, each.can_go_on = false;
    fault = nullptr;
  }
  const int resident = against_order ? kResidentBlocks : 1;
  for (unsigned started = 0; started < grid && !fault;) {
    for (int slot = 0; slot < resident && started < grid && !fault; ++slot, ++started) {
      begin(blocks[slot], against_order ? grid - 1 - started : started);
    }
    while (finish_newest()) continue;
  }
  return fault;
}
}
