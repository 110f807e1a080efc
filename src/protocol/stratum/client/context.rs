//! What the client of every dialect needs: requests matched to answers, output, and a limit on what a pool can make
//! us log.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;
use tracing::{info, warn};

use super::{OptionalRequest, Quirks};
use crate::{
    algo::{Algo, Epoch, Hashrate},
    config::Pool,
    net::rate_limit::RateLimit,
    protocol::{
        Job,
        client::{Answer, ClientEvent, Failure},
        redact,
        wire::{Cause, Malformed, Message, Refusal},
    },
};

const AGENT: &str = concat!("hashdeck/", env!("CARGO_PKG_VERSION"));

/// How many requests may wait for an answer. It is more than the link has in flight.
const MAX_PENDING: usize = 2048;
const RECENT_BLOCKS: usize = 4;
/// The limit on log lines: ten at once, then one every ten seconds.
const LOG_COST: Duration = Duration::from_secs(10);
const LOG_BURST: Duration = Duration::from_secs(100);

/// The state of one connection that does not depend on its dialect.
pub struct ClientContext {
    pub algo: Algo,
    pub pool: Pool,
    pub quirks: Quirks,
    /// The time of what is being handled.
    pub now: Instant,
    /// The rig's latest rate.
    pub hashrate: Hashrate,
    /// Whether the pool has announced the audit extension.
    pub is_farm_server: bool,
    /// The protocol sets this once the pool has shown that it speaks the dialect. Until then, a failure or a few
    /// seconds of silence lead to the family's next dialect.
    pub dialect_confirmed: bool,
    /// When the protocol wants to be woken, as for a keep-alive.
    pub wake_at: Option<Instant>,
    /// Slow work that the protocol wants done off the async threads. Nothing is read meanwhile, and then it is woken.
    pub blocking_task: Option<Box<dyn FnOnce() + Send>>,
    /// Whether any message has come.
    pub(super) has_heard_pool: bool,
    /// Bytes for the pool.
    pub(super) unsent: Vec<u8>,
    /// Events for the link.
    pub(super) events: Vec<ClientEvent>,
    /// The epochs and heights of the latest jobs, newest first. An audit must be of one of them.
    pub(super) recent_blocks: Vec<(Epoch, u64)>,
    last_id: u64,
    pending: BTreeMap<u64, (Request, Instant)>,
    log_limit: RateLimit,
}

/// A request that waits for its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Subscribe,
    Login,
    Optional(OptionalRequest),
    Share {
        share_id: u64,
    },
    /// One of the dialect's own, by its method.
    Other(&'static str),
}

impl ClientContext {
    pub(super) fn new(algo: Algo, pool: Pool, quirks: Quirks, now: Instant) -> Self {
        Self {
            algo,
            pool,
            quirks,
            now,
            hashrate: Hashrate(0.0),
            is_farm_server: false,
            dialect_confirmed: false,
            wake_at: None,
            blocking_task: None,
            has_heard_pool: false,
            unsent: Vec::new(),
            events: Vec::new(),
            recent_blocks: Vec::new(),
            last_id: 0,
            pending: BTreeMap::new(),
            log_limit: RateLimit::new(LOG_BURST),
        }
    }

    /// Sends a request. `line` writes it for the id that it is given.
    pub fn request(&mut self, request: Request, line: impl FnOnce(u64) -> String) {
        self.last_id += 1;
        self.pending.insert(self.last_id, (request, self.now));
        if self.pending.len() > MAX_PENDING {
            self.pending.pop_first();
        }
        self.write(&line(self.last_id));
    }

    /// The request that this message answers, unless that has had an answer already.
    pub fn take_request(&mut self, answer: &Message) -> Option<Request> {
        let (request, sent) = self.pending.remove(&answer.numeric_id()?)?;
        if request == Request::Login {
            self.report(ClientEvent::Latency(self.now - sent));
        }
        Some(request)
    }

    /// Sends a line that needs no answer.
    pub fn write(&mut self, line: &str) {
        self.unsent.extend(line.as_bytes());
    }

    pub fn report(&mut self, event: ClientEvent) {
        self.events.push(event);
    }

    /// Gives the link a job.
    pub fn report_job(&mut self, job: Job) {
        let block = (job.epoch.clone(), job.height.unwrap_or(0));
        if self.recent_blocks.first() != Some(&block) {
            self.recent_blocks.insert(0, block);
            self.recent_blocks.truncate(RECENT_BLOCKS);
        }
        self.report(ClientEvent::Job(Job { name: self.safe_text(&job.id), ..job }));
    }

    /// Says why a job cannot be mined. Mining goes on with the one before, if there is one.
    pub fn ignore_job(&mut self, why: &Malformed) {
        let ignored = format!("ignored a job in which {why}");
        self.warn(&ignored);
        self.wait_for(&ignored);
    }

    /// Says why a job cannot be mined, for a pool at which it has ended the one before all the same.
    pub fn refuse_job(&mut self, why: &Malformed) {
        let refused = format!("refused a job in which {why}");
        self.warn(&refused);
        self.report(ClientEvent::Idle(refused));
    }

    /// Tells the link what the connection waits for.
    pub fn wait_for(&mut self, what: &str) {
        self.report(ClientEvent::Waiting(what.into()));
    }

    /// The pool's text, made safe to show.
    pub fn safe_text(&self, text: &str) -> String {
        redact::safe_text(text, &self.pool.pass)
    }

    pub fn warn(&mut self, text: &str) {
        if self.log_limit.spend(LOG_COST, self.now) {
            warn!("{}: {text}", self.pool.url);
        }
    }

    pub fn info(&mut self, text: &str) {
        if self.log_limit.spend(LOG_COST, self.now) {
            info!("{}: {text}", self.pool.url);
        }
    }

    /// The name and version that the miner gives.
    pub fn agent(&self) -> &str {
        self.pool.agent.as_deref().unwrap_or(AGENT)
    }

    /// Fails if the pool turns us away for a reason that passes by itself.
    pub fn check_available(&mut self, refusal: &Refusal) -> Result<(), Failure> {
        if matches!(refusal.cause, Cause::Unavailable | Cause::TooFast) {
            self.dialect_confirmed = true;
            return Err(Failure::transient(format!("it takes no miner just now ({})", self.safe_text(&refusal.text))));
        }
        Ok(())
    }

    /// Fails if the pool has refused the login.
    pub fn on_login_answer(&mut self, refusal: Option<Refusal>) -> Result<(), Failure> {
        let Some(refusal) = refusal else { return Ok(()) };
        self.check_available(&refusal)?;
        let text = self.safe_text(&refusal.text);
        Err(Failure::persistent(format!("it refused the login ({text}); check the user and the password")))
    }

    /// Passes the pool's answer to a share on to the link. Without a refusal, the share is accepted.
    pub fn on_share_answer(&mut self, share_id: u64, refusal: Option<Refusal>) -> Result<(), Failure> {
        let Some(Refusal { cause, text }) = refusal else {
            self.quirks.redirects_in_a_row = 0;
            self.report(ClientEvent::Answer { share_id, answer: Answer::Accepted });
            return Ok(());
        };
        let text = self.safe_text(&text);
        let answer = match cause {
            Cause::Stale => Answer::Stale(Some(text.clone())),
            Cause::TooFast => Answer::Throttled(text.clone()),
            _ => Answer::Rejected(text.clone()),
        };
        self.report(ClientEvent::Answer { share_id, answer });
        // A second login on the same connection would make yiimp hang up.
        if cause == Cause::Unauthorized {
            return Err(Failure::transient(format!("the login has lapsed ({text})")));
        }
        Ok(())
    }

    /// The failure of a pool that hangs up instead of answering the login.
    pub fn hung_up_at_login(&self, how: &str) -> Failure {
        let reason = format!("{how} at the login, which it probably refused; check the user and the password");
        // Where the login comes first, a tunnel whose far end is down looks the same.
        if self.has_heard_pool { Failure::persistent(reason) } else { Failure::transient(reason) }
    }

    /// The failure of a pool that hangs up before it has answered anything.
    pub fn hung_up_at_once(&self, how: &str) -> Failure {
        let hint =
            if self.pool.url.tls || self.has_heard_pool { "" } else { "; if this port uses TLS, try stratum+ssl://" };
        Failure::transient(format!("{how} before any answer{hint}"))
    }
}
