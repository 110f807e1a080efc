//! What every kind of device does.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    algo::{Algo, Candidate, Filter, Work},
    snapshot::DeviceInfo,
};

/// Hashes ranges of nonces. [`Pipeline`](super::Pipeline) is the only caller.
pub trait Scanner: Send {
    /// Starts to make an algorithm ready, and gives `None` until it is. Launches of others go on meanwhile.
    fn load(&mut self, algo: Algo) -> Result<Option<Shape>, Fault>;

    /// Queues a launch of a loaded algorithm. At most [`Launch::IN_FLIGHT`] are unfinished at a time.
    fn start(&mut self, launch: &Launch) -> Result<(), Fault>;

    /// Sleeps until the oldest launch is done.
    fn finish(&mut self) -> Result<Scanned, Fault>;
}

/// A device that can be opened, and opened again after a fault or a pause.
pub struct Device {
    pub info: DeviceInfo,
    pub open: Box<dyn Fn() -> Result<Box<dyn Scanner>, Fault> + Send + Sync>,
}

/// How a card is run, where that differs from mining.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// Choose kernels as if the card had no more shared memory than this.
    pub max_shared_kib: Option<u32>,
    /// Fill in [`Scanned::steps`].
    pub time_steps: bool,
    /// Wait minutes for a launch before calling the card hung, as a sanitizer needs.
    pub patient: bool,
}

/// The launch sizes that suit an algorithm on a device.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub max_count: u32,
    /// A multiple of this leaves no thread idle at the end of a launch.
    pub granule: u32,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub work: Arc<Work>,
    pub first: u64,
    /// At least 1, and no further than the last nonce.
    pub count: u32,
    pub filter: Filter,
}

impl Launch {
    /// The host wakes when all but one are done, and replaces them while that one keeps the card busy.
    pub const IN_FLIGHT: usize = 3;

    pub fn hashes(&self) -> u64 {
        u64::from(self.count) * u64::from(self.work.variants())
    }

    /// Whether a device could rightly have reported this candidate.
    pub fn covers(&self, candidate: Candidate) -> bool {
        candidate.nonce.wrapping_sub(self.first) < self.count.into() && candidate.variant < self.work.variants()
    }

    /// How many candidates it gives on average.
    pub fn expected_hits(&self) -> f64 {
        self.hashes() as f64 * self.filter.probability(self.work.algo.layout())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scanned {
    pub candidates: Vec<Candidate>,
    /// How many more there were than the result buffer holds.
    pub overflow: u32,
    /// How long the device worked on it.
    pub busy: Duration,
    /// How long it then worked on others, before it reported this one.
    pub held: Duration,
    /// The time of each kernel.
    pub steps: Vec<(String, Duration)>,
}

/// After any of these, the scanner is dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error("no answer for {0} s")]
    Hung(u64),
    #[error("{0}")]
    Driver(String),
    #[error("it gives wrong {0} hashes; take back any overclock, or update the driver")]
    WrongAnswer(Algo),
}
