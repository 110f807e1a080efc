// Decred's two proofs of work, BLAKE3 and BLAKE-256. They mix the same way, and in both the nonce
// is in the last of the header's three blocks. src/device/kernels/decred.rs fills in the jobs.

#include "primitives/blake_sigma.cuh"
#include "primitives/pipes.cuh"
#include "stride.cuh"

constexpr int THREADS = 256;
constexpr int BLOCKS_AN_SM = 4;

// The last block holds 13 words of the header, and the nonce is one of them.
constexpr int HEADER_WORDS = 13;
constexpr int NONCE_WORD = 3;

// G has four steps, so a round has 32. These steps of the first round do not depend on the nonce,
// and the host has taken them.
constexpr u32 STEPS_AHEAD = 0x1000ff3f;

// v[7] ^ v[15] after the rounds, which is all that the top word needs: the compiler drops the rest
// of the last round. `absorb(a, round, position)` adds a message word to `a`.
template <int ROUNDS, class Absorb>
DEVICE u32 last_word(const u32 (&ahead)[16], Absorb absorb, u32 one) {
    u32 v[16];
#pragma unroll
    for (int i = 0; i < 16; i++) v[i] = ahead[i];
#pragma unroll
    for (int n = 0; n < 32 * ROUNDS; n++) {
        const int round = n / 32, step = n % 32, column = step / 4 % 4, slant = step / 16;
        if (round == 0 && (STEPS_AHEAD >> step & 1)) continue;
        u32 &a = v[column], &b = v[4 + (column + slant) % 4];
        u32 &c = v[8 + (column + 2 * slant) % 4], &d = v[12 + (column + 3 * slant) % 4];
        if (step % 2 == 0) {
            a = add(b, absorb(a, round, step / 2), one);
            d = rotate(d ^ a, step % 4 == 0 ? 16 : 8);
        } else {
            c = add(d, c, one);
            b = rotate(b ^ c, step % 4 == 1 ? 12 : 7);
        }
    }
    return v[7] ^ v[15];
}

struct Blake3Job {
    u32 ahead[16];  // the last block's state after STEPS_AHEAD
    u32 message[HEADER_WORDS];
};

// BLAKE3's permutation, applied `round` times.
DEVICE constexpr int blake3_order(int round, int position) {
    constexpr u8 ORDER[7][16] = {
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
        {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8},
        {3, 4, 10, 12, 13, 2, 7, 14, 6, 5, 9, 0, 11, 15, 8, 1},
        {10, 7, 12, 9, 14, 3, 13, 15, 4, 0, 11, 2, 5, 8, 1, 6},
        {12, 13, 9, 11, 15, 10, 14, 8, 7, 2, 5, 3, 0, 1, 6, 4},
        {9, 14, 11, 5, 8, 12, 15, 1, 13, 3, 0, 10, 2, 6, 4, 7},
        {11, 15, 5, 0, 1, 9, 8, 6, 14, 10, 2, 12, 3, 4, 7, 13},
    };
    return ORDER[round][position];
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AN_SM) decred_blake3(const Launch<Blake3Job> launch) {
    const Scan &scan = launch.scan;
    stride(scan, [&](u32 offset) {
        const u32 nonce = scan.first_nonce + offset;
        const auto absorb = [&](u32 a, int round, int position) {
            const int word = blake3_order(round, position);
            if (word >= HEADER_WORDS) return a;
            return add(word == NONCE_WORD ? nonce : launch.job.message[word], a, scan.one);
        };
        if (passes(scan, last_word<7>(launch.job.ahead, absorb, scan.one))) report_in_range(scan, offset);
    });
}

struct Blake256Job {
    u32 ahead[16];       // the last block's state after STEPS_AHEAD
    u32 inputs[10][16];  // each position's message word xor its constant, were the nonce 0
    u32 midstate_7;
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AN_SM) decred_blake256(const Launch<Blake256Job> launch) {
    const Scan &scan = launch.scan;
    stride(scan, [&](u32 offset) {
        const u32 nonce = swap_bytes(scan.first_nonce + offset);
        const auto absorb = [&](u32 a, int round, int position) {
            const u32 input = launch.job.inputs[round % 10][position];
            return add(blake_sigma(round, position) == NONCE_WORD ? input ^ nonce : input, a, scan.one);
        };
        const u32 last = launch.job.midstate_7 ^ last_word<14>(launch.job.ahead, absorb, scan.one);
        if (passes(scan, swap_bytes(last))) report_in_range(scan, offset);
    });
}
