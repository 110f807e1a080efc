//! What passes between a link and a *client*: the task that speaks to one pool or node, over one connection.
//!
//! A client reports jobs and answers commands. The link does the rest: serials, voiding, the share queue, one verdict
//! for each share, deadlines, counting, retries and failover. It may drop a client at any await, and does so a second
//! after it has moved on, or later for a node's blocks.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::{Job, Share};
use crate::{
    algo::{Algo, Audit, Hashrate, Metahash, Target},
    config::{Network, Pool},
    net::dial::DialError,
};

/// What a link gives to a client: its settings, and the channels between the two.
pub struct ClientSession {
    pub algo: Algo,
    pub pool: Pool,
    pub network: Network,
    /// The link bounds how many shares are in here.
    pub commands: mpsc::UnboundedReceiver<ClientCommand>,
    pub events: EventSender,
}

/// From the link to a client.
#[derive(Debug)]
pub enum ClientCommand {
    /// A share of one of this client's jobs, which counts as lost without a [`ClientEvent::Answer`] in 30 s.
    /// A block can still be accepted after that. A node also gets the blocks of its void jobs.
    Submit { share_id: u64, share: Share },
    /// The rig's rate, about once a second.
    Hashrate(Hashrate),
    /// A harder target to ask the pool for.
    SuggestTarget(Target),
}

/// From a client to the link. All text has been through [`safe_text`](super::redact::safe_text).
#[derive(Debug)]
pub enum ClientEvent {
    /// What the client waits for. If it goes 30 s without work, this is given as the cause.
    Waiting(String),
    /// A job. The link sets its serial, and `clean` too if the previous block has changed.
    Job(Job),
    /// All jobs so far are void, and there is no new one, for this reason.
    Idle(String),
    Answer {
        share_id: u64,
        answer: Answer,
    },
    /// The node has accepted the block with this id, which an earlier run had saved.
    SavedBlockAccepted(String),
    /// How long an answer other than a share's took.
    Latency(Duration),
    /// The pool holds a share against its own job's difficulty, whatever has come since.
    HonoursOldDifficulty,
    /// A farm server asks for a metahash. Dropping `reply` declines.
    Audit {
        audit: Audit,
        reply: oneshot::Sender<Metahash>,
    },
    /// No more jobs will come. A node's client still sends the blocks that are found on its earlier ones.
    Failed(Failure),
}

/// What a pool or node said to a share.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Accepted,
    Rejected(String),
    /// Rejected because shares come too fast.
    Throttled(String),
    /// Rejected by a pool that holds shares against a difficulty of which it states only the whole part.
    RoundedDifficulty,
    /// With the words of the pool or node, unless the client knew it without them.
    Stale(Option<String>),
    /// It could not be delivered.
    Lost(String),
}

/// Why a client ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// What happened and what to try, safe to show after the pool's address.
    pub reason: String,
    pub retry: Retry,
}

/// How the link goes on after a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// It may pass: reconnect once if the pool had given work, then go down the list.
    Soon,
    /// Somebody has to mend it, as with a refused login: go down the list at once.
    Slowly,
    /// No fault: after this wait, the next connection does something else, such as follow a redirect.
    Differently(Duration),
}

impl Failure {
    /// A failure that may pass by itself.
    pub fn transient(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), retry: Retry::Soon }
    }

    /// A failure that somebody has to mend.
    pub fn persistent(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), retry: Retry::Slowly }
    }
}

impl From<DialError> for Failure {
    fn from(error: DialError) -> Self {
        match error {
            DialError::Unreachable(reason) => Self::transient(reason),
            DialError::Misconfigured(reason) => Self::persistent(reason),
        }
    }
}

/// A client's way back to the link. Clones may go to other tasks.
#[derive(Clone)]
pub struct EventSender {
    /// The link's number for this connection.
    pub connection_id: u64,
    pub queue: mpsc::Sender<(u64, ClientEvent)>,
}

impl EventSender {
    /// Sends an event. It waits while the link is busy, which is what slows a pool that floods us.
    pub async fn send(&self, event: ClientEvent) {
        // With the link gone, this client is about to be dropped.
        let _ = self.queue.send((self.connection_id, event)).await;
    }
}
