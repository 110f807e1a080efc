//! `hashdeck` without a subcommand.

use std::io::IsTerminal;

use super::{ccminer, flags, resolve};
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
    miner::run(load()?, Box::new(load))
}
