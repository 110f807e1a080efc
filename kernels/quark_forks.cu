// The stages of quark after blake_bmw.cu. No nonce is abandoned: the second Groestl hides behind
// the other team's work, and so costs less than a fresh nonce's BLAKE and BMW.
#include "fork.cuh"
#include "primitives/blake512.cuh"
#include "primitives/bmw.cuh"
#include "primitives/groestl.cuh"
#include "primitives/jh.cuh"
#include "primitives/keccak.cuh"
#include "primitives/skein.cuh"

constexpr int FORKS = 3;
constexpr u32 RESERVE_BYTES_PER_THREAD = 208;
static_assert(FORKS * sizeof(Fork::Reserve) <= RESERVE_BYTES_PER_THREAD * Team::THREADS, "chains.rs allows no more");

// Groestl or Skein, then Groestl: as a loop, so that Groestl's code stands here only once.
DEVICE void run_groestls(Chain &chain) {
    const bool twice = Fork::goes_left(chain.digest);
    if (!twice) Skein::hash(chain.digest);
    chain.team.take_turn();
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        chain.team.gather();
        if (twice || pass == 1) Groestl::hash(chain.digest);
    }
    chain.team.pass_turn();
}

CHAIN_KERNEL quark_forks(const Launch<NoJob> launch) {
    fill_tables<groestl::Rule>();
    Chain chain(launch.scan);
    const int batches = chain.batches();
    if (batches == 0) return;

    void *behind_digests = static_cast<Digest *>(launch.scan.scratch) + launch.scan.capacity;
    Fork::Reserve *reserves = static_cast<Fork::Reserve *>(behind_digests) + FORKS * chain.team.number_in_grid();
    Fork first(reserves[0]), second(reserves[1]), third(reserves[2]);

    // Each fork holds one batch back, so the stages after it run one lap later.
    for (int lap = 0; lap < batches + FORKS; lap++) {
        if (lap < batches) chain.load(lap);
        if (first.regroup(chain, lap, batches)) {
            run_groestls(chain);
            chain.run<Jh>();
        }
        if (second.regroup(chain, lap - 1, batches)) {
            chain.run_either<Blake, Bmw>(Fork::goes_left(chain.digest));
            chain.run<Keccak, Skein>();
        }
        if (third.regroup(chain, lap - 2, batches)) {
            chain.run_either<Keccak, Jh>(Fork::goes_left(chain.digest));
            chain.finish();
        }
    }
}
