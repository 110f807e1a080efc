//! The Stratum server behind `hashdeck serve` and the practice pool.

use crate::{
    config::{Profile, ServeSettings},
    exit::Fatal,
};

/// `hashdeck serve`.
pub fn run(_settings: ServeSettings) -> Result<(), Fatal> {
    unimplemented!()
}

/// Starts the practice pool on loopback, on the current tokio runtime, and returns one profile for
/// each of `Algo::ALL`, in that order.
pub async fn practice() -> anyhow::Result<Vec<Profile>> {
    unimplemented!()
}
