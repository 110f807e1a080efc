//! The one CPU check, through which every candidate goes on its way to becoming a share.

use std::{sync::Arc, time::Instant};

use super::worker::Assignment;
use crate::{
    algo::{Algo, Filter, Target, Targets},
    device::{Launch, Scanned},
    pool::Share,
};

/// Besides shares, a device reports hashes that come this often. Confirming them shows within seconds
/// that it hashes as much and as well as it says, whatever the pool's difficulty.
const NEAR_MISSES_PER_SECOND: f64 = 40.0;
/// The engine keeps shares far below this. The cap only covers the moments before it knows a device's speed.
const MAX_SHARES_PER_SECOND: f64 = 250.0;

/// What a launch is for.
#[derive(Clone)]
pub struct Purpose {
    pub assignment: Arc<Assignment>,
    pub extranonce: Vec<u8>,
    /// What makes a share in this launch.
    pub targets: Targets,
}

/// One launch, checked.
pub struct Batch {
    pub link: u64,
    pub algo: Algo,
    pub job_serial: u64,
    pub began: Instant,
    pub finished: Instant,
    pub hashes: u64,
    /// Candidates that were right, and how many there should be on average.
    pub confirmed: u64,
    pub expected: f64,
    pub failures: u64,
    pub shares: Vec<Share>,
    pub expected_shares: f64,
    pub extranonce: Vec<u8>,
    pub steps: Vec<(String, std::time::Duration)>,
}

impl Purpose {
    /// `speed` is the device's, in hashes a second.
    pub fn new(assignment: Arc<Assignment>, extranonce: Vec<u8>, speed: f64) -> Self {
        let targets = assignment.targets.at_most(Target::from_probability(MAX_SHARES_PER_SECOND / speed));
        Self { assignment, extranonce, targets }
    }

    /// Lets through every share, and the near misses.
    pub fn filter(&self, speed: f64) -> Filter {
        let near_miss = Target::from_probability((NEAR_MISSES_PER_SECOND / speed).min(0.125));
        self.targets.or(Targets::single(near_miss)).filter()
    }

    /// `scanned` must be sorted.
    pub fn verify(self, finder: usize, launch: &Launch, mut scanned: Scanned) -> Batch {
        let (finished, reported) = (Instant::now() - scanned.held, scanned.candidates.len() as u64);
        // A repeated candidate, or one from another range, would be a header counted twice.
        scanned.candidates.dedup();
        let covered = scanned.candidates.into_iter().filter(|&candidate| launch.covers(candidate));
        let hashed = covered.map(|candidate| (candidate, launch.work.digest(candidate)));
        let confirmed: Vec<_> = hashed.filter(|(_, digest)| launch.filter.passes(digest)).collect();

        let share_probability = self.targets.probability();
        let winners = confirmed.iter().filter(|(_, digest)| self.targets.met_by(digest));
        let shares = winners.map(|&(candidate, digest)| Share {
            job: self.assignment.job.clone(),
            extranonce: self.extranonce.clone(),
            solved: launch.work.solved(candidate),
            digest,
            finder,
            weight: share_probability.recip(),
        });
        Batch {
            link: self.assignment.link,
            algo: launch.work.algo,
            job_serial: self.assignment.job.serial,
            began: finished - scanned.busy,
            finished,
            hashes: launch.hashes(),
            confirmed: confirmed.len() as u64,
            expected: launch.expected_hits(),
            failures: reported - confirmed.len() as u64,
            shares: shares.collect(),
            expected_shares: launch.hashes() as f64 * share_probability,
            extranonce: self.extranonce,
            steps: scanned.steps,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{algo::Candidate, device::selftest::known_work};

    /// Checks these nonces, given as distances from that of Bitcoin's first block, against a target.
    fn check(target: Target, distances: &[u64]) -> (u64, u64, usize) {
        let (work, nonce) = known_work(Algo::Sha256d);
        let assignment = Assignment::synthetic(Algo::Sha256d, Targets::single(target), 0);
        let purpose = Purpose::new(assignment, Vec::new(), 1e10);
        let launch = Launch { work: Arc::new(work), first: nonce, count: 10, filter: purpose.filter(1e10) };
        let candidates = distances.iter().map(|distance| Candidate { nonce: nonce + distance, variant: 0 }).collect();
        let batch = purpose.verify(0, &launch, Scanned { candidates, ..Scanned::default() });
        (batch.confirmed, batch.failures, batch.shares.len())
    }

    #[test]
    fn a_winner_becomes_a_share() {
        assert_eq!(check(Target::DIFFICULTY_1, &[0]), (1, 0, 1));
    }

    #[test]
    fn a_near_miss_is_neither_a_share_nor_a_failure() {
        assert_eq!(check(Target::from_difficulty(1e9).unwrap(), &[0]), (1, 0, 0));
    }

    #[test]
    fn wrong_repeated_and_foreign_nonces_are_failures_and_never_shares() {
        assert_eq!(check(Target::DIFFICULTY_1, &[0, 0, 1, 1 << 32]), (1, 3, 1));
    }
}
