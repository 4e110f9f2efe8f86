// Runs a grid on the CPU: blocks in turn, and each thread of a block as a fiber.

#undef _FORTIFY_SOURCE  // it forbids a longjmp to another stack
#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>

extern "C" {
struct Coordinate {
  unsigned x;
};
Coordinate threadIdx, blockIdx, gridDim;
}

namespace {

constexpr int kMaxThreads = 1024, kWarpSize = 32, kStackBytes = 1 << 17;

enum class Waiting { kNothing, kWarp, kBlock, kFinished };

struct Fiber {
  jmp_buf context;
  Waiting waiting;
  alignas(64) char stack[kStackBytes];
};

struct Region {
  uintptr_t begin, end, writable;
};

Fiber fibers[kMaxThreads];
jmp_buf scheduler;
unsigned fibers_started;
void* shared_memory;
void (*kernel)(void**);
void** arguments;
const Region* regions;
int region_count;
const char* fault;
unsigned offered[kMaxThreads], exchanged[kMaxThreads];

void pause(Waiting reason) {
  Fiber& self = fibers[threadIdx.x];
  self.waiting = reason;
  if (!_setjmp(self.context)) _longjmp(scheduler, 1);
}

[[noreturn]] void fail(const char* message) {
  fault = message;
  _longjmp(scheduler, 1);
}

void fiber_main() {
  while (true) {
    pause(Waiting::kFinished);
    kernel(arguments);
  }
}

// Only a fiber's birth uses ucontext, whose every switch is a system call.
__attribute__((noinline)) void start_fiber(unsigned thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {};
  context.uc_stack.ss_sp = fibers[thread].stack;
  context.uc_stack.ss_size = kStackBytes;
  makecontext(&context, fiber_main, 0);
  threadIdx.x = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void resume(unsigned thread) {
  threadIdx.x = thread;
  if (!_setjmp(scheduler)) _longjmp(fibers[thread].context, 1);
}

// Runs a warp as far as its next barrier, and says whether it met one or finished.
Waiting run_warp(int first) {
  while (true) {
    for (int thread = first; thread < first + kWarpSize && !fault; ++thread) resume(thread);
    const Waiting waiting = fibers[first].waiting;
    for (int thread = first; thread < first + kWarpSize && !fault; ++thread) {
      if (fibers[thread].waiting != waiting) fault = "a warp diverged at a shuffle or barrier";
      exchanged[thread] = offered[thread];
    }
    if (fault || waiting != Waiting::kWarp) return waiting;
  }
}

// Odd blocks run their warps backwards, so that a missing barrier has two orders to show in.
void run_block(int threads) {
  for (Waiting waiting = Waiting::kBlock; waiting == Waiting::kBlock && !fault;) {
    for (int first = 0; first < threads && !fault; first += kWarpSize) {
      const Waiting own = run_warp(blockIdx.x % 2 ? threads - kWarpSize - first : first);
      if (first > 0 && own != waiting && !fault) fault = "only some warps reached a barrier";
      waiting = own;
    }
  }
}

}  // namespace

extern "C" {

void* emulator_shared_memory() { return shared_memory; }

void emulator_barrier() { pause(Waiting::kBlock); }

// Returns the words that the warp's lanes offered. They hold until this lane's next exchange.
const unsigned* emulator_exchange(unsigned word) {
  offered[threadIdx.x] = word;
  pause(Waiting::kWarp);
  return exchanged + threadIdx.x / kWarpSize * kWarpSize;
}

void emulator_check_access(const void* pointer, int bytes, bool writes) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (address % bytes) fail("a misaligned access");
  for (const Region* region = regions; region < regions + region_count; ++region) {
    if (region->begin <= address && address + bytes <= region->end && region->writable >= writes)
      return;
  }
  fail(writes ? "a write out of bounds" : "a read out of bounds");
}

// Every earlier block has finished, so what is not ready now never will be.
void emulator_note_spin(bool ready) {
  if (!ready) fail("a wait that would never end");
}

// Gives null, or what went wrong.
const char* emulator_launch(void (*entry)(void**), void** table, unsigned blocks, int threads,
                            void* shared, bool backwards, const Region* allowed,
                            int allowed_count) {
  shared_memory = shared, gridDim.x = blocks;
  kernel = entry, arguments = table, regions = allowed, region_count = allowed_count;
  if (fault) fibers_started = 0, fault = nullptr;
  for (; fibers_started < threads; ++fibers_started) start_fiber(fibers_started);
  for (unsigned block = 0; block < blocks && !fault; ++block) {
    blockIdx.x = backwards ? blocks - 1 - block : block;
    run_block(threads);
  }
  return fault;
}
}
