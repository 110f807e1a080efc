//! The log: `tracing` events, kept in a bounded ring that views read at their own pace.

use serde::{Deserialize, Serialize};

use crate::config::Logging;

/// A handle to the ring; clones share it.
#[derive(Clone, Default)]
pub struct Log {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Counts up from 1.
    pub number: u64,
    pub time: jiff::Timestamp,
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

impl Log {
    /// Makes a new ring the destination of this process's `tracing` events.
    pub fn install(_logging: &Logging) -> anyhow::Result<Self> {
        Ok(Self::default())
    }

    pub fn push(&self, _time: jiff::Timestamp, _level: Level, _text: &str) {}

    /// The entries still held whose number is above `number`.
    pub fn after(&self, _number: u64) -> Vec<Entry> {
        Vec::new()
    }
}
