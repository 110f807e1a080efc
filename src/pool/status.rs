//! What the link tells its owner: events in order, and the status of each pool.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use tokio::time::Instant;
use tracing::warn;

use super::LinkEvent;
use crate::{
    config::Pool,
    net::rate_limit::RateLimit,
    protocol::{Job, Outcome, Share, Verdict},
    text,
    view::snapshot::{LinkStatus, PoolState, PoolStatus},
};

/// Counts are published no more often than this. A change of state is published at once.
const COUNTS_INTERVAL: Duration = Duration::from_millis(100);
const REASONS_KEPT: usize = 8;
const ORIGINS_KEPT: usize = 8;
/// The limit on lines about blocks that earned nothing, of which a test network has thousands: ten at once, then one
/// every ten seconds.
const BLOCK_LOG_COST: Duration = Duration::from_secs(10);
const BLOCK_LOG_BURST: Duration = Duration::from_secs(100);

/// The events that wait to go to the owner, and the status that is built up for it.
pub struct Publisher {
    pub events: VecDeque<LinkEvent>,
    status: LinkStatus,
    /// When the status is to be published, if it has changed.
    due: Option<Instant>,
    /// The latest changes of pool, newest first: the first job's serial, and the pool.
    origins: VecDeque<(u64, usize)>,
    block_log_limit: RateLimit,
}

impl Publisher {
    pub fn new(pools: &[Pool]) -> Self {
        let standby = |pool: &Pool| PoolStatus {
            url: pool.url.to_string(),
            name: pool.name.clone(),
            user: if pool.user_is_secret() { String::new() } else { text::clean(&pool.user) },
            tls: pool.url.tls,
            ..PoolStatus::default()
        };
        let status = LinkStatus { pools: pools.iter().map(standby).collect(), ..LinkStatus::default() };
        let block_log_limit = RateLimit::new(BLOCK_LOG_BURST);
        Self { events: VecDeque::new(), status, due: None, origins: VecDeque::new(), block_log_limit }
    }

    pub fn pool(&self, pool: usize) -> &PoolStatus {
        &self.status.pools[pool]
    }

    /// A pool's status, for changes that can be published a moment later.
    pub fn pool_mut(&mut self, pool: usize) -> &mut PoolStatus {
        self.due.get_or_insert_with(|| Instant::now() + COUNTS_INTERVAL);
        &mut self.status.pools[pool]
    }

    pub fn set_state(&mut self, pool: usize, state: PoolState, detail: &str) {
        let status = &mut self.status.pools[pool];
        if (status.state, status.detail.as_str()) != (state, detail) {
            let up = matches!(state, PoolState::Connected | PoolState::Probing);
            status.connected_since = up.then(|| status.connected_since.unwrap_or_else(jiff::Timestamp::now));
            status.state = state;
            status.detail = detail.into();
            self.due = Some(Instant::now());
        }
    }

    pub fn set_current(&mut self, pool: usize, max_shares_per_second: Option<f64>) {
        if (self.status.current, self.status.max_shares_per_second) != (pool, max_shares_per_second) {
            self.status.current = pool;
            self.status.max_shares_per_second = max_shares_per_second;
            self.due = Some(Instant::now());
        }
    }

    pub fn job(&mut self, pool: usize, job: Arc<Job>) {
        if self.origins.front().is_none_or(|(_, latest)| *latest != pool) {
            self.origins.push_front((job.serial, pool));
            self.origins.truncate(ORIGINS_KEPT);
        }
        self.events.push_back(LinkEvent::Job(job));
    }

    /// The pool to count a share against after its connection has gone.
    pub fn origin(&self, share: &Share) -> usize {
        self.origins.iter().find(|(first, _)| *first <= share.job.serial).map_or(self.status.current, |origin| origin.1)
    }

    /// Counts a share against a pool, and queues its verdict.
    pub fn verdict(&mut self, pool: usize, share: Share, outcome: Outcome) {
        let (status, verdict) = (self.pool_mut(pool), Verdict { share, outcome });
        verdict.count_in(&mut status.shares);
        match &verdict.outcome {
            Outcome::Accepted { latency } => {
                status.latency_ms = Some(latency.as_secs_f64() * 1e3);
                status.last_share = Some(jiff::Timestamp::now());
            }
            Outcome::Rejected(reason) | Outcome::Stale(Some(reason)) | Outcome::Lost(reason) => {
                count_reason(&mut status.reasons, reason)
            }
            Outcome::Stale(None) => {}
        }
        if verdict.share.solves_block() {
            self.log_unpaid_block(pool, &verdict);
        }
        self.events.push_back(LinkEvent::Verdict(verdict));
    }

    /// Counts a block that was accepted after its share was counted as lost, or that an earlier run had saved.
    pub fn late_block(&mut self, pool: usize, block: String, lost_share: Option<Share>) {
        self.pool_mut(pool).shares.count_late_block(lost_share.is_some());
        self.events.push_back(LinkEvent::LateBlock { block, lost_share });
    }

    fn log_unpaid_block(&mut self, pool: usize, Verdict { share, outcome }: &Verdict) {
        let fate = match outcome {
            Outcome::Accepted { .. } => return,
            Outcome::Stale(None) => "came too late".into(),
            Outcome::Stale(Some(reason)) => format!("came too late: {reason}"),
            Outcome::Rejected(reason) => format!("was rejected: {reason}"),
            Outcome::Lost(reason) => format!("counts as lost: {reason}"),
        };
        if self.block_log_limit.spend(BLOCK_LOG_COST, Instant::now()) {
            warn!("{}: block {} {fate}", self.pool(pool).url, share.block_id());
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Queues the status if it has changed and is due by `then`.
    pub fn publish(&mut self, then: Instant) {
        if self.due.take_if(|due| *due <= then).is_some() {
            self.events.push_back(LinkEvent::Status(self.status.clone()));
        }
    }
}

/// Counts a reason, and keeps the commonest first. A new one takes the place of the rarest.
fn count_reason(reasons: &mut Vec<(String, u64)>, reason: &str) {
    match reasons.iter_mut().find(|(known, _)| known == reason) {
        Some((_, count)) => *count += 1,
        None => {
            reasons.truncate(REASONS_KEPT - 1);
            reasons.push((reason.into(), 1));
        }
    }
    reasons.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
}
