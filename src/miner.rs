//! `hashdeck` without a subcommand: puts devices, pools and the engine together.

use crate::{config::Settings, exit::Fatal};

/// Reads the settings afresh, from the same file and flags as at the start.
pub type Reload = Box<dyn Fn() -> anyhow::Result<Settings> + Send + Sync>;

pub fn run(_settings: Settings, _reload: Reload) -> Result<(), Fatal> {
    unimplemented!()
}
