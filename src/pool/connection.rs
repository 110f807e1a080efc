//! The link's side of one connection: its open jobs, its shares, and whether it is healthy.
//!
//! A pool is healthy when it gives work and takes shares, not when its socket is open.

use std::{
    collections::VecDeque,
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tokio::{sync::mpsc, task::JoinHandle, time::Instant};
use tracing::warn;

use super::{
    failover::Performance,
    queue::{ANSWER_TIMEOUT, ShareQueue},
    status::Publisher,
    tally::Tally,
};
use crate::{
    config::Protocol,
    net::dial::Dial,
    protocol::{
        Job, Outcome, Share,
        client::{Answer, ClientCommand, ClientEvent, ClientSession, Failure},
        family, node,
        stratum::client::{self, SharedQuirks},
    },
};

/// How long a connection may be without work, from its start or from when it went idle.
const WORK_TIMEOUT: Duration = Duration::from_secs(30);
/// A node is polled, and may rightly give the same work for long. Where the chain's block time is known, a node whose
/// work has not changed in the time of this many blocks is taken to be stuck.
const MAX_MISSED_BLOCKS: u32 = 30;
/// How many jobs stay open for shares.
const MAX_OPEN_JOBS: usize = 64;
/// The same for a node, each of whose jobs holds a block's worth of transactions.
const MAX_OPEN_NODE_JOBS: usize = 4;

/// How long a connection that we leave has to get its answers.
pub const GRACE: Duration = Duration::from_secs(1);
/// The same for a node. A farm's rigs mine its job through an outage of 30 s, and their shares may be 10 s late.
const NODE_GRACE: Duration = Duration::from_secs(45);

/// Why a share is lost whose connection has gone.
pub const CLOSED: &str = "its connection was closed";

pub struct Connection {
    pub id: u64,
    /// An index into the profile's pools.
    pub pool: usize,
    pub protocol: Protocol,
    /// What it waits for, while it has no work.
    pub waiting_for: String,
    /// When its time is up, once the link has moved on.
    pub leaves_at: Option<Instant>,
    /// See [`ClientEvent::HonoursOldDifficulty`].
    pub honours_old_difficulty: bool,
    /// When all its shares get their verdicts, once the link is closing.
    closes_at: Option<Instant>,
    commands: mpsc::UnboundedSender<ClientCommand>,
    task: JoinHandle<()>,
    /// The jobs that are open for shares, oldest first. Empty while there is no work.
    open: VecDeque<Arc<Job>>,
    /// The serials that it has given to the owner.
    published: Option<RangeInclusive<u64>>,
    shares: ShareQueue,
    /// How long it may go without a new job.
    job_timeout: Duration,
    /// When the latest job came, or the wait for work began.
    since: Instant,
    working_since: Option<Instant>,
    tally: Tally,
}

impl Connection {
    /// Starts the pool's or node's client as a task of its own. `commands` leads to `session`.
    pub fn start(
        pool: usize,
        is_probe: bool,
        mut session: ClientSession,
        commands: mpsc::UnboundedSender<ClientCommand>,
        dial: Dial,
        quirks: SharedQuirks,
        now: Instant,
    ) -> Self {
        let protocol = session.pool.url.protocol;
        let job_timeout = match protocol {
            Protocol::Stratum => session.network.job_timeout,
            Protocol::Node => {
                let block_time = session.algo.spec().epochs.and_then(|rule| rule.block_time());
                block_time.map_or(Duration::MAX, |time| time * MAX_MISSED_BLOCKS)
            }
        };
        Self {
            id: session.events.connection_id,
            pool,
            protocol,
            waiting_for: "connecting".into(),
            leaves_at: None,
            honours_old_difficulty: false,
            closes_at: None,
            commands,
            task: tokio::spawn(async move {
                let failure = match protocol {
                    Protocol::Stratum => client::run(&mut session, dial, quirks).await,
                    Protocol::Node => node::run(&mut session).await,
                };
                session.events.send(ClientEvent::Failed(failure)).await;
            }),
            open: VecDeque::new(),
            published: None,
            shares: ShareQueue::default(),
            job_timeout,
            since: now,
            working_since: None,
            tally: Tally::new(is_probe),
        }
    }

    pub fn send(&self, command: ClientCommand) {
        // A client that has ended is about to say so.
        let _ = self.commands.send(command);
    }

    /// Opens a job and voids those that it replaces.
    pub fn add_job(&mut self, mut job: Job, now: Instant) {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        job.serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let latest = self.open.back();
        // The same template again is a change of difficulty, which does not show that the pool follows the chain.
        if latest.is_none_or(|latest| !Arc::ptr_eq(&latest.template, &job.template)) {
            self.since = now;
        }
        job.clean |= latest.is_none_or(|latest| latest.previous != job.previous);
        // A pool knows a job by its id: sent again it stays open, and with other contents it replaces the old one.
        self.open.retain(|old| if old.id == job.id { old.has_same_headers(&job) } else { !job.clean });
        let max_open = if self.protocol == Protocol::Node { MAX_OPEN_NODE_JOBS } else { MAX_OPEN_JOBS };
        if self.open.len() == max_open {
            self.open.pop_front();
        }
        self.open.push_back(Arc::new(job));
        self.working_since.get_or_insert(now);
    }

    /// The latest job, for the owner. The first voids whatever the link gave before.
    pub fn publish(&mut self, now: Instant) -> Option<Arc<Job>> {
        if self.published.is_none() {
            // A probe's job may be older than the last one published, and serials count up.
            let (first, since) = (Job { clean: true, ..Job::clone(self.open.back()?) }, self.since);
            self.add_job(first, now);
            self.since = since;
        }
        let job = self.open.back()?;
        self.published = Some(self.published.as_ref().map_or(job.serial, |serials| *serials.start())..=job.serial);
        Some(job.clone())
    }

    /// Voids all jobs.
    pub fn go_idle(&mut self, reason: String, now: Instant) {
        if self.has_work() {
            self.since = now;
        }
        self.open.clear();
        self.waiting_for = reason;
    }

    pub fn has_work(&self) -> bool {
        !self.open.is_empty()
    }

    /// Since when it has given work, if it does now.
    pub fn working_since(&self) -> Option<Instant> {
        self.working_since.filter(|_| self.has_work())
    }

    pub fn has_given_work(&self) -> bool {
        self.working_since.is_some()
    }

    /// Whether the share is of one of this connection's jobs.
    pub fn owns(&self, share: &Share) -> bool {
        self.published.as_ref().is_some_and(|serials| serials.contains(&share.job.serial))
    }

    pub fn holds_shares(&self) -> bool {
        !self.shares.is_empty()
    }

    /// How long the share that has waited longest for its answer has done so.
    pub fn longest_wait(&self, now: Instant) -> Duration {
        self.shares.oldest_sent().map_or(Duration::ZERO, |sent| now - sent)
    }

    pub fn submit(&mut self, share: Share, publisher: &mut Publisher) {
        if let Some(crowded_out) = self.shares.add(share) {
            publisher.verdict(self.pool, crowded_out, Outcome::Lost("too many shares were waiting".into()));
        }
    }

    /// Gives a share its verdict. `excused` keeps a refusal from counting against the pool.
    pub fn on_answer(
        &mut self,
        share_id: u64,
        answer: Answer,
        excused: bool,
        publisher: &mut Publisher,
        now: Instant,
    ) -> Result<(), Failure> {
        if let Some(block) = self.shares.take_lost_block(share_id)
            && answer == Answer::Accepted
        {
            publisher.late_block(self.pool, block.block_id(), Some(block));
        }
        let Some((share, sent)) = self.shares.answered(share_id) else { return Ok(()) };
        self.tally.answered();
        // A share that went out of date on its way says nothing about the pool, and a node bans nobody.
        let (algo, counts) = (share.job.algo, !excused && self.protocol == Protocol::Stratum && self.wants(&share));
        let mut health = Ok(());
        let outcome = match answer {
            Answer::Accepted => {
                self.tally.accepted();
                Outcome::Accepted { latency: now - sent }
            }
            Answer::Rejected(reason) | Answer::Throttled(reason) => {
                let other = family(algo).easily_confused_with().filter(|_| !self.tally.has_accepted());
                let hint = other.map(|other| format!("; if it takes none, its coin may need -a {other}"));
                warn!("Share rejected by {}: {reason}{}", publisher.pool(self.pool).url, hint.unwrap_or_default());
                if counts {
                    health = self.tally.refused(&reason, algo);
                }
                Outcome::Rejected(reason)
            }
            Answer::RoundedDifficulty => Outcome::Rejected("the pool states its difficulty rounded down".into()),
            Answer::Stale(words) => {
                if counts {
                    health = self.tally.stale(words.as_deref().unwrap_or("stale"), algo, now);
                }
                Outcome::Stale(words)
            }
            Answer::Lost(reason) => Outcome::Lost(reason),
        };
        publisher.verdict(self.pool, share, outcome);
        health
    }

    /// Does what is due by now. `gap` is the least time between shares.
    pub fn tick(&mut self, gap: Duration, publisher: &mut Publisher, now: Instant) -> Result<(), Failure> {
        while let Some(share) = self.shares.next_overdue(now) {
            self.tally.unanswered();
            let reason = format!("no answer in {} s", ANSWER_TIMEOUT.as_secs());
            warn!("Share lost at {}: {reason}", publisher.pool(self.pool).url);
            publisher.verdict(self.pool, share, Outcome::Lost(reason));
        }
        if self.leaves_at.is_none() {
            self.tally.check_answers()?;
        }
        while let Some(share) = self.shares.next_due(gap, now) {
            if self.wants(&share) {
                let share_id = self.shares.record(share.clone(), now);
                self.send(ClientCommand::Submit { share_id, share });
            } else {
                publisher.verdict(self.pool, share, Outcome::Stale(None));
            }
        }
        match self.work_deadline() {
            Some(deadline) if deadline <= now && self.has_work() => {
                Err(Failure::transient(format!("no new job in {} s", self.job_timeout.as_secs())))
            }
            Some(deadline) if deadline <= now => {
                Err(Failure::transient(format!("no work in {} s: {}", WORK_TIMEOUT.as_secs(), self.waiting_for)))
            }
            _ => Ok(()),
        }
    }

    /// When [`Self::tick`] next has something to do, or the connection is to be dropped.
    pub fn deadline(&self, gap: Duration, now: Instant) -> Option<Instant> {
        [self.shares.deadline(gap, now), self.work_deadline(), self.ends_at()].into_iter().flatten().min()
    }

    /// Whether it stays after a failure. A node's client saves and sends the blocks of its jobs even then.
    pub fn takes_late_blocks(&self) -> bool {
        self.protocol == Protocol::Node && self.published.is_some()
    }

    /// Starts the time that it has for its last shares.
    pub fn leave(&mut self, now: Instant) {
        let time = if self.takes_late_blocks() { NODE_GRACE } else { GRACE };
        self.leaves_at.get_or_insert(now + time);
    }

    pub fn close(&mut self, now: Instant) {
        self.closes_at.get_or_insert(now + GRACE);
    }

    /// When its shares get their verdicts. A node's wait for their answers, each with its own deadline, unless the link
    /// is closing.
    fn ends_at(&self) -> Option<Instant> {
        match (self.takes_late_blocks(), self.shares.is_empty()) {
            (true, false) => self.closes_at,
            (true, true) if self.shares.has_lost_blocks() => None,
            _ => self.closes_at.or(self.leaves_at),
        }
    }

    /// Gives up on its shares if its time is up, and says whether it can be dropped. A node's stays until each block
    /// has its ruling.
    pub fn is_done(&mut self, publisher: &mut Publisher, now: Instant) -> bool {
        let is_time_up = self.ends_at().is_some_and(|time| time <= now);
        if is_time_up {
            self.lose_shares(publisher);
        }
        let awaits_ruling = self.takes_late_blocks() && self.shares.has_lost_blocks();
        (is_time_up || self.closes_at.is_some()) && self.shares.is_empty() && !awaits_ruling
    }

    pub fn performance(&self, now: Instant) -> Performance {
        self.tally.performance(self.working_since.map(|since| now - since), self.shares.awaited())
    }

    /// Counts all its shares as lost. They cannot go anywhere else.
    pub fn lose_shares(&mut self, publisher: &mut Publisher) {
        let left = self.shares.take_all();
        if !left.is_empty() {
            warn!("Shares lost with the connection to {}: {}", publisher.pool(self.pool).url, left.len());
        }
        for share in left {
            publisher.verdict(self.pool, share, Outcome::Lost(CLOSED.into()));
        }
    }

    /// Whether a share is still worth sending.
    fn wants(&self, share: &Share) -> bool {
        let open = self.open.iter().rev().any(|job| job.serial == share.job.serial);
        if share.solves_block() {
            // A block that came second can still win the race, which a node is there to try.
            return open || self.protocol == Protocol::Node;
        }
        let (true, Some(newest)) = (open, self.open.back()) else { return false };
        // Pools disagree on whether the job's difficulty or the newest one counts, so a share must meet both.
        let meets_newest = self.honours_old_difficulty || newest.targets.met_by(&share.digest);
        meets_newest && share.job.targets.met_by(&share.digest)
    }

    /// When it fails unless a new job has come.
    fn work_deadline(&self) -> Option<Instant> {
        let timeout = if self.has_work() { self.job_timeout } else { WORK_TIMEOUT };
        self.since.checked_add(timeout).filter(|_| self.leaves_at.is_none())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}
