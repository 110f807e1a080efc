//! `hashdeck` without a subcommand.

use std::io::IsTerminal;

use anyhow::anyhow;

use super::{ccminer, flags, resolve, usage};
use crate::{config::document, exit::Fatal, miner};

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub devices: flags::Devices,
    #[command(flatten)]
    pub shared: flags::Shared,
    #[command(flatten)]
    pub ccminer: ccminer::Flags,
}

pub fn run(mut args: Args) -> Result<(), Fatal> {
    // A file that has gone by the time of a reload is an error, and not a reason to look elsewhere.
    args.shared.config = args.shared.config.or_else(document::find);
    if let Some(command) = ccminer::other_command(&args)? {
        return super::run(command);
    }
    let load = move || {
        let mut settings = resolve::draft(&args)?.settings;
        settings.headless |= !std::io::stdout().is_terminal();
        Ok(settings)
    };
    let settings = load()?;
    // The errors of a reload go to the log and the APIs, and so past the care that `main` takes.
    let reload = move || load().map_err(|error: anyhow::Error| anyhow!(usage::safe_to_show(&format!("{error:#}"))));
    miner::run(settings, Box::new(reload))
}
