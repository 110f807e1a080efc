//! The rules for single values, which hold alike in the file and in flags.

use std::{ops::RangeInclusive, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use super::{Secret, Trust};
use crate::text;

/// The whole numbers that a setting may take.
pub struct Whole {
    range: RangeInclusive<u32>,
    unit: &'static str,
}

pub const MAX_TEMP: Whole = Whole { range: 20..=110, unit: "°C" };
pub const RESUME_TEMP: Whole = Whole { range: 10..=110, unit: "°C" };
pub const MAX_MEMORY_TEMP: Whole = Whole { range: 20..=120, unit: "°C" };
pub const RETRIES: Whole = Whole { range: 0..=9999, unit: "retries" };
pub const RETRY_PAUSE: Whole = Whole { range: 1..=9999, unit: "seconds" };
pub const JOB_TIMEOUT: Whole = Whole { range: 1..=99_999, unit: "seconds" };
pub const TIME_LIMIT: Whole = Whole { range: 1..=999_999_999, unit: "seconds" };
pub const SHARE_LIMIT: Whole = Whole { range: 1..=999_999_999, unit: "shares" };

impl Whole {
    /// `None` stands for anything that is no whole number.
    pub fn check(&self, number: Option<i64>) -> Result<u32> {
        let Self { range, unit } = self;
        let allowed = number.and_then(|number| u32::try_from(number).ok()).filter(|number| range.contains(number));
        allowed.with_context(|| format!("must be a whole number of {unit} from {} to {}", range.start(), range.end()))
    }

    pub fn parse(&self, typed: &str) -> Result<u32> {
        let typed = typed.trim();
        self.check(typed.strip_suffix(".0").unwrap_or(typed).parse().ok())
    }
}

pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

/// A factor on the pool's difficulty. `None` stands for anything that is no number.
pub fn factor(number: Option<f64>) -> Result<f64> {
    number.filter(|number| (1e-12..=1e12).contains(number)).context("must be a number from 1e-12 to 1e12")
}

/// A user name with `{hostname}` filled in.
pub fn user(typed: &str) -> Result<String> {
    let typed = one_line(typed.trim())?;
    // A pool would credit another account, or none, while the screen shows the right one.
    let invisible = |c| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    ensure!(!typed.contains(invisible), "has an invisible character, as text from a web page may; type it again");
    ensure!(!typed.starts_with(['“', '”', '„', '‘', '’']), "starts with a typographic quote; take the quotes away");
    for (name, _) in typed.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let slip = name != "hostname" && text::nearest(name, ["hostname"]).is_some();
        ensure!(!slip, "{{{name}}} is not filled in; did you mean {{hostname}}?");
    }
    // Pools split the user at its dots, so the machine's domain is left out.
    let hostname = gethostname::gethostname().to_string_lossy().into_owned();
    Ok(typed.replace("{hostname}", hostname.split('.').next().unwrap_or_default()))
}

/// Refuses what would steer a terminal when the text is shown.
pub fn one_line(typed: &str) -> Result<&str> {
    ensure!(!typed.contains(char::is_control), "holds a line break or another control character");
    Ok(typed)
}

/// A token or password that guards something, and so cannot be empty.
pub fn guard(secret: Secret) -> Result<Secret> {
    ensure!(!secret.expose().trim().is_empty(), "is empty, and so would guard nothing");
    Ok(secret)
}

pub fn secret_from_env(variable: &str) -> Result<Secret> {
    // What does not look like a variable's name may be the password itself, put here by mistake.
    let usual = variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let name = if usual { variable } else { "that it names" };
    match std::env::var(variable) {
        Ok(secret) if !secret.is_empty() => Ok(Secret::new(secret)),
        _ => bail!("the environment variable {name} is empty or not set; export it before starting hashdeck"),
    }
}

/// A certificate's SHA-256 in hex, with or without colons.
pub fn fingerprint(typed: &str) -> Result<Trust> {
    let digits = typed.trim().replace(':', "");
    let bytes = hex::FromHex::from_hex(digits).ok().context(
        "must be the 64 hex digits that `openssl x509 -noout -fingerprint -sha256 -in CERT` prints after the `=`",
    )?;
    Ok(Trust::Fingerprint(bytes))
}

pub fn ca_file(path: std::path::PathBuf) -> Result<Trust> {
    ensure!(path.is_file(), "there is no file {}; name a PEM file of certificates", path.display());
    Ok(Trust::CaFile(path))
}
