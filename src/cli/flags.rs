//! The flags that stand for settings, and how they are laid over the file's.
//!
//! A flag that may hold a password is plain text to clap, whose errors would repeat it.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::{ccminer, pools};
use crate::config::{Api, Draft, Pool, Secret, Selection, Settings, Trust, Verbosity, address, values};

const DEVICES: &str = "Devices";
const OUTPUT: &str = "Log and APIs";

// What the miner and the server both take.
#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Shared {
    /// The config file: TOML, or ccminer's JSON
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use the built-in practice pool, which earns nothing
    #[arg(long, conflicts_with = "url")]
    pub practice: bool,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = |typed: &str| values::TIME_LIMIT.parse(typed))]
    #[arg(allow_negative_numbers = true)]
    pub time_limit: Option<u32>,

    /// sha256d, decred, decred-blake256, c11, x11, quark or truehash
    #[arg(short, long, help_heading = pools::HEADING)]
    pub algo: Option<String>,
    #[command(flatten)]
    pub pools: pools::Flags,
    /// Trust the certificates of this PEM file in place of the public roots
    #[arg(long, alias = "cert", value_name = "FILE", help_heading = pools::HEADING)]
    pub ca_file: Option<PathBuf>,
    /// Connect through socks5://[user:pass@]host:port
    #[arg(short = 'x', long, value_name = "URL", help_heading = pools::HEADING)]
    proxy: Option<String>,

    /// Print log lines in place of the dashboard
    #[arg(long, help_heading = OUTPUT)]
    headless: bool,
    /// Drop the periodic status lines
    #[arg(short, long, help_heading = OUTPUT)]
    quiet: bool,
    /// Log more
    #[arg(short = 'D', long, help_heading = OUTPUT)]
    debug: bool,
    /// Keep a copy of the log
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    log_file: Option<PathBuf>,
    /// The text API; 0 is off [default: 127.0.0.1:4068]
    #[arg(short = 'b', long, value_name = "ADDR", help_heading = OUTPUT)]
    pub api_bind: Option<String>,
    /// The HTTP API; 0 is off [default: 127.0.0.1:4067]
    #[arg(long, value_name = "ADDR", help_heading = OUTPUT)]
    http: Option<String>,
    /// Needed to steer over HTTP, and to listen off loopback
    #[arg(long, alias = "api-token", allow_hyphen_values = true, help_heading = OUTPUT)]
    token: Option<String>,
    /// Take the token from this environment variable
    #[arg(long, value_name = "NAME", conflicts_with = "token", help_heading = OUTPUT)]
    token_env: Option<String>,

    /// Exit after this many more failed rounds of the pools; -1 is never
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, help_heading = ccminer::HEADING)]
    retries: Option<String>,
    /// A fixed pause between attempts
    #[arg(short = 'R', long, value_name = "SECONDS", help_heading = ccminer::HEADING)]
    #[arg(value_parser = |typed: &str| values::RETRY_PAUSE.parse(typed))]
    retry_pause: Option<u32>,
    /// Reconnect after this long without a job [default: 300]
    #[arg(short = 'T', long, value_name = "SECONDS", help_heading = ccminer::HEADING)]
    #[arg(value_parser = |typed: &str| values::JOB_TIMEOUT.parse(typed))]
    timeout: Option<u32>,
    /// Divide the pool's difficulty by this
    #[arg(short = 'f', long, alias = "diff", value_name = "X", help_heading = ccminer::HEADING)]
    #[arg(value_parser = factor, overrides_with = "diff_multiplier")]
    diff_factor: Option<f64>,
    /// Multiply the pool's difficulty by this
    #[arg(short = 'm', long, value_name = "X", value_parser = factor, help_heading = ccminer::HEADING)]
    diff_multiplier: Option<f64>,
    /// Do not subscribe to extranonce changes
    #[arg(long, help_heading = ccminer::HEADING)]
    no_extranonce: bool,
}

// What only a miner takes.
#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Devices {
    /// all, cpu, or a list of indices, UUIDs or PCI addresses
    #[arg(short, long, alias = "device", value_name = "LIST", help_heading = DEVICES)]
    pub devices: Option<Selection>,
    /// Pause a card at this temperature [default: 85]
    #[arg(long, value_name = "C", allow_negative_numbers = true, help_heading = DEVICES)]
    #[arg(value_parser = |typed: &str| values::MAX_TEMP.parse(typed))]
    pub max_temp: Option<u32>,
    /// Resume at this temperature [default: 10 below]
    #[arg(long, value_name = "C", allow_negative_numbers = true, help_heading = DEVICES)]
    #[arg(value_parser = |typed: &str| values::RESUME_TEMP.parse(typed))]
    resume_temp: Option<u32>,
}

impl Shared {
    /// Everything but the choice of what to mine.
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        settings.headless |= self.headless;
        settings.time_limit = self.time_limit.map(values::seconds).or(settings.time_limit);
        settings.log.file = self.log_file.clone().or(settings.log.file.take());
        settings.log.verbosity = match (self.debug, self.quiet) {
            (true, _) => Verbosity::Debug,
            (_, true) => Verbosity::Quiet,
            _ => settings.log.verbosity,
        };
        for pool in settings.profiles.iter_mut().flat_map(|profile| &mut profile.pools) {
            self.apply_to_pool(pool)?;
        }
        self.apply_to_network(settings)?;
        self.apply_to_api(&mut settings.api)
    }

    fn apply_to_pool(&self, pool: &mut Pool) -> Result<()> {
        let multiplier = self.diff_multiplier.or(self.diff_factor.map(f64::recip));
        pool.difficulty_multiplier = multiplier.unwrap_or(pool.difficulty_multiplier);
        pool.extranonce_subscribe &= !self.no_extranonce;
        let pinned = matches!(pool.trust, Trust::Fingerprint(_));
        if let Some(path) = self.ca_file.as_ref().filter(|_| pool.url.tls && !pinned) {
            pool.trust = values::ca_file(path.clone()).context("--ca-file")?;
        }
        Ok(())
    }

    fn apply_to_network(&self, Settings { network, .. }: &mut Settings) -> Result<()> {
        if let Some(typed) = &self.proxy {
            network.proxy = Some(address::proxy(typed).context("--proxy")?);
        }
        match self.retries.as_deref() {
            None => {}
            Some("-1") => network.retries = None,
            Some(typed) => network.retries = Some(values::RETRIES.parse(typed).context("--retries")?),
        }
        network.retry_pause = self.retry_pause.map(values::seconds).or(network.retry_pause);
        network.job_timeout = self.timeout.map_or(network.job_timeout, values::seconds);
        Ok(())
    }

    fn apply_to_api(&self, api: &mut Api) -> Result<()> {
        if let Some(typed) = &self.api_bind {
            api.text = address::listener(typed, Api::TEXT).context("--api-bind")?;
        }
        if let Some(typed) = &self.http {
            api.http = address::listener(typed, Api::HTTP).context("--http")?;
        }
        api.token = guard(&self.token, &self.token_env).context("--token")?.or(api.token.take());
        Ok(())
    }
}

impl Devices {
    pub fn apply(&self, draft: &mut Draft) -> Result<()> {
        if let Some(devices) = &self.devices {
            draft.settings.devices = devices.clone();
        }
        let limited = draft.limit_heat(self.max_temp, self.resume_temp);
        limited.map_err(|error| anyhow!("--resume-temp: {error} or raise --max-temp"))
    }
}

/// A secret that is given outright or by the name of an environment variable.
pub fn guard(typed: &Option<String>, variable: &Option<String>) -> Result<Option<Secret>> {
    let from_env = variable.as_deref().map(values::secret_from_env).transpose()?;
    typed.clone().map(Secret::new).or(from_env).map(values::guard).transpose()
}

fn factor(typed: &str) -> Result<f64> {
    values::factor(typed.trim().parse().ok())
}
