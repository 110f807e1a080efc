// Runs a grid on the calling OS thread: one block after another, each thread of a block a fiber.
// A fiber runs until it must wait for others, so a missing barrier gives wrong results every time.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <vector>

struct dim3 {
    unsigned x = 1, y = 1, z = 1;
};
inline thread_local dim3 threadIdx{0, 0, 0}, blockIdx{0, 0, 0}, blockDim, gridDim;

namespace cuda_on_host {

inline thread_local size_t dynamic_shared_bytes;

constexpr unsigned WARP_LANES = 32;
constexpr unsigned NAMED_BARRIERS = 16;
constexpr size_t STACK_BYTES = 256 << 10;
constexpr size_t GUARD_BYTES = 64 << 10;

[[noreturn]] inline void fail(const char *what) {
    std::fprintf(stderr, "kernel fault in block %u, thread %u: %s\n", blockIdx.x, threadIdx.x, what);
    std::abort();
}

// Memory between two guards, so that an overrun crashes the test.
class GuardedMemory {
  public:
    explicit GuardedMemory(size_t bytes) {
        const size_t usable = (bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
        mapped = usable + 2 * GUARD_BYTES;
        mapping = static_cast<char *>(mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        if (mapping == MAP_FAILED || mprotect(mapping + GUARD_BYTES, usable, PROT_READ | PROT_WRITE) != 0)
            fail("out of memory");
        start = mapping + GUARD_BYTES + (usable - bytes) / 16 * 16;
    }
    GuardedMemory(const GuardedMemory &) = delete;
    ~GuardedMemory() { munmap(mapping, mapped); }

    char *start;

  private:
    char *mapping;
    size_t mapped;
};

// Where a fiber resumes. Unlike swapcontext, the builtin jumps make no system call.
struct Resumption {
    void *registers[5];
};

[[noreturn]] __attribute__((noinline)) inline void resume(Resumption &to) { __builtin_longjmp(to.registers, 1); }

__attribute__((noinline)) inline void suspend(Resumption &from, Resumption &to) {
    if (__builtin_setjmp(from.registers) == 0) resume(to);
}

struct Barrier {
    unsigned arrived = 0;
    unsigned generation = 0;
};

// The lanes that share one mask. Values alternate between two rows, so that a fast lane's next
// value cannot overwrite one that a slow lane has yet to read.
struct LaneGroup {
    Barrier barrier;
    unsigned long long values[2][WARP_LANES] = {};
};

struct Warp {
    unsigned live_lanes = 0;
    std::map<unsigned, LaneGroup> groups;
};

struct Block {
    const std::function<void()> &body;
    char *shared;
    unsigned live_threads;
    std::vector<Warp> warps;
    Barrier barriers[NAMED_BARRIERS] = {};
    Resumption scheduler = {};
    bool advanced = false;  // some thread got further in this turn
};
inline thread_local Block *block;

// Fibers outlive their block: each runs its thread of every block that its OS thread meets.
class Fiber {
  public:
    Fiber() : stack(STACK_BYTES) {}

    __attribute__((noinline)) void run() {
        current = this;
        if (started) return suspend(block->scheduler, resumption);
        started = true;
        ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = stack.start;
        context.uc_stack.ss_size = STACK_BYTES;
        makecontext(&context, run_threads, 0);
        if (__builtin_setjmp(block->scheduler.registers) == 0) setcontext(&context);
    }

    static void yield() { suspend(current->resumption, block->scheduler); }

  private:
    static void run_threads() {
        for (;;) {
            block->body();
            block->warps[threadIdx.x / WARP_LANES].live_lanes &= ~(1u << threadIdx.x % WARP_LANES);
            block->live_threads--;
            block->advanced = true;
            yield();
        }
    }

    static inline thread_local Fiber *current;
    GuardedMemory stack;
    Resumption resumption;
    bool started = false;
};

inline void release_if_complete(Barrier &barrier, unsigned expected) {
    if (barrier.arrived < expected) return;
    barrier.arrived = 0;
    barrier.generation++;
    block->advanced = true;
}

// `expected` is asked again after every turn, since a thread that has returned is not waited for.
template <class Count>
void wait_at(Barrier &barrier, Count expected) {
    const unsigned generation = barrier.generation;
    barrier.arrived++;
    block->advanced = true;
    while (barrier.generation == generation) {
        release_if_complete(barrier, expected());
        if (barrier.generation == generation) Fiber::yield();
    }
}

inline unsigned live_lanes() { return block->warps[threadIdx.x / WARP_LANES].live_lanes; }

// Waits for the lanes of `mask`, and returns the value that each brought: 0 for one that has returned.
inline const unsigned long long *exchange(unsigned mask, unsigned long long value) {
    const unsigned lane = threadIdx.x % WARP_LANES;
    if ((mask >> lane & 1) == 0) fail("a lane is missing from its own mask");
    LaneGroup &group = block->warps[threadIdx.x / WARP_LANES].groups[mask];
    unsigned long long *values = group.values[group.barrier.generation % 2];
    if (group.barrier.arrived == 0) std::memset(values, 0, sizeof group.values[0]);
    values[lane] = value;
    wait_at(group.barrier, [mask] { return unsigned(__builtin_popcount(mask & live_lanes())); });
    return values;
}

inline void run_block(unsigned threads, char *shared, const std::function<void()> &body) {
    static thread_local std::vector<std::unique_ptr<Fiber>> fibers;
    while (fibers.size() < threads) fibers.push_back(std::make_unique<Fiber>());

    Block running{body, shared, threads, std::vector<Warp>((threads + WARP_LANES - 1) / WARP_LANES)};
    for (unsigned t = 0; t < threads; t++) running.warps[t / WARP_LANES].live_lanes |= 1u << t % WARP_LANES;
    block = &running;
    while (running.live_threads > 0) {
        running.advanced = false;
        for (unsigned t = 0; t < threads; t++) {
            threadIdx.x = t;
            if (live_lanes() >> t % WARP_LANES & 1) fibers[t]->run();
        }
        if (!running.advanced) fail("deadlock: every thread waits at a barrier that cannot fill");
    }
    block = nullptr;
}

// Calls `body` once for each thread of a one-dimensional grid. Several OS threads may do so at once.
inline void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, const std::function<void()> &body) {
    GuardedMemory shared(shared_bytes);
    dynamic_shared_bytes = shared_bytes;
    gridDim.x = blocks;
    blockDim.x = threads;
    for (unsigned b = 0; b < blocks; b++) {
        blockIdx.x = b;
        std::memset(shared.start, 0xa5, shared_bytes);  // a card promises nothing about its contents
        run_block(threads, shared.start, body);
    }
}

}  // namespace cuda_on_host
