//! ccminer's flags and config file. They become ordinary settings here, and nothing further in knows of them.

pub mod json;
mod lacking;
mod repeats;

use std::{ffi::OsString, io::Write, net::Ipv4Addr};

use anyhow::{Context, Result, ensure};

use super::mine::Args;
use crate::{
    algo::Algo,
    config::{Api, Draft, document, values},
};

pub const HEADING: &str = "As in ccminer";

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Flags {
    /// Stop after this many shares were accepted or rejected
    #[arg(long, value_name = "N", help_heading = HEADING)]
    #[arg(value_parser = |typed: &str| values::SHARE_LIMIT.parse(typed))]
    shares_limit: Option<u32>,
    /// The same as `hashdeck bench`
    #[arg(long, help_heading = HEADING)]
    benchmark: bool,
    /// The same as `hashdeck devices`
    #[arg(short, long, help_heading = HEADING)]
    ndevs: bool,
    #[arg(long, hide = true)]
    cputest: bool,
    #[arg(long, hide = true)]
    api_allow: Option<String>,
    #[command(flatten)]
    lacking: lacking::Flags,
}

impl Flags {
    pub fn apply(&self, draft: &mut Draft) -> Result<()> {
        draft.settings.share_limit = self.shares_limit.map(u64::from).or(draft.settings.share_limit);
        for warning in self.lacking.warnings()? {
            // The file and the command line may both have the flag.
            if !draft.settings.log.warnings.contains(&warning) {
                draft.warn(warning);
            }
        }
        Ok(())
    }
}

/// There is no list of allowed addresses, so `--api-allow` stands only where it would keep nobody out.
/// `layers` are the flags of the file and of the command line, the stronger last.
pub fn allow_api(layers: &[&Args], draft: &mut Draft) -> Result<()> {
    let list = layers.iter().rev().find_map(|args| args.ccminer.api_allow.as_deref());
    let (Some(list), Some(address)) = (list, &mut draft.settings.api.text) else { return Ok(()) };
    if list == "0/0" && *address == Api::TEXT && layers.iter().all(|args| args.shared.api_bind.is_none()) {
        address.set_ip(Ipv4Addr::UNSPECIFIED.into());
    } else if address.ip().is_loopback() {
        draft.warn("--api-allow is ignored: the text API is read-only and listens on loopback".into());
    } else {
        ensure!(
            list.split(',').any(|entry| entry.ends_with("/0")),
            "--api-allow cannot be honoured; bind the text API to loopback (-b 4068), or leave the flag out and \
             guard the port with a firewall"
        );
    }
    Ok(())
}

/// An algorithm's name, without the options that ccminer allows after a colon.
pub fn algo(typed: &str) -> Result<Algo> {
    Ok(typed.split(':').next().unwrap_or_default().parse()?)
}

/// The command line that does the job of `--benchmark`, `--ndevs` or `--cputest`, if one of them is given.
pub fn other_command(args: &Args) -> Result<Option<Vec<OsString>>> {
    let file = match &args.shared.config {
        Some(path) if !args.ccminer.ndevs => read_if_json(path).with_context(|| path.display().to_string())?,
        _ => Args::default(),
    };
    let words = if args.ccminer.ndevs {
        vec!["devices".into()]
    } else if args.ccminer.cputest {
        vec!["selftest".into(), "--devices=cpu".into()]
    } else if args.ccminer.benchmark || file.ccminer.benchmark {
        bench(args, &file)?
    } else {
        return Ok(None);
    };
    Ok(Some(["hashdeck".into()].into_iter().chain(words).map(OsString::from).collect()))
}

fn read_if_json(path: &std::path::Path) -> Result<Args> {
    // A pipe can be read only once, and that must be for its settings.
    let text = if path.is_file() { document::read(path)? } else { String::new() };
    if json::is_json(&text) { json::read(&text, path, &mut Vec::new()) } else { Ok(Args::default()) }
}

fn bench(args: &Args, file: &Args) -> Result<Vec<String>> {
    ensure!(
        args.devices.max_temp.or(file.devices.max_temp).is_none(),
        "--max-temp cannot be honoured by --benchmark; use --practice, which loads the cards alike and pauses hot ones"
    );
    for warning in [file.ccminer.lacking.warnings()?, args.ccminer.lacking.warnings()?].concat() {
        let _ = writeln!(std::io::stderr(), "warning: {warning}");
    }
    let named = args.shared.algo.as_ref().or(file.shared.algo.as_ref());
    let named = named.filter(|name| !["all", "auto"].contains(&name.to_ascii_lowercase().as_str()));
    let algo = named.map(|name| algo(name)).transpose().context("-a")?;
    let flags = [
        algo.map(|algo| format!("-a{algo}")),
        args.devices.devices.as_ref().or(file.devices.devices.as_ref()).map(|devices| format!("-d{devices}")),
        args.shared.time_limit.or(file.shared.time_limit).map(|seconds| format!("--seconds={seconds}")),
    ];
    Ok(["bench".into()].into_iter().chain(flags.into_iter().flatten()).collect())
}
