//! Blocks of ours on the same parent, of which only one can win. A test network yields thousands a second.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use super::lock;
use crate::protocol::client::Answer;

/// The most blocks on one parent that are in hand: the one on its way, and those that follow should it be refused.
const MAX_IN_HAND: usize = 4;
/// How long a parent stays settled. That outlasts the late blocks of a farm's rigs, and lets a node ask for the same
/// parent again, as dcrd does when a block lacks votes.
const SETTLED_FOR: Duration = Duration::from_secs(60);

/// Until when a parent is settled. Whoever holds the lock is sending a block on it.
type Turn = Arc<tokio::sync::Mutex<Option<Instant>>>;

#[derive(Default)]
pub struct SiblingBlocks(Mutex<HashMap<[u8; 32], Turn>>);

impl SiblingBlocks {
    /// Runs `send` after the earlier blocks on this parent, unless the node has by then taken one of them or said that
    /// another was first. Where not `only_one_wins`, such an answer does not stop the others.
    pub async fn in_turn(&self, parent: [u8; 32], only_one_wins: bool, send: impl Future<Output = Answer>) -> Answer {
        let Some(turn) = self.join(parent) else { return Answer::Stale(None) };
        let mut settled_until = turn.lock().await;
        if is_settled(*settled_until) {
            return Answer::Stale(None);
        }
        let answer = send.await;
        if only_one_wins && matches!(answer, Answer::Accepted | Answer::Stale(_)) {
            *settled_until = Some(Instant::now() + SETTLED_FOR);
        }
        answer
    }

    fn join(&self, parent: [u8; 32]) -> Option<Turn> {
        let mut turns = lock(&self.0);
        if !turns.contains_key(&parent) {
            turns.retain(|_, turn| Arc::strong_count(turn) > 1 || turn.try_lock().is_ok_and(|end| is_settled(*end)));
        }
        let turn = turns.entry(parent).or_default();
        (Arc::strong_count(turn) <= MAX_IN_HAND).then(|| turn.clone())
    }
}

fn is_settled(until: Option<Instant>) -> bool {
    until.is_some_and(|end| Instant::now() < end)
}
