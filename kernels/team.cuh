// The two halves of a chain's block, which keep out of step with each other on purpose.
//
// Some stages are bound by shared memory and the others by the ALU. The teams take turns at stages
// of one kind, so that while one looks up tables the other keeps the ALU full.
#pragma once

#include "platform.cuh"

class Team {
  public:
    static constexpr u32 THREADS = 256;  // two warps for each scheduler
    static constexpr u32 BLOCK_THREADS = 2 * THREADS;

    // Team 0 is given the first turn, and collects the one that is left over at the end.
    DEVICE Team() {
        if (number == 1) pass_turn();
    }
    DEVICE ~Team() {
        if (number == 0) take_turn();
    }

    DEVICE u32 number_in_grid() const { return 2 * blockIdx.x + number; }

    // Warps that drift apart run more code at once than the instruction cache holds.
    DEVICE void gather() const { sync_group(GATHER_BARRIERS + number, THREADS); }

    // Both teams must take the same number of turns.
    DEVICE void take_turn() const { sync_group(TURN_BARRIERS + number, BLOCK_THREADS); }

    DEVICE void pass_turn() const {
        const u32 others_barrier = TURN_BARRIERS + 1 - number;
#ifdef __CUDA_ARCH__
        asm volatile("bar.arrive %0, %1;" : : "r"(others_barrier), "n"(BLOCK_THREADS) : "memory");
#else
        cuda_on_host::barrier_arrive(others_barrier, BLOCK_THREADS);
#endif
    }

  private:
    static constexpr u32 GATHER_BARRIERS = 1, TURN_BARRIERS = 3;
    const u32 number = threadIdx.x / THREADS;
};
