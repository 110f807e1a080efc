// Arithmetic for hashes made of 32-bit adds, rotations and logic. Rotations and logic fill the ALU,
// so everything else goes to the pipes beside it. `one` is always `Scan::one`.
#pragma once

#include "../platform.cuh"

// Unlike `ror`, the compiler can fold it, and can join it to a plain add that follows (LEA.HI).
DEVICE constexpr u32 rotate(u32 x, int right) { return x >> right | x << (32 - right); }

DEVICE u32 add(u32 x, u32 y, u32 one) { return multiply_add(x, one, y); }
