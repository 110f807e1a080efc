// Word types and single instructions. Each piece of inline PTX has a C twin, so that tests can run
// the kernels on the host.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define DEVICE __device__ __forceinline__

DEVICE u32 rol(u32 x, u32 n) { return __funnelshift_l(x, x, n); }
DEVICE u32 ror(u32 x, u32 n) { return __funnelshift_r(x, x, n); }
DEVICE u32 swap_bytes(u32 x) { return __byte_perm(x, 0, 0x0123); }

// a * b + c on the multiplier pipe. With `Scan::one` as b it is an add that leaves the ALU free.
DEVICE u32 multiply_add(u32 a, u32 b, u32 c) {
#ifdef __CUDA_ARCH__
    u32 sum;
    asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));
    return sum;
#else
    return a * b + c;
#endif
}
