//! Who searches what: each family of headers has one cursor, from which all devices claim their ranges.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use crate::{
    algo::{Algo, Layout, sha256d},
    pool::Job,
};

/// How many families are remembered. One that comes back after that many others starts afresh, at a
/// random place wherever there is room for one.
const REMEMBERED: usize = 2048;

/// The headers of a job in one line: all nonces of the first extranonce, then those of the next.
#[derive(Debug)]
pub struct Space {
    nonces: u128,
    extranonce_bytes: usize,
    /// The positions that nobody has claimed.
    rest: Mutex<std::ops::Range<u128>>,
}

/// Nonces of one header, which no other claim holds.
#[derive(Debug, PartialEq)]
pub struct Claim {
    pub extranonce: Vec<u8>,
    pub first: u64,
    pub count: u32,
}

impl Space {
    fn new(layout: Layout, extranonce_bytes: usize) -> Self {
        let end = layout.nonces() << (8 * extranonce_bytes.min(7));
        // Other miners may have the same job (on TrueChain they all do), and so may we after a restart.
        let start = if end >= 1 << 64 { fastrand::u128(..end / 2) >> 32 << 32 } else { 0 };
        Self { nonces: layout.nonces(), extranonce_bytes, rest: Mutex::new(start..end) }
    }

    /// Up to `wanted` nonces; none when the space is used up. It never wraps.
    pub fn claim(&self, wanted: u32) -> Option<Claim> {
        let mut rest = self.rest.lock().unwrap();
        if rest.is_empty() {
            return None;
        }
        let (roll, first) = (rest.start / self.nonces, rest.start % self.nonces);
        let count = u128::from(wanted).min(self.nonces - first);
        rest.start += count;
        let byte = |place: usize| roll.checked_shr(8 * place as u32).unwrap_or(0) as u8;
        let extranonce = (0..self.extranonce_bytes).rev().map(byte).collect();
        Some(Claim { extranonce, first: first as u64, count: count as u32 })
    }
}

/// The spaces of recent jobs. A job that is sent again, under whatever id, goes on where it stopped.
#[derive(Default)]
pub struct Spaces {
    recent: HashMap<Family, Arc<Space>>,
    older: HashMap<Family, Arc<Space>>,
}

type Family = (Algo, usize, [u8; 32]);

impl Spaces {
    pub fn of(&mut self, job: &Job) -> Arc<Space> {
        let (layout, bytes) = (job.algo.layout(), job.template.extranonce_bytes());
        let header = job.template.header(&vec![0; bytes]);
        // Jobs that differ only in their version share headers once that is rolled.
        let fixed = if job.algo.rolls_versions() { &header[4..] } else { &header };
        let family = (job.algo, bytes, sha256d(fixed));
        if self.recent.len() >= REMEMBERED {
            self.older = std::mem::take(&mut self.recent);
        }
        let revive = || self.older.remove(&family).unwrap_or_else(|| Arc::new(Space::new(layout, bytes)));
        self.recent.entry(family).or_insert_with(revive).clone()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{algo::Targets, engine::synthetic_job, pool::Template};

    #[test]
    fn a_job_sent_again_goes_on_where_it_stopped_and_another_does_not() {
        let job = synthetic_job(Algo::Decred, Targets::default(), 0);
        let other = |time| {
            let Template::Decred { mut header, extranonce } = (*job.template).clone() else { unreachable!() };
            header[136..140].copy_from_slice(&u32::to_le_bytes(time));
            Job { template: Arc::new(Template::Decred { header, extranonce }), ..job.clone() }
        };
        let mut spaces = Spaces::default();
        let first = spaces.of(&job).claim(100).unwrap();
        for time in 0..2000 {
            assert_eq!(spaces.of(&other(time)).claim(100).unwrap().first, 0);
        }
        let again = spaces.of(&Job { id: "renamed".into(), serial: 9, ..job.clone() }).claim(100).unwrap();
        assert_eq!(again, Claim { first: 100, ..first });
    }

    #[test]
    fn the_extranonce_has_exactly_the_size_asked_for() {
        for bytes in 0..=32 {
            assert_eq!(Space::new(Layout::Bitcoin, bytes).claim(1).unwrap().extranonce.len(), bytes);
        }
    }

    #[test]
    fn truehash_starts_at_a_random_nonce() {
        let starts = [(); 3].map(|()| Space::new(Layout::TrueChain, 0).claim(1).unwrap().first);
        assert!(starts[0] != starts[1] || starts[1] != starts[2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn unequal_devices_share_out_every_header_once_and_then_stop(
            sizes in prop::collection::vec(1u32 << 27..=u32::MAX, 1..=8),
            bytes in 0..=1usize,
        ) {
            let space = Space::new(Layout::Bitcoin, bytes);
            let mut next = 0u64;
            for claim in sizes.iter().cycle().map_while(|&size| space.claim(size)) {
                let roll = claim.extranonce.first().copied().unwrap_or(0);
                prop_assert_eq!(u64::from(roll) << 32 | claim.first, next);
                prop_assert!(claim.count > 0 && claim.first + u64::from(claim.count) <= 1 << 32);
                next += u64::from(claim.count);
            }
            prop_assert_eq!(next, 1 << (32 + 8 * bytes));
        }
    }
}
