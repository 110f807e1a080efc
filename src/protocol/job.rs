//! Jobs, shares and verdicts, whatever protocol carried them. Byte order is settled before this point.

use std::{any::Any, ops::Range, sync::Arc, time::Duration};

use super::{Template, family, field};
use crate::{
    algo::{Algo, Digest, Epoch, Target, Targets, Work, chains::Order},
    text,
    view::snapshot::ShareCounts,
};

/// Something to mine on. A change of difficulty or version mask comes as a new `Job` with the same headers.
#[derive(Clone, Debug)]
pub struct Job {
    pub algo: Algo,
    /// The pool's name for it, exactly as sent: opaque, and free to repeat.
    pub id: String,
    /// The id, safe to show.
    pub name: String,
    /// A number that counts up within the process, so that a share finds its own connection and job or none.
    pub serial: u64,
    pub template: Arc<Template>,
    /// The epoch of its block; the default one for an algorithm that has none.
    pub epoch: Epoch,
    /// The nonces that are ours in each header: all of them, unless the pool fixes a prefix.
    pub nonces: Range<u128>,
    /// What a hash must meet to be submitted.
    pub targets: Targets,
    /// The network's target, where known. A hash that meets it is always submitted.
    pub block: Option<Target>,
    /// The version bits that the pool lets us roll (BIP 310).
    pub version_mask: u32,
    pub height: Option<u64>,
    /// The hash of the block that it builds on, where known. When that changes, all earlier jobs are void.
    pub previous: Option<[u8; 32]>,
    /// Whether it voids every earlier job of its link.
    pub clean: bool,
    /// Whatever else its protocol needs in order to submit a share, such as a block's transactions.
    pub attachment: Option<Arc<dyn Any + Send + Sync>>,
}

impl Job {
    /// A job on all nonces of these headers. The protocol goes on to set whatever else it knows.
    pub fn new(algo: Algo, id: String, template: Template) -> Self {
        Self {
            algo,
            name: text::clean(&id),
            id,
            serial: 0,
            template: Arc::new(template),
            epoch: Epoch::default(),
            nonces: 0..algo.header_format().nonces(),
            targets: Targets::default(),
            block: None,
            version_mask: 0,
            height: None,
            previous: None,
            clean: false,
            attachment: None,
        }
    }

    /// What is worth submitting: a share or a block.
    pub fn wanted(&self) -> Targets {
        self.targets.or(Targets([self.block, None]))
    }

    /// The work for one extranonce, which is [`Template::extranonce_bytes`] long.
    pub fn work(&self, extranonce: &[u8]) -> Work {
        self.work_on(self.template.header(extranonce)).with_version_mask(self.version_mask)
    }

    /// The order of the stages in all its headers, for an algorithm of the X16 family.
    pub fn order(&self) -> Option<Order> {
        if !self.algo.has_orders() {
            return None;
        }
        self.work_on(self.template.header(&vec![0; self.template.extranonce_bytes()])).setup.order()
    }

    /// Hashes one of its headers, with the nonce in place.
    pub fn hash(&self, solved: &[u8]) -> Digest {
        self.work_on(solved[..self.algo.header_format().header_bytes()].to_vec()).setup.hash(solved)
    }

    /// The version bits to roll on it where the pool grants `mask`: none if its own version has one of those set. Pools
    /// put a share's bits into the version by BIP 310, by OR or by XOR, and then no bits are right for all three.
    pub fn rollable(&self, mask: u32) -> u32 {
        match &*self.template {
            Template::Coinbase(template) if template.version & mask == 0 => mask,
            _ => 0,
        }
    }

    /// Whether the two jobs hold the same hashes, whatever their ids and targets.
    pub fn has_same_headers(&self, other: &Self) -> bool {
        self.template == other.template
            && self.nonces == other.nonces
            && self.epoch == other.epoch
            && self.height == other.height
    }

    fn work_on(&self, header: Vec<u8>) -> Work {
        Work::in_epoch(self.algo, header, self.epoch.clone(), self.height.unwrap_or(0))
    }
}

/// A hash that the CPU confirmed. It carries its job, so it can only go back where that came from.
#[derive(Clone, Debug)]
pub struct Share {
    pub job: Arc<Job>,
    pub extranonce: Vec<u8>,
    /// The bytes that were hashed. Nonce, time and version are read from here.
    pub solved: Vec<u8>,
    pub digest: Digest,
    /// The device or rig that found it; the link only hands it back.
    pub finder: usize,
    /// How many hashes such a share takes on average.
    pub weight: f64,
}

impl Share {
    /// The bits in which its version differs from its job's.
    pub fn rolled_bits(&self) -> u32 {
        match &*self.job.template {
            Template::Coinbase(job) => job.version ^ field(&self.solved, 0),
            Template::Header { .. } => 0,
        }
    }

    /// The id by which nodes and explorers know its block.
    pub fn block_id(&self) -> String {
        family(self.job.algo).block_id(&self.solved).unwrap_or_else(|| self.digest.to_string())
    }

    pub fn solves_block(&self) -> bool {
        self.job.block.is_some_and(|block| self.digest.score(0) <= block)
    }
}

/// What became of a share. Each one submitted to a link gets exactly one.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub share: Share,
    pub outcome: Outcome,
}

impl Verdict {
    /// Adds it to a set of counts.
    pub fn count_in(&self, counts: &mut ShareCounts) {
        match self.outcome {
            Outcome::Accepted { .. } => {
                counts.accepted += 1;
                // A hash that meets both targets is taken as a fruit.
                let is_fruit = self.share.job.targets.meets(&self.share.digest, Targets::FRUIT);
                counts.fruits += u64::from(is_fruit);
                counts.blocks += u64::from(self.share.solves_block() && !is_fruit);
            }
            Outcome::Rejected(_) => counts.rejected += 1,
            Outcome::Stale(_) => counts.stale += 1,
            Outcome::Lost(_) => {
                counts.lost += 1;
                counts.lost_blocks += u64::from(self.share.solves_block());
            }
        }
    }
}

/// How a share ended. The reasons are safe to show.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Accepted {
        latency: Duration,
    },
    Rejected(String),
    /// Its job was void, by our own count or by the pool's word, which is then given.
    Stale(Option<String>),
    /// Never sent, or never answered.
    Lost(String),
}
