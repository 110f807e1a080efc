//! TrueHash, TrueChain's proof of work.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How many seeds make a table.
pub const SEEDS: usize = 10_240;

pub type Seed = [u8; 16];

/// Sixteen band matrices. Equality and serialisation (to a card's process) must be cheap.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {}

impl Table {
    pub fn epoch0() -> &'static Arc<Self> {
        unimplemented!()
    }

    /// Hashes 32 MiB for the id, so keep it off the mining path.
    pub fn from_seeds(_seeds: &[Seed; SEEDS]) -> Self {
        unimplemented!()
    }

    /// The "seedhash" of the wire.
    pub fn id(&self) -> [u8; 32] {
        unimplemented!()
    }
}

/// Hashes 40 bytes: the header, then the nonce as on the wire.
pub fn hash(_solved: &[u8], _table: &Table) -> [u8; 32] {
    unimplemented!()
}
