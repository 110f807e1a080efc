//! ccminer's JSON config. Its keys are the long flags, so it is turned into a command line and parsed as one.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args as _, Command, FromArgMatches};
use serde_json::{Map, Value};

use super::repeats;
use crate::{
    cli::{mine::Args, usage},
    text,
};

/// The keys that are read first, in this order, so that the others attach to the pool of `url`.
const LOGIN: [&str; 4] = ["url", "user", "pass", "userpass"];

/// The keys of a `pools` entry that are flags once `pool-` is put before them.
const PER_POOL: [&str; 7] = ["name", "algo", "scantime", "time-limit", "max-diff", "max-rate", "disabled"];

/// The keys of a `pools` entry that are flags as they are, besides the login.
const OWN_PER_POOL: [&str; 5] = ["pass-env", "payout", "cookie", "fingerprint", "agent"];

const PATHS: [&str; 4] = ["cert", "ca-file", "cookie", "log-file"];

/// No TOML file can start with a brace.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Reads the text of a file that lies in `folder`.
pub fn read(text: &str, folder: &Path, warnings: &mut Vec<String>) -> Result<Args> {
    let mut keys: Map<String, Value> = serde_json::from_str(text)
        .map_err(|error| anyhow!("{error}; JSON allows no comments, trailing commas or single backslashes"))?;
    let twice =
        |key: String| format!("the config's key \"{}\" stands twice, and only the last counts", text::clean(&key));
    warnings.extend(repeats::first(text).map(twice));
    let command = Args::augment_args(Command::new("hashdeck")).no_binary_name(true).args_override_self(true);
    let mut line = Line { command: &command, folder, words: Vec::new(), unknown: Vec::new() };
    let pools = keys.remove("pools");
    line.push_all(keys, |key| (!["config", "practice"].contains(&key)).then(|| key.into()))?;
    match pools {
        None => {}
        Some(Value::Array(pools)) => {
            for (pool, number) in pools.into_iter().zip(1..) {
                line.push_pool(pool).with_context(|| format!("pool {number}"))?;
            }
        }
        Some(_) => bail!("pools: must be a list, as in [{{ \"url\": \"...\" }}]"),
    }
    let Line { words, unknown, .. } = line;
    warnings.extend(unknown);
    let args = command.try_get_matches_from(words).and_then(|matches| Args::from_arg_matches(&matches));
    args.map_err(|error| anyhow!(usage::first_paragraph(&error)))
}

/// The command line that is being put together.
struct Line<'a> {
    command: &'a Command,
    folder: &'a Path,
    words: Vec<String>,
    /// Warnings about keys that mean nothing.
    unknown: Vec<String>,
}

impl Line<'_> {
    /// So many are enough to show what is wrong with a file.
    const MOST_WARNINGS: usize = 20;

    fn push_pool(&mut self, pool: Value) -> Result<()> {
        match pool {
            Value::Object(keys) if keys.get("url").is_some_and(Value::is_string) => self.push_all(keys, |key| {
                let renamed = PER_POOL.contains(&key).then(|| format!("pool-{key}"));
                renamed.or_else(|| (LOGIN.contains(&key) || OWN_PER_POOL.contains(&key)).then(|| key.into()))
            }),
            _ => bail!("must be an object with a \"url\""),
        }
    }

    fn push_all(&mut self, mut keys: Map<String, Value>, flag_of: impl Fn(&str) -> Option<String>) -> Result<()> {
        let login = LOGIN.map(|key| keys.remove_entry(key));
        for (key, value) in login.into_iter().flatten().chain(keys) {
            match flag_of(&key).and_then(|flag| self.takes_value(&flag).map(|takes_value| (flag, takes_value))) {
                Some((flag, takes_value)) => self.push(&flag, takes_value, value).context(key)?,
                None if key.starts_with('_') || self.unknown.len() >= Self::MOST_WARNINGS => {}
                None => {
                    let why = match self.takes_value(&key) {
                        Some(_) => "is ignored in this place".into(),
                        None => {
                            let flags = self.command.get_arguments().filter_map(clap::Arg::get_long);
                            format!("is unknown and ignored{}", text::did_you_mean(&key, flags))
                        }
                    };
                    self.unknown.push(format!("the config's key \"{}\" {why}", text::clean(&key)));
                }
            }
        }
        Ok(())
    }

    /// Nothing if there is no such flag.
    fn takes_value(&self, flag: &str) -> Option<bool> {
        let named = |arg: &&clap::Arg| {
            arg.get_long() == Some(flag) || arg.get_all_aliases().is_some_and(|aliases| aliases.contains(&flag))
        };
        self.command.get_arguments().find(named).map(|arg| arg.get_action().takes_values())
    }

    fn push(&mut self, flag: &str, takes_value: bool, value: Value) -> Result<()> {
        let value = match value {
            Value::Null | Value::Bool(false) => return Ok(()),
            Value::Bool(true) if !takes_value || flag == "pool-disabled" => {
                self.words.push(format!("--{flag}"));
                return Ok(());
            }
            _ if !takes_value => bail!("must be true or false, without quotes"),
            Value::String(path) if PATHS.contains(&flag) => self.folder.join(path).display().to_string(),
            Value::String(text) => text,
            Value::Number(number) if !number.is_f64() => number.to_string(),
            // A long number has lost digits by now, and `1.10` its last zero.
            _ if LOGIN.contains(&flag) => bail!("must be text in quotes"),
            Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
            _ => bail!("must be text or a number; a list is written as text, as in \"0,2\""),
        };
        self.words.push(format!("--{flag}={value}"));
        Ok(())
    }
}
