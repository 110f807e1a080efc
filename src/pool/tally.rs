//! What a pool has made of one connection's shares, and when that is reason to leave it.

use std::time::Duration;

use tokio::time::Instant;

use super::failover::Performance;
use crate::{algo::Algo, protocol::client::Failure};

/// This many shares in a row without an answer fail the connection.
const MAX_UNANSWERED: u32 = 3;
/// So do this many refused in a row, which is fewer than it takes for a pool to ban us.
const MAX_REFUSED: u32 = 10;
/// The same for a pool that mining has just returned to, until it accepts a share. A fallback is known to work.
const MAX_REFUSED_AFTER_RETURN: u32 = 3;
/// Stale shares count as refused only once they have gone on for this long, since the next job usually ends them.
const STALE_BURST: Duration = Duration::from_secs(30);
/// How long a connection that was sent no share must give work to count as one that earned.
const BRIEF: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Tally {
    was_probe: bool,
    accepted: usize,
    /// The shares that were refused, stale or unanswered.
    unpaid: usize,
    unanswered_in_a_row: u32,
    refused_in_a_row: u32,
    /// The first stale answer since the latest accepted share.
    stale_since: Option<Instant>,
}

impl Tally {
    pub fn new(is_probe: bool) -> Self {
        Self { was_probe: is_probe, ..Self::default() }
    }

    pub fn has_accepted(&self) -> bool {
        self.accepted > 0
    }

    /// Notes any answer.
    pub fn answered(&mut self) {
        self.unanswered_in_a_row = 0;
    }

    pub fn accepted(&mut self) {
        self.accepted += 1;
        self.refused_in_a_row = 0;
        self.stale_since = None;
    }

    pub fn unanswered(&mut self) {
        self.unpaid += 1;
        self.unanswered_in_a_row += 1;
    }

    /// Counts a share that the pool called stale although its job was open.
    pub fn stale(&mut self, reason: &str, algo: Algo, now: Instant) -> Result<(), Failure> {
        if now < *self.stale_since.get_or_insert(now) + STALE_BURST {
            self.unpaid += 1;
            return Ok(());
        }
        self.refused(reason, algo)
    }

    pub fn refused(&mut self, reason: &str, algo: Algo) -> Result<(), Failure> {
        self.unpaid += 1;
        self.refused_in_a_row += 1;
        let limit = if self.was_probe && !self.has_accepted() { MAX_REFUSED_AFTER_RETURN } else { MAX_REFUSED };
        if self.refused_in_a_row < limit {
            return Ok(());
        }
        let advice = if self.accepted > self.unpaid {
            String::new()
        } else {
            format!("; is this port for {algo}, and does the pool need a difficulty_multiplier?")
        };
        Err(Failure::persistent(format!(
            "it refused {limit} shares in a row that the CPU had confirmed ({reason}){advice}"
        )))
    }

    /// Fails if the pool has stopped answering.
    pub fn check_answers(&self) -> Result<(), Failure> {
        if self.unanswered_in_a_row >= MAX_UNANSWERED {
            return Err(Failure::transient(format!("it left {MAX_UNANSWERED} shares in a row unanswered")));
        }
        Ok(())
    }

    /// What the connection came to, if it ends with `awaited` shares still unanswered.
    pub fn performance(&self, worked_for: Option<Duration>, awaited: usize) -> Performance {
        match worked_for {
            None => Performance::NoWork,
            Some(_) if self.unpaid + awaited > self.accepted => Performance::Wasted,
            Some(time) if self.has_accepted() || time >= BRIEF => Performance::Earned(time),
            Some(_) => Performance::Brief,
        }
    }
}
